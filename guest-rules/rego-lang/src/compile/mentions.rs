//! What the rules that are used read of `input`, through variables, other rules and functions.

use std::collections::{BTreeMap, BTreeSet};

use pointsman_contract::source::{Holder, Mentions, Step, Trace};

use super::callees::Names;
use super::resolve::Resolver;
use super::{Compiled, Sources, outline_of};
use crate::error::{Place, Result};
use crate::machine::program::{DocumentId, Kind as DocumentKind, Program};
use crate::syntax::ast::{Expression, Iteration, Kind, Statement, Term};
use crate::syntax::{self, Strings};

pub fn mentions(sources: &Sources, compiled: &Compiled) -> Result<Mentions> {
    let program = &compiled.program;
    let used: BTreeSet<_> = compiled.used.iter().copied().collect();
    let mut strings = Strings::default();
    let (annotations, outline) = outline_of(sources, &mut strings)?;
    let mut tracer = Tracer { trace: Trace::default(), program, module: 0, holders: BTreeMap::new(), branch: 0 };
    for ((index, module), (package, documents)) in (0..).zip(&sources.modules).zip(&outline.modules) {
        let tree = syntax::parse(module.source, index, module.is_v0, &mut strings)?;
        let imports = &tree.imports.into_iter().map(|import| (import.name, import.path)).collect();
        tracer.module = index as usize;
        for (rule, &id) in tree.rules.into_iter().zip(documents).filter(|(_, id)| used.contains(id)) {
            let place = Place { module: index, offset: rule.at };
            let (annotations, is_v0, package) = (&annotations, tree.is_v0, *package);
            let names = Names { program, annotations, module: index, is_v0, package, imports, rule: (id, place) };
            for mut branch in rule.branches {
                let mut parameters = rule.parameters.clone();
                let mut head: Vec<_> = rule.keys.iter().cloned().chain([branch.value]).collect();
                Resolver::new(&names).branch(&mut parameters, &mut branch.body, &mut head)?;
                tracer.definition(id, &parameters, &branch.body, &head);
            }
        }
    }
    let result = tracer.named(Name::Rule(program.locate(&compiled.result).0));
    tracer.trace.escape(result);
    Ok(tracer.trace.finish())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    /// A variable of a branch, by its number.
    Variable(usize, u32),
    /// A rule's value, or a function's result.
    Rule(DocumentId),
    Parameter(DocumentId, usize),
}

struct Tracer<'a> {
    trace: Trace,
    program: &'a Program,
    holders: BTreeMap<Name, Holder>,
    module: usize,
    branch: usize,
}

