//! From modules to a program, in stages.
//!
//! | Stage | Module | Gives |
//! |---|---|---|
//! | 1 | `syntax` | a tree for each module |
//! | 2 | `outline` | each rule's place below `data` |
//! | 3 | `resolve`, `callees`, `calls` | what each name stands for |
//! | 4 | `rewrite` | simple steps |
//! | 5 | `order` | statements in an order that can run |
//! | 6 | `types` | an objection to what is mistyped |
//! | 7 | `guards` | tests of the input first |
//! | 8 | `generate` | instructions over slots |
//! | 9 | `check` | refusals of recursion and of missing builtins |
//! | 10 to 14 | `fold`, `index`, `joins`, `invariants`, `patterns` | all that can be done before a call |

mod callees;
mod calls;
mod check;
pub mod entry;
mod flat;
mod fold;
mod generate;
mod guards;
mod index;
mod invariants;
mod joins;
mod mentions;
mod order;
mod outline;
mod patterns;
mod resolve;
mod rewrite;
#[cfg(test)]
mod tests;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};

pub use mentions::mentions;
pub use outline::Test;

use crate::error::{Error, Place, Problem, Result};
use crate::machine::program::{Address, Definition, DocumentId, Op, Operand, Program, ROOT};
use crate::syntax::annotations::Annotations;
use crate::syntax::{self, Strings, ast};
use crate::value::Value;
use callees::Names;
use calls::Doubt;
use generate::{Branch, Generator};
use outline::Outline;
use resolve::Resolver;
use rewrite::Rewriter;

pub struct Sources {
    pub modules: Vec<Module>,
    /// The data files, merged.
    pub data: Value,
    pub unusable_data: Vec<UnusableData>,
    pub goal: Goal,
    /// Whether the modules are those of a folder, in no order of the author's.
    pub is_project: bool,
    /// Whether a failing builtin is an error, where it would be undefined.
    pub is_strict: bool,
}

#[derive(Clone, Copy)]
pub struct Module {
    pub source: &'static str,
    pub is_v0: bool,
}

/// A file that may have been meant as data, but cannot be read as such.
pub struct UnusableData {
    pub path: Vec<Value>,
    pub why: String,
}

