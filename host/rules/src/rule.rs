use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use pointsman_sandbox::{Executor, Program};
use pointsman_tables::SheetAccount;
use serde::Serialize;

use crate::rows::{Rows, tags_in};
use crate::{Call, Error, Evaluation, Limits, Manifest, Source, TagSet, spread, table};

/// A rule that is ready to be called, from any number of threads. Cloning it is cheap.
///
/// Calls block, so in async code make them on a thread that may.
#[derive(Clone)]
pub struct Rule(Arc<Loaded>);

struct Loaded {
    program: Program,
    digest: String,
    rows: Rows,
    /// Holding it lets a later sandbox share the engines, even if the one that loaded this rule is gone.
    executor: Executor,
}

impl Rule {
    pub(crate) fn new(program: Program, digest: String, executor: &Executor) -> Self {
        Self(Arc::new(Loaded { rows: Rows::of(program.source()), program, digest, executor: executor.clone() }))
    }

    /// Evaluates the rule for the tags to follow.
    pub fn tags(&self, call: &Call) -> Evaluation<Vec<String>> {
        self.0.program.tags(call)
    }

    /// Evaluates the rule as a code node: its value as JSON, or `None` if that is undefined.
    ///
    /// The value of a component that exports only `evaluate` is its list of tags.
    pub fn value(&self, call: &Call) -> Evaluation<Option<String>> {
        self.0.program.value(call)
    }

    /// What [`Rule::tags`] gives for each call, in their order. A large batch is spread over the cores.
    pub fn tags_batch(&self, calls: &[Call]) -> Vec<Evaluation<Vec<String>>> {
        spread(calls, None, |call| self.tags(call))
    }

    /// What [`Rule::value`] gives for each call, in their order. A large batch is spread over the cores.
    pub fn value_batch(&self, calls: &[Call]) -> Vec<Evaluation<Option<String>>> {
        spread(calls, None, |call| self.value(call))
    }

    /// Evaluates the rule once, for its tags and for the value that they were read from, as JSON.
    pub fn tags_and_value(&self, call: &Call) -> Evaluation<(Vec<String>, Option<String>)> {
        self.value(call).and_then(|value| {
            let tags = tags_in(value.as_deref(), &self.0.rows)?;
            self.0.program.check_tags(call, &tags).map(|()| (tags, value))
        })
    }

    /// The tags for any scope and data that serde can write. [`Rule::tags`] takes JSON text, and tells the cost too.
    pub fn tags_for(&self, scope: &impl Serialize, data: &impl Serialize) -> Result<Vec<String>, Error> {
        let scope =
            serde_json::to_string(scope).map_err(|why| Error::input(format!("the scope is not JSON: {why}")))?;
        let data = serde_json::to_string(data).map_err(|why| Error::input(format!("the data is not JSON: {why}")))?;
        self.tags(&Call::new(&scope).data(&data)).outcome
    }

    /// The numbers of the rows that decide a call, if the rule is a table or the palette's `decision_table`, and the
    /// call does not fail. Of a workbook, they are those of its last sheet.
    pub fn rows_for(&self, scope: &str, data: &str) -> Option<Vec<u32>> {
        Some(self.account_of(&Call::new(scope).data(data))?.pop()?.rows)
    }

    /// What each sheet of a table does in a call that does not fail: its rows, with their cells and values.
    pub fn account_of(&self, call: &Call) -> Option<Vec<SheetAccount>> {
        self.0.rows.deciding(&self.0.program, &self.0.executor, call)
    }

    /// Whether it was made of a decision table.
    pub fn is_table(&self) -> bool {
        matches!(self.0.rows, Rows::OfTable(_))
    }

    /// Whether its value is the very result that its tags are read from. A table's value is its row, and that of a
    /// component from another toolchain may be anything.
    pub fn has_one_result(&self) -> bool {
        self.source().is_some() && matches!(self.0.rows, Rows::None)
    }

    /// Every tag that the rule can return: those that it declares, or else those that its source shows. It is `None`
    /// if that cannot be known.
    pub fn possible_tags(&self) -> Option<Vec<String>> {
        let declared = self.manifest().and_then(|manifest| manifest.tags.clone());
        declared.or_else(|| {
            let tags: BTreeSet<_> = self.tag_sets()?.into_iter().flat_map(|set| set.tags).collect();
            Some(tags.into_iter().collect())
        })
    }

    /// Which tags can come together, if its source shows that. Every result is within one of these sets.
    pub fn tag_sets(&self) -> Option<Vec<TagSet>> {
        let table = self.source().and_then(table::in_source);
        table.map_or_else(|| self.0.program.tag_sets(), |table| Some(table::tag_sets(&table)))
    }

    /// The members of its scope that it can read, each as a list of names, if its source shows that.
    pub fn reads(&self) -> Option<Vec<Vec<String>>> {
        self.0.program.reads()
    }

    /// What a module's top level logged as it was loaded, with a warning if a package read the clock or a random number.
    pub fn load_logs(&self) -> &[String] {
        self.0.program.load_logs()
    }

    /// `sha256:<hex>` of the package, or of the source and its options.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// What its package says of it.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.0.program.manifest()
    }

    /// `js`, `rego`, `table` or `wasm`, as its source shows, or else as its manifest says.
    pub fn language(&self) -> String {
        let stated = || self.manifest().map_or("wasm", |manifest| &manifest.language).to_owned();
        self.source().map_or_else(stated, |source| source.language().to_string())
    }

    /// Its source, unless another toolchain made it.
    pub fn source(&self) -> Option<&Source> {
        self.0.program.source()
    }

    /// The JSON that the rule gets as `data` when a call gives this, once its manifest's fields are applied.
    pub fn data_for<'a>(&self, given: &'a str) -> Result<Cow<'a, str>, Error> {
        self.0.program.data_for(given)
    }

    /// Why it would be refused if it were new. Only a rule that was stored by an earlier release has an objection.
    pub fn objection(&self) -> Option<&Error> {
        self.0.program.objection()
    }

    /// About how many bytes of memory it takes while it is loaded.
    pub fn footprint(&self) -> usize {
        self.0.program.footprint()
    }

    /// Whether an integer that it gives has the digits that it means, however long that is.
    pub fn keeps_long_integers(&self) -> bool {
        self.0.program.keeps_long_integers()
    }

    /// The limits that it was loaded under.
    pub fn limits(&self) -> &Limits {
        self.0.program.limits()
    }
}

impl std::fmt::Debug for Rule {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Rule").field(&self.digest()).finish()
    }
}