impl Tracer<'_> {
    fn named(&mut self, name: Name) -> Holder {
        *self.holders.entry(name).or_insert_with(|| self.trace.holder())
    }

    fn definition(&mut self, id: DocumentId, parameters: &[Term], body: &[Statement], head: &[Term]) {
        self.branch += 1;
        for (index, parameter) in parameters.iter().enumerate() {
            let given = self.named(Name::Parameter(id, index));
            self.bind(parameter, given);
        }
        self.body(body);
        let rule = self.named(Name::Rule(id));
        match (self.program.document(id).kind, head) {
            (DocumentKind::Single | DocumentKind::Function(_), [value]) => {
                let value = self.value(value);
                self.trace.flow(value, rule);
            }
            _ => {
                self.consume(head);
                self.trace.flow(Trace::OTHER, rule);
            }
        }
    }

    fn body(&mut self, body: &[Statement]) {
        for statement in body {
            for with in &statement.withs {
                self.consume(std::slice::from_ref(&with.value));
                // The rules below it read another `input`.
                if matches!(with.target.parts().next().unwrap_or(&with.target).kind, Kind::Input) {
                    self.trace.flow(Trace::OTHER, Trace::SCOPE);
                }
            }
            match &statement.expression {
                Expression::Term(term) => _ = self.value(term),
                Expression::Assign(pattern, term) => self.assign(pattern, term),
                Expression::Unify(term, pattern @ Term { kind: Kind::Variable(_), .. })
                | Expression::Unify(pattern, term) => {
                    self.assign(pattern, term);
                }
                Expression::Some(_) => {}
                Expression::SomeIn(iteration) => self.iterate(iteration),
                Expression::Every(iteration, body) => {
                    self.iterate(iteration);
                    self.body(body);
                }
                Expression::Not(body) => self.body(body),
            }
        }
    }

    fn assign(&mut self, pattern: &Term, term: &Term) {
        let value = self.value(term);
        self.bind(pattern, value);
    }

    fn iterate(&mut self, Iteration { key, value, collection }: &Iteration) {
        let all = self.value(collection);
        let each = self.trace.step(all, Step::Each, self.module, collection.at as usize);
        key.iter().for_each(|key| self.bind(key, Trace::OTHER));
        self.bind(value, each);
    }

    fn bind(&mut self, pattern: &Term, value: Holder) {
        match &pattern.kind {
            Kind::Variable(number) => {
                let variable = self.named(Name::Variable(self.branch, *number));
                self.trace.flow(value, variable);
            }
            Kind::Object(members) => {
                for [key, inner] in members.as_chunks().0 {
                    let member = self.step(value, key);
                    self.bind(inner, member);
                }
            }
            _ => {
                self.trace.escape(value);
                self.consume(std::slice::from_ref(pattern));
            }
        }
    }

    fn step(&mut self, from: Holder, key: &Term) -> Holder {
        self.consume(std::slice::from_ref(key));
        let name = if let Kind::Constant(key) = key.kind { key.as_text() } else { None };
        self.trace.step(
            from,
            name.map_or(Step::Each, |name| Step::Member(name.to_owned())),
            self.module,
            key.at as usize,
        )
    }

    fn consume(&mut self, terms: &[Term]) -> Holder {
        for term in terms {
            let value = self.value(term);
            self.trace.escape(value);
        }
        Trace::OTHER
    }

    fn value(&mut self, term: &Term) -> Holder {
        match &term.kind {
            Kind::Input => Trace::SCOPE,
            Kind::Variable(number) => self.named(Name::Variable(self.branch, *number)),
            Kind::Reference(root, keys) => {
                let (start, keys) = match root.kind {
                    Kind::Data => self.rule_at(keys),
                    _ => (self.value(root), &keys[..]),
                };
                keys.iter().fold(start, |from, key| self.step(from, key))
            }
            Kind::Function(id, arguments) => {
                for (index, argument) in arguments.iter().enumerate() {
                    let [value, parameter] = [self.value(argument), self.named(Name::Parameter(*id, index))];
                    self.trace.flow(value, parameter);
                }
                self.named(Name::Rule(*id))
            }
            Kind::Operator(builtin, arguments) => match (builtin.name, &arguments[..]) {
                ("object.get", [object, key @ Term { kind: Kind::Constant(name), .. }, default])
                    if name.as_text().is_some() =>
                {
                    self.consume(std::slice::from_ref(default));
                    let object = self.value(object);
                    self.step(object, key)
                }
                (name, [only]) if name == "count" || name.starts_with("is_") => {
                    self.value(only);
                    Trace::OTHER
                }
                _ => self.consume(arguments),
            },
            Kind::Array(parts) | Kind::Set(parts) | Kind::Object(parts) => self.consume(parts),
            Kind::Comprehension(_, head, body) => {
                self.body(body);
                self.consume(head)
            }
            Kind::Template(parts) => {
                self.body(parts);
                Trace::OTHER
            }
            Kind::Constant(_) | Kind::Data | Kind::Name(_) | Kind::Call(..) => Trace::OTHER,
        }
    }

    /// The rule that keys below `data` lead to, if any, and those that are left.
    fn rule_at<'t>(&mut self, keys: &'t [Term]) -> (Holder, &'t [Term]) {
        let fixed: Vec<_> = keys.iter().map_while(Term::constant).collect();
        let (id, used) = self.program.locate(&fixed);
        let is_rule = self.program.document(id).kind != DocumentKind::Package;
        (if is_rule { self.named(Name::Rule(id)) } else { Trace::OTHER }, &keys[used..])
    }
}