pub enum Goal {
    /// The rule that is named, as in `tags` or `data.gate.tags`.
    Result(&'static str),
    Tests,
}

pub struct Compiled {
    pub program: Program,
    /// The path of the result's rule. It is empty for tests.
    pub result: Vec<Value>,
    pub tests: Vec<Test>,
    /// The rules and functions that the result or the tests can reach.
    pub used: Vec<DocumentId>,
    pub outcomes: Option<Vec<entry::Outcome>>,
    /// A mistake that OPA refuses, although the policy can run with it.
    pub objection: Option<Error>,
}

pub fn compile(sources: &Sources) -> Result<Compiled> {
    let (mut program, outline, objection) = translate(sources)?;
    crate::machine::check_beside_rules(&program, ROOT, program.data)?;

    let mut roots: Vec<_> = outline.tests.iter().map(|test| test.document).collect();
    let mut result = Vec::new();
    if let Goal::Result(name) = sources.goal {
        let packages: Vec<_> = outline.modules.iter().map(|(package, _)| *package).collect();
        result = entry::find(&program, name, &packages, sources.is_project)?;
        let keys: Vec<_> = result.iter().map(|key| Some(Operand::Constant(key))).collect();
        check::each_rule(&program, ROOT, &keys, &mut |rule| roots.push(rule));
    }
    let used = check::dependency_order(&program, &roots)?;
    let replaced = check::Replaced::new(&program, &used);
    // A test that calls a missing builtin fails alone.
    if let Goal::Result(_) = sources.goal {
        check::builtins(&program, &used, &replaced)?;
    }
    check::data(&program, &used, &sources.unusable_data)?;

    let outcomes = entry::outcomes(&program, &result);
    fold::fold(&mut program, &used, &replaced);
    for &id in &used {
        joins::mark(&mut program, id);
        invariants::mark(&mut program, id);
        let index = index::index(&program, id).map(Box::new);
        let is_remembered = program.code_of(id).any(|(_, op)| matches!(op, Op::Next { .. } | Op::Call { .. }));
        let document = &mut program.documents[id as usize];
        document.index = index;
        document.is_remembered = is_remembered;
    }
    patterns::prepare(&program, &used);
    Ok(Compiled { program, result, tests: outline.tests, used, outcomes, objection })
}

/// Stages 1 and 2.
fn outline_of(sources: &Sources, strings: &mut Strings) -> Result<(Annotations, Outline)> {
    let mut annotations = Annotations::default();
    let mut outline = Outline::new(matches!(sources.goal, Goal::Tests));
    for (index, module) in (0..).zip(&sources.modules) {
        let tree = syntax::parse(module.source, index, module.is_v0, strings)?;
        annotations.add(module.source, index, &tree);
        outline.add(&tree)?;
    }
    outline.check()?;
    Ok((annotations, outline))
}

/// Stages 1 to 8. Each module is parsed twice, so that only one tree is ever in memory: all that is, stays in the image.
fn translate(sources: &Sources) -> Result<(Program, Outline, Option<Error>)> {
    let mut strings = Strings::default();
    let (annotations, mut outline) = outline_of(sources, &mut strings)?;
    let documents = std::mem::take(&mut outline.documents);
    let mut program =
        Program { code: Vec::new(), sites: Vec::new(), documents, data: sources.data, is_strict: sources.is_strict };
    let tests: BTreeSet<_> = outline.tests.iter().map(|test| test.document).collect();
    let mut types = types::Checker::new(&program, outline.modules.iter().flat_map(|(_, rules)| rules).copied());
    let mut doubts = Vec::new();
    for ((index, module), (package, documents)) in (0..).zip(&sources.modules).zip(&outline.modules) {
        let tree = syntax::parse(module.source, index, module.is_v0, &mut strings)?;
        let mut imports = BTreeMap::new();
        for import in tree.imports {
            if imports.insert(import.name, import.path).is_some() && !tree.is_v0 {
                let place = Place { module: index, offset: import.at };
                doubts.push(Doubt::Mistake(Problem::ImportedTwice(import.name).at(place)));
            }
        }
        let line_ends = module.source.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        let line_starts: Vec<_> = [0].into_iter().chain(line_ends).collect();
        for (rule, &id) in tree.rules.into_iter().zip(documents) {
            let place = Place { module: index, offset: rule.at };
            let names = Names {
                program: &program,
                annotations: &annotations,
                module: index,
                is_v0: tree.is_v0,
                package: *package,
                imports: &imports,
                rule: (id, place),
            };
            let is_default = rule.is_default;
            let keys = rule.keys.len();
            let contains = rule.contains;
            let mut branches = branches(rule, &names, tests.contains(&id), &mut doubts)?;
            let chain = annotations.may_define_schemas.then(|| names.metadata_chain().ok()).flatten();
            let input = chain.map_or(types::Type::Any, types::input_of);
            types.add(&program, types::Heading { id, module: index, contains, input }, &branches);
            branches.iter_mut().for_each(|branch| guards::lift(&mut branch.query, &branch.arguments, &program));
            let start = program.code.len() as Address;
            let stops_early = program.document(id).has_one_value;
            let slots = Generator::new(&mut program, index, &line_starts).definition(&branches, stops_early)?;
            let definition = Definition { code: start..program.code.len() as Address, place, keys, contains };
            let document = &mut program.documents[id as usize];
            document.slots = document.slots.max(slots);
            match is_default {
                true => document.default = Some(definition),
                false => document.definitions.push(definition),
            }
        }
    }
    let objection = types.finish(&program, doubts);
    Ok((program, outline, objection))
}

/// Stages 3 to 5, for one rule.
fn branches(rule: ast::Rule, names: &Names, is_test: bool, doubts: &mut Vec<Doubt>) -> Result<Vec<Branch>> {
    let branch = |ast::Branch { at, value, mut body }| {
        let mut parameters = rule.parameters.clone();
        let mut head: Vec<_> = rule.keys.iter().cloned().chain([value]).collect();
        let mut resolver = Resolver::new(names);
        resolver.branch(&mut parameters, &mut body, &mut head)?;
        doubts.append(&mut resolver.doubts);

        let mut variables = resolver.variables;
        let mut rewriter = Rewriter { program: names.program, module: names.module, variables: &mut variables };
        let case_keys = if is_test { rule.keys.len() } else { 0 };
        let (arguments, mut query) = rewriter.branch(parameters, body, head, case_keys, at)?;

        let rule_names = &names.program.document(names.package).rule_names;
        order::order(&mut query, &arguments, &variables, names.module, rule_names)?;
        Ok(Branch { arguments, query, variables: variables.0.len() })
    };
    rule.branches.into_iter().map(branch).collect()
}
