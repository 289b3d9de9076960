//! Every item that c5d7135 documented, by its path. It is frozen: every later release must build it as it is.
#![allow(unused_imports, deprecated, reason = "naming them is the test")]

mod flow {
    use pointsman_flow::json::{JsonError, parse};
    use pointsman_flow::run::{
        Answer, Call, Caps, Cause, Conclusion, Evaluate, Input, JobTerms, Origin, ReadError, Reader, Response,
        Run as InRun, Settings, State, Status, Step, Stop, Ticket,
    };
    use pointsman_flow::subject::{PLUGIN_PREFIX, ServiceRegistry, SubjectError, Topic};
    use pointsman_flow::{
        Account, Body, EXCEPTION, Edge, Event, EventKind, Extrinsic, Flow, Goto, JsonPath, Level, Logic, Node,
        NodeType, Plan, Plugin, Problem, Problems, RuleBody, RuleLimits, Run, Target,
    };
}

mod hooks {
    use pointsman_hooks::{Canvas, CanvasNode, Checker, Compiler, Drawing, Entry, Error, Finding, Palette, Severity};
}

mod nats {
    use pointsman_nats::host::{Config, FlowReader, Host, Publisher};
    use pointsman_nats::testing::FlowSuite;
    use pointsman_nats::{
        Action, AllowLists, Client, Connections, Error, Job, Listening, LiveRun, LoadedFlow, Mocks, Plugin, ReadyRun,
        Reply, Request, Server, Service, Stopper, declared_tags, fresh_settings,
    };
}

mod sandbox {
    use pointsman_sandbox::testing::{Failures, Mismatch, RuleSuite, Suite, Verdict, check};
    use pointsman_sandbox::{
        Call, Ceilings, Context, CoveredLine, Error, ErrorKind, Evaluation, Field, FieldType, Language, Limits, Lookup,
        Manifest, Options, Package, Place, PublicKey, Rule, Sandbox, SecretKey, Source, parse_instant,
    };
}

use std::sync::Arc;

use pointsman_nats::{Connections, Error, LiveRun, Mocks, ReadyRun, Service};

/// One error type served mocks, services and hosts alike.
#[test]
fn one_error_type_serves_all_of_pointsman_nats() {
    let errors: [Error; 3] = [Mocks::parse("[").unwrap_err(), Service::new("a", "a..b").unwrap_err(), Error::new("x")];
    assert!(errors.iter().all(|error| !error.to_string().is_empty()));
}

/// Whatever dereferenced to the connections would do.
fn _connections_behind_pointers(runs: [ReadyRun; 3], connections: Arc<Connections>) -> [LiveRun; 3] {
    let [first, second, third] = runs;
    let borrowed: &Connections = &connections;
    [first.live(borrowed), second.live(&connections), third.live(&Box::new(borrowed))]
}
