//! A rule engine whose rules nobody has to trust.
//!
//! A rule is JavaScript, TypeScript, Rego, a spreadsheet or a WebAssembly component. It runs in a sandbox, under a fuel
//! limit, and returns tags.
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
//! A flow follows the edges that carry those tags. Start at `Rule::load` for a rule, and at `Flow::load` for a flow.
//!
//! | Feature | Gives | Builds |
//! |---|---|---|
//! | `rules` | loading, packaging, testing and calling rules | wasmtime |
//! | `flows` (default) | also flows in process, mocks, canvases, records and replay | no NATS, HTTP or tokio |
//! | `peers` | writing services and plugins | NATS, and no wasmtime |
//! | `nats` | both of those, and running flows against NATS | |
//! | `server` | also the serving host | HTTP too |
//! | `exact-json` | contexts that keep their members' order, and integers beyond 64 bits | |
//!
//! `exact-json` turns on serde_json's `preserve_order` and `arbitrary_precision`, and Cargo applies those to your
//! whole program. Without it, a flow refuses an integer that it would round. Rules are exact either way.

pub use pointsman_base::{Error, ErrorKind, Setting};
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
#[cfg(feature = "flows")]
pub use pointsman_runner::{
    Flow, FlowFiles, LoadError, LoadedFlow, LocalRun, Mocks, Question, QuestionId, ReadyRun, fresh_settings,
};
#[cfg(feature = "rules")]
pub use pointsman_sandbox::{
    Call, Ceilings, ContextReader, CoveredLine, Error as RuleError, Evaluation, Field, FieldType, Hit, Language,
    Limits, Lookup, Manifest, Options, Package, Place, PublicKey, Rule, Sandbox, Schema, SecretKey, Source, TagSet,
    parse_instant,
};
/// The JSON types that contexts and replies are made of.
pub use serde_json::{Value, json};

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
    pub use pointsman_hooks::{
        Canvas, CanvasNode, Checker, Compiler, Drawing, Entry, Error, Finding, FormChecker, Palette, Severity,
    };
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

/// Test files, for `cargo test` as for `pointsman test`.
#[cfg(feature = "rules")]
pub mod testing {
    #[cfg(feature = "flows")]
    pub use pointsman_runner::FlowSuite;
    pub use pointsman_sandbox::testing::{Failures, Mismatch, RegoSuite, RuleSuite, Suite, Verdict, check};
}

/// Services and plugins over NATS, and running flows against them.
#[cfg(feature = "peers")]
pub mod nats {
    #[cfg(feature = "nats")]
    pub use pointsman_runner::{LiveRun, Stopper};
    pub use pointsman_wire::{
        Action, AllowLists, Client, Connections, Job, Listening, Plugin, Server, Service, declared_tags,
    };
}

/// The serving host: rules and flows on NATS subjects, durable runs, and Inflowenger's backend API.
#[cfg(feature = "server")]
pub mod server {
    pub use pointsman_server::{Config, FlowReader, Host, Publisher};
}
