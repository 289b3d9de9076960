//! What the engines share. An engine implements [`Language`] and calls [`install`] from its
//! `initialize` export, which runs once, before the snapshot that ships.

mod answer;
mod exports;
mod heap;
mod image;
mod single_threaded;
mod world;

#[allow(clippy::undocumented_unsafe_blocks, reason = "generated code")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "engine", skip: ["state", "restore"] });
}

use pointsman_contract::fields::Field;
use pointsman_contract::shape::Shape;
use pointsman_contract::source::{Linked, Mentions};
use serde::Deserialize;

pub use answer::{not_tags, place_at};
pub use bindings::exports::pointsman::rule::details::{Answer, Failure, FailureKind, Line, Place, Want};
pub use bindings::pointsman::rule::host::lookup;
pub use exports::install;
pub use world::{log, now, random, while_loading};

/// A rule's source and options. Packages store this, so fields may only be added.
#[derive(Deserialize)]
pub struct Program {
    pub modules: Vec<Module>,
    pub result: Option<String>,
    #[serde(default)]
    pub strict: bool,
    pub tags: Option<Vec<String>>,
    /// The fields of its manifest, which the engine applies for a host that reads no manifest.
    #[serde(default)]
    pub fields: Vec<Field>,
    /// The rest of the project, if the modules came from a folder or a bundle.
    pub project: Option<Project>,
    /// Whether it is to run the modules' own tests, in place of giving a result.
    #[serde(default)]
    pub tests: bool,
    /// What each scope must fit, for a host that does not check that.
    pub scope: Option<Shape>,
    /// Whether JavaScript's modules are to note the lines that they reach, or a table is to say which rows decide.
    #[serde(default)]
    pub coverage: bool,
    /// A hit policy in place of a table's own.
    pub hit: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Project {
    /// Its data files, as one JSON object.
    pub data: Option<String>,
    #[serde(default)]
    pub unusable: Vec<UnusableData>,
}

/// Where below `data` a file would have been, and why it is not.
#[derive(Deserialize)]
pub struct UnusableData {
    pub path: Vec<String>,
    pub why: String,
}

#[derive(Deserialize)]
pub struct Module {
    #[serde(default)]
    pub name: String,
    pub source: String,
    /// Whether it is in Rego's older syntax.
    #[serde(default)]
    pub v0: bool,
    /// Where its imports lead, if it is JavaScript whose imports have been followed.
    pub linked: Option<Linked>,
}

/// Tags that one result can hold, and whether it then holds all of them.
pub type Outcome = (Vec<String>, bool);

/// An instance evaluates one program once; nothing here has to clean up.
pub trait Language {
    fn compile(&mut self, program: Program) -> Result<(), Failure>;

    fn evaluate(&mut self, scope: String, data: String, want: Want) -> Result<Answer, Failure>;

    fn objection(&self) -> Option<Failure>;

    fn outcomes(&mut self) -> Option<Vec<Outcome>>;

    fn reads(&mut self) -> Option<Vec<Vec<String>>>;

    /// JavaScript's are found by the reader, so that no package has to hold the code for it.
    fn mentions(&mut self) -> Option<Mentions> {
        None
    }

    fn start_coverage(&mut self) {}

    fn coverage(&self) -> Vec<Line> {
        Vec::new()
    }
}
