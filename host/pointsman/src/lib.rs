//! A rule engine whose rules nobody has to trust.
//!
//! A rule is JavaScript, TypeScript, Rego, a spreadsheet or a WebAssembly component. It runs in a sandbox, under a fuel
//! limit, and gives tags or a value.
//!
//! ```
//! # #[cfg(feature = "rules")] {
//! use pointsman::{Sandbox, Source};
//! use serde_json::json;
//!
//! let rule = Sandbox::new()?.load(&Source::javascript("input.total > data.limit ? 'review' : 'ship'"))?;
//! assert_eq!(rule.tags_for(&json!({"total": 900}), &json!({"limit": 500}))?, ["review"]);
//! # }
//! # Ok::<(), pointsman::Error>(())
//! ```
//!
//! A flow follows the edges that carry those tags. Start at `Rule::load` for a rule, at `Flow::load` for a flow,
//! and at the module `author` to check, compare, test and explain them.
//!
//! | Feature | Gives | Builds |
//! |---|---|---|
//! | `rules` | loading, packaging, testing and calling rules | wasmtime |
//! | `flows` (default) | also flows in process, mocks, canvases, records, and the author's operations | no NATS, HTTP or tokio |
//! | `peers` | writing services and plugins | NATS, and no wasmtime |
//! | `nats` | both of those, and running flows against NATS | |
//! | `http` | also services that are called over HTTP | a client for HTTP |
//! | `server` | also the serving host | a server for HTTP, and OpenTelemetry |
//! | `exact-json` | contexts that keep their members' order, and integers beyond 64 bits | |
//!
//! `exact-json` turns on serde_json's `preserve_order` and `arbitrary_precision`, and Cargo applies those to your
//! whole program. Without it, a flow refuses an integer that it would round. Rules are exact either way.

pub use pointsman_base::{Error, ErrorKind, Finding, Place, Setting, Severity, Spelling};
#[cfg(feature = "flows")]
pub use pointsman_flow::{
    Event, EventKind, Level, Problem, Problems, Run,
    run::{Caps, Settings, Status, Stop},
};
#[cfg(any(feature = "flows", feature = "peers"))]
pub use pointsman_flow::{
    peers::{Reply, Request},
    subject::Topic,
};
#[cfg(feature = "rules")]
pub use pointsman_rules::{
    Call, Ceilings, ContextReader, CoveredLine, Evaluation, Field, FieldType, Files, Hit, Language, Limits, Lookup,
    Manifest, Options, Package, PublicKey, ReadOptions, Rule, RuleCode, RuleKind, Sandbox, Schema, SecretKey, Source,
    TagSet, parse_instant,
};
#[cfg(feature = "flows")]
pub use pointsman_runner::{
    Flow, FlowFiles, LoadedFlow, LocalRun, Mocks, Question, QuestionId, ReadyRun, fresh_settings,
};
/// The JSON types that contexts and replies are made of.
pub use serde_json::{Value, json};

/// The manual's name for [`Error`] where a rule fails, as in Python and Node.
pub type RuleError = Error;

/// What the author of a rule or a flow does with it: evaluate a draft, check, diff, test, compile a canvas, list the
/// palette, explain, replay, and work out a change's effect. Each request is an [`Operation`](author::Operation), and each result serialises.
#[cfg(feature = "flows")]
pub mod author {
    pub use pointsman_author::{
        Answer, Built, Change, ChangedOutput, ChangedRoute, Check, Checked, Chosen, Compile, Compiled, Counts, Diff,
        Difference, Draft, Effect, Effects, Evaluate, Evaluated, Example, Explain, Explanation, Group, Line,
        ListPalette, Listed, Operation, PastDecision, Registry, Replay, Replayed, Selection, Step, StoredFlow, Test,
        Tested, TestedCase, TestedFile, Tone, Want, Workbench, perform,
    };
}

/// Edit a table's file, and see how each of its sheets decided a call.
#[cfg(feature = "rules")]
pub mod tables {
    pub use pointsman_rules::{CellAccount, Entry, SheetAccount, Workbook};
}

/// What the command and the Python and Node packages need, to read their input and word their output as the library
/// does. Unlike the rest of this crate, it may change in any release.
pub mod front_end {
    #[cfg(feature = "flows")]
    pub use pointsman_author::{take_members, words};
    pub use pointsman_base::{files, json, nearest, pace};
    #[cfg(feature = "flows")]
    pub use pointsman_flow::{
        spans::{milliseconds, parse_duration},
        subject::url_without_credentials,
    };
    #[cfg(feature = "rules")]
    pub use pointsman_rules::{
        data_limit, documents, package_with_gaps, short_digest, spread, table::in_source as table_in,
    };
    #[cfg(feature = "server")]
    pub use pointsman_server::http_agent;
}

/// A flow as data: build one in Rust, or read one that was loaded.
#[cfg(feature = "flows")]
pub mod document {
    pub use pointsman_flow::{
        Account, Body, EXCEPTION, Edge, Extrinsic, Flow as Document, Goto, JsonPath, Logic, Node, NodeType, Plan,
        Plugin, RuleBody, RuleLimits, Target,
    };
}

/// What happens to a flow before it runs: palettes, compiling a canvas, checks and drawings.
#[cfg(feature = "flows")]
pub mod canvas {
    pub use pointsman_flow::subject::ServiceRegistry;
    pub use pointsman_hooks::{Canvas, CanvasNode, Compiler, Drawing, Entry, Palette};
}

/// Keeping a record of each run, and replaying it as it was or with a change.
#[cfg(feature = "flows")]
pub mod record {
    pub use pointsman_flow::Change;
    pub use pointsman_runner::{
        Archive, Comparison, Decision, Detail, Edge, Line, Lines, Packages, Pass, Record, RecordedFlow, Recorder,
        Replacement, Replayed, Replayer, Rerouted, Row, Rows, Setup, Unanswered, Unreadable, Unreplayable, Visit,
    };
}

/// Running a rule's test file from `cargo test`. `author::Test` runs any tests, and gives every result.
#[cfg(feature = "rules")]
pub mod testing {
    pub use pointsman_rules::testing::{Failures, Mismatch, check, is_test_file};
}

/// Services and plugins over NATS, and running flows against them.
#[cfg(feature = "peers")]
pub mod nats {
    pub use pointsman_flow::peers::Signal;
    #[cfg(feature = "nats")]
    pub use pointsman_runner::{LiveRun, Stopper};
    pub use pointsman_wire::{
        Action, AllowLists, Client, Connections, Job, Listening, Plugin, Server, Service, declared_tags,
        signals::send_signal,
    };
}

/// Running flows against services that speak HTTP, with or without NATS.
#[cfg(feature = "http")]
pub mod http {
    pub use pointsman_endpoints::{Endpoints, WebhookSecret, new_webhook_secret};
    pub use pointsman_wire::Reach;
}

/// The serving host: rules and flows on NATS subjects, durable runs, and Inflowenger's backend API.
#[cfg(feature = "server")]
pub mod server {
    pub use pointsman_server::{
        Awaited, Backup, Config, Erased, Grant, HistoryEntry, HistoryPage, HistoryQuery, Host, ListedRun, Provider,
        Role, RunPage, RunQuery, RunStatus, back_up, data_addresses, fit_allocator_to_limits, id_of_token, issue_token,
        list_stored_runs, new_secret, registry, restore, room_to_compile,
    };
}
