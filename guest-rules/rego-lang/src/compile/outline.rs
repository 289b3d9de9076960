//! Stage 2: every rule's place below `data`, from the heads alone.

use std::collections::BTreeMap;

use crate::error::{Place, Problem, Result};
use crate::machine::program::{Document, DocumentId, Kind, ROOT, dotted};
use crate::syntax::ast::{Module, Rule};
use crate::value::{Value, string};

pub struct Outline {
    pub documents: Vec<Document>,
    /// For each module, its package and the document of each of its rules.
    pub modules: Vec<(DocumentId, Vec<DocumentId>)>,
    pub tests: Vec<Test>,
    finds_tests: bool,
    facts: BTreeMap<DocumentId, Facts>,
    /// How often each test's name has been seen.
    test_names: BTreeMap<Vec<Value>, usize>,
}

struct Facts {
    first: Place,
    has_default: bool,
    /// The constant that its first definition gives.
    value: Option<Value>,
}

pub struct Test {
    pub document: DocumentId,
    pub name: String,
    /// It is named `todo_test_…`.
    pub is_skipped: bool,
}

impl Outline {
    pub fn new(finds_tests: bool) -> Self {
        Self {
            documents: vec![Document::default()],
            modules: Vec::new(),
            tests: Vec::new(),
            finds_tests,
            facts: BTreeMap::new(),
            test_names: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, module: &Module) -> Result<()> {
        let package = self.make(ROOT, &module.package);
        let index = self.modules.len() as u32;
        let rules = module.rules.iter().map(|rule| self.rule(package, rule, Place { module: index, offset: rule.at }));
        let rules = rules.collect::<Result<_>>()?;
        self.modules.push((package, rules));
        Ok(())
    }

    /// Once all modules are in: only a package, or a rule with computed keys, can hold other rules.
    pub fn check(&self) -> Result<()> {
        for (id, facts) in &self.facts {
            let document = &self.documents[*id as usize];
            if document.kind != Kind::Keyed && !document.children.is_empty() {
                let how = "both as a rule and as a package or object of other rules";
                return Err(Problem::ConflictingRules { rule: dotted(document.path), how }.at(facts.first));
            }
        }
        Ok(())
    }

    fn make(&mut self, mut id: DocumentId, names: &[Value]) -> DocumentId {
        for name in names {
            let next = self.documents.len() as DocumentId;
            let parent = &mut self.documents[id as usize];
            id = *parent.children.entry(name).or_insert(next);
            if id == next {
                let path = [parent.path, &[name]].concat().leak();
                self.documents.push(Document { path, ..Document::default() });
            }
        }
        id
    }

    fn rule(&mut self, package: DocumentId, rule: &Rule, place: Place) -> Result<DocumentId> {
        self.documents[package as usize].rule_names.extend(rule.path[0].as_text());
        let id = self.test(package, rule).unwrap_or_else(|| self.make(package, &rule.path));
        let kind = match rule {
            _ if !rule.parameters.is_empty() => Kind::Function(rule.parameters.len()),
            _ if !rule.keys.is_empty() => Kind::Keyed,
            _ if rule.contains => Kind::Set,
            _ => Kind::Single,
        };
        let document = &mut self.documents[id as usize];
        let conflict = |how| Err(Problem::ConflictingRules { rule: dotted(document.path), how }.at(place));
        if ![Kind::Package, kind].contains(&document.kind) {
            return conflict("in two ways, such as a set and a single value, or with different numbers of arguments");
        }
        let facts = self.facts.entry(id).or_insert(Facts { first: place, has_default: false, value: None });
        if rule.is_default && std::mem::replace(&mut facts.has_default, true) {
            return conflict("with two defaults");
        }
        if document.kind == Kind::Package {
            document.kind = kind;
            document.has_one_value = matches!(kind, Kind::Single | Kind::Function(_));
        }
        for branch in rule.branches.iter().filter(|_| !rule.is_default) {
            // A large value is not worth building twice.
            let is_small = document.has_one_value && branch.value.parts().all(|part| part.parts().count() == 0);
            let value = is_small.then(|| branch.value.constant()).flatten();
            document.has_one_value = value.is_some_and(|value| *facts.value.get_or_insert(value) == value);
        }
        Ok(id)
    }

    /// Each definition of a test is a test of its own, so a repeated name gets a number, as in OPA.
    fn test(&mut self, package: DocumentId, rule: &Rule) -> Option<DocumentId> {
        let starts = |name: &Value, start| name.as_text().is_some_and(|name| name.starts_with(start));
        let at = rule.path.iter().position(|name| starts(name, "test_") || starts(name, "todo_test_"));
        let at = at.filter(|_| self.finds_tests && rule.parameters.is_empty() && !rule.is_default)?;
        let mut path = rule.path.clone();
        let seen = self.test_names.entry([self.documents[package as usize].path, &path].concat()).or_default();
        let number = if *seen > 0 { format!("#{seen:02}") } else { String::new() };
        path[at] = string([path[at].as_text()?, &number].concat());
        *seen += 1;
        let document = self.make(package, &path);
        let name = dotted(&[self.documents[package as usize].path, &rule.path].concat()) + &number;
        let is_skipped = starts(&path[at], "todo_");
        self.tests.push(Test { document, name, is_skipped });
        Some(document)
    }
}
