//! The operations behind the studio's editors, through a host. `studio/tests` drives the screens themselves.

mod cases;
mod flows;
mod gaps;
mod sheets;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Host, SECRET, Scratch};

/// A standalone host, and a folder whose files it is sent.
struct Desk {
    host: Host,
    scratch: Scratch,
}

impl Desk {
    fn new() -> Self {
        let scratch = Scratch::new();
        Self { host: Host::start(&scratch, &format!("--standalone --jwt-secret {SECRET}")), scratch }
    }

    /// Asks for an operation on these files, and writes back any that it gives. A refusal gives its `error`.
    fn ask(&self, operation: &str, names: &[&str], mut request: Value) -> Value {
        for name in names {
            let bytes = std::fs::read(self.scratch.path(name)).unwrap_or_default();
            request["files"][name] = json!({"base64": BASE64_STANDARD.encode(bytes)});
        }
        let reply = self.host.tenant("").ask(&format!("POST author/{operation}"), request).1;
        for (name, content) in reply["files"].as_object().into_iter().flatten() {
            let decoded = || BASE64_STANDARD.decode(content["base64"].as_str().unwrap()).unwrap();
            std::fs::write(self.scratch.path(name), content.as_str().map_or_else(decoded, Vec::from)).unwrap();
        }
        reply
    }

    #[track_caller]
    fn edit(&self, file: &str, edits: Value) -> Value {
        let reply = self.ask("sheets", &[file], json!({"edits": edits, "cells": true, "check": true}));
        assert!(reply["error"].is_null(), "{edits}: {reply}");
        reply
    }
}

fn write(sheet: &str, (row, column): (usize, usize), cells: Value) -> Value {
    json!({"write": {"sheet": sheet, "row": row, "column": column, "cells": cells}})
}
