//! One decision, written in every kind of rule.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Output, Scratch, venv};

/// A rule that gives `review` for a `total` over 500, and else `ship`. Its files are in the folder of its name.
pub(crate) struct Sample {
    pub(crate) name: &'static str,
    /// The file or folder that is the rule.
    pub(crate) path: &'static str,
    pub(crate) files: &'static [&'static str],
}

const fn lone(name: &'static str, files: &'static [&'static str]) -> Sample {
    Sample { name, path: files[0], files }
}

const SAMPLES: [Sample; 10] = [
    lone("script", &["gate.js"]),
    lone("module", &["gate.mjs"]),
    lone("typescript", &["gate.ts", "lib/limit.ts"]),
    lone("rego", &["gate.rego"]),
    Sample { name: "policy", path: "gate", files: &["gate/main.rego", "gate/limits/data.json"] },
    lone("bundle", &["gate.tar.gz"]),
    lone("csv", &["gate.csv"]),
    lone("tsv", &["gate.tsv"]),
    lone("workbook", &["gate.xlsx"]),
    lone("package", &["gate.wasm"]),
];

const BINARY_FILES: &str = "
import openpyxl, tarfile
book = openpyxl.Workbook()
for row in [['total', 'then tags'], ['> 500', 'review'], ['<= 500', 'ship']]:
    book.active.append(row)
book.save('workbook/gate.xlsx')
with tarfile.open('bundle/gate.tar.gz', 'w:gz') as bundle:
    bundle.add('policy/gate', '.')
";

/// Writes them all. Some have a byte-order mark or Windows line ends, which only a true copy keeps.
pub(crate) fn every_kind(scratch: &Scratch) -> [Sample; 10] {
    let rego =
        |limit| format!("package main\ndefault tags := [\"ship\"]\ntags := [\"review\"] if input.total > {limit}\n");
    scratch
        .write("script/gate.js", "\u{feff}input.total > 500 ? 'review' : 'ship'\r\n")
        .write("module/gate.mjs", "export default (order) => (order.total > 500 ? 'review' : 'ship');")
        .write("typescript/lib/limit.ts", "export const limit: number = 500;\r\n")
        .write(
            "typescript/gate.ts",
            "import { limit } from './lib/limit';\nexport default (order: { total: number }) => order.total > limit ? 'review' : 'ship';",
        )
        .write("rego/gate.rego", rego("500"))
        .write("policy/gate/main.rego", rego("data.limits.total"))
        .write("policy/gate/limits/data.json", "{ \"total\": 500 }")
        .write("csv/gate.csv", "\u{feff}total;then tags\r\n> 500;review\r\n<= 500;ship\r\n")
        .write("tsv/gate.tsv", "total\tthen tags\n> 500\treview\n<= 500\tship\n");
    for folder in ["workbook", "bundle", "package"] {
        std::fs::create_dir(scratch.path(folder)).unwrap();
    }
    Output::of(venv("python").args(["-c", BINARY_FILES]).current_dir(scratch.path(""))).expect(0, &[]);
    scratch.run("build script/gate.js -o package/gate.wasm").expect(0, &[]);
    SAMPLES
}

/// These files of a folder, as a request carries them.
pub(crate) fn files_in(scratch: &Scratch, folder: &str, names: &[&str]) -> Value {
    let content = |name| match String::from_utf8(std::fs::read(scratch.path(folder).join(name)).unwrap()) {
        Ok(text) => json!(text),
        Err(binary) => json!({"base64": BASE64_STANDARD.encode(binary.as_bytes())}),
    };
    names.iter().map(|name| (*name, content(name))).collect()
}
