//! The list of operations, from which every door that speaks JSON gets them.

use std::path::PathBuf;

use pointsman_base::{Error, ErrorKind, nearest};
use pointsman_rules::Files;
use serde::Deserialize;

use crate::operation::{parse_part, take_members};
use crate::{
    Check, Compile, Diff, Draft, EditCases, EditSheets, Effect, Evaluate, Explain, ListFields, ListPalette,
    ListRecords, Operation, Rehearse, Replay, SurveyCanvas, Test, Workbench,
};

/// Shows the visitor each operation. One that is added here gets its HTTP route, and [`perform`] knows its name.
pub fn for_each_operation(visitor: &mut impl Visitor) {
    visitor.visit::<Evaluate>();
    visitor.visit::<Check>();
    visitor.visit::<Diff>();
    visitor.visit::<Test>();
    visitor.visit::<Compile>();
    visitor.visit::<ListPalette>();
    visitor.visit::<Explain>();
    visitor.visit::<Replay>();
    visitor.visit::<Effect>();
    visitor.visit::<EditSheets>();
    visitor.visit::<ListFields>();
    visitor.visit::<EditCases>();
    visitor.visit::<SurveyCanvas>();
    visitor.visit::<Rehearse>();
    visitor.visit::<ListRecords>();
}

/// Does something with the type of each operation.
pub trait Visitor {
    /// It is called once for each operation.
    #[cfg(not(feature = "openapi"))]
    fn visit<O: Operation>(&mut self);

    /// It is called once for each operation.
    #[cfg(feature = "openapi")]
    fn visit<O: Operation<Output: utoipa::ToSchema> + utoipa::ToSchema>(&mut self);
}

type Perform = fn(&str, &Workbench) -> Result<String, Error>;

#[derive(Default)]
struct ByName(Vec<(&'static str, Perform)>);

impl Visitor for ByName {
    fn visit<O: Operation>(&mut self) {
        let perform: Perform =
            |request, bench| serde_json::to_string(&parse_part::<O>(request)?.run(bench)?).map_err(Error::input);
        self.0.push((O::NAME, perform));
    }
}

/// Does the operation of this name, with its request and its result as JSON. If the request has `files`, the operation
/// sees only those, in place of the workbench's own. It may have `palettes` and `services` too, as a [`Draft`] has.
pub fn perform(name: &str, request: &str, bench: Workbench) -> Result<String, Error> {
    #[derive(Deserialize)]
    struct Given {
        files: Option<Files>,
        palettes: Option<Vec<PathBuf>>,
        services: Option<PathBuf>,
    }
    let mut known = ByName::default();
    for_each_operation(&mut known);
    let Some((_, perform)) = known.0.iter().find(|(known, _)| *known == name) else {
        let hint = nearest(name, known.0.iter().map(|(known, _)| *known));
        return Err(Error::of(ErrorKind::NotFound, format!("there is no operation `{name}`{hint}")));
    };
    let (Given { files, palettes, services }, request) = take_members(request, &["files", "palettes", "services"])?;
    let mut bench = files.iter().fold(bench, Workbench::with_files);
    let own =
        Draft { files: bench.files.clone(), palettes: palettes.unwrap_or_default(), services, ..Draft::default() };
    bench.compiler = own.own_compiler(&bench.compiler, &own.files)?;
    perform(&request, &bench)
}
