//! A rule's head and its bodies.

use super::ast::{Body, Branch, Expression, Kind, Rule, Term};
use super::parser::Parser;
use crate::error::Result;
use crate::value::TRUE;

impl Parser<'_> {
    /// Adds one rule for each body that follows the head.
    pub(super) fn rule(&mut self, rules: &mut Vec<Rule>) -> Result<()> {
        let at = self.at();
        let is_default = self.take("default")?;
        let name = self.name()?;
        let mut keys = self.keys()?;
        let is_call = self.touches("(");
        let parameters = if is_call { self.arguments()? } else { Vec::new() };
        let mut contains = !is_call && self.take("contains")?;
        let mut value = if contains { Some(self.term_or_pair()?) } else { self.assigned_value()? };

        // In v0, `name[member] { … }` adds to a set.
        if value.is_none() && !is_call && keys.len() == 1 && !self.is("if") {
            if !self.is_v0 {
                return Err(self.refuse("a rule that adds to a set needs `contains`", at));
            }
            value = keys.pop();
            contains = true;
        }
        let body = self.rule_body()?;
        if value.is_none() && body.is_none() && !is_call && (keys.is_empty() || !self.is_v0) {
            return Err(self.expected("`:=`, `contains` or `if`"));
        }
        if is_default && (body.is_some() || value.is_none() || contains) {
            return Err(self.refuse("a default rule has a value and no body", at));
        }

        let names = keys.iter().map_while(|key| if let Kind::Constant(name) = key.kind { Some(name) } else { None });
        let path: Vec<_> = [self.strings.get(name)].into_iter().chain(names).collect();
        keys.drain(..path.len() - 1);
        if !keys.is_empty() && (is_default || is_call) {
            return Err(self.refuse("the name of a function or default rule cannot be computed", at));
        }
        let has_body = body.is_some();
        let first = branch(at, value, body);
        let mut rule = Rule { at, is_default, path, keys, parameters, contains, branches: vec![first] };
        while self.is("else") {
            if is_default || contains || !rule.keys.is_empty() {
                return Err(self.refuse("`else` follows only a rule or function with a single value", self.at()));
            }
            let at = self.at();
            self.advance()?;
            rule.branches.push(branch(at, self.assigned_value()?, self.rule_body()?));
        }
        while has_body && self.is("{") {
            let further = Branch { at: self.at(), value: rule.branches[0].value.clone(), body: self.block()? };
            let next = Rule { at: further.at, branches: vec![further], ..rule.clone() };
            rules.push(std::mem::replace(&mut rule, next));
        }
        rules.push(rule);
        Ok(())
    }

    fn assigned_value(&mut self) -> Result<Option<Term>> {
        if self.take(":=")? || self.take("=")? { self.term_or_pair().map(Some) } else { Ok(None) }
    }

    fn rule_body(&mut self) -> Result<Option<Body>> {
        if self.take("if")? {
            return self.block_or_statement().map(Some);
        }
        if !self.is("{") {
            return Ok(None);
        }
        if !self.is_v0 {
            return Err(self.refuse("a rule's body needs `if` before it", self.at()));
        }
        self.block().map(Some)
    }

    /// A brace opens a block, unless it can be read as the start of a statement that is more than a set.
    fn block_or_statement(&mut self) -> Result<Body> {
        if !self.is("{") {
            return Ok(vec![self.statement()?]);
        }
        let lone = self.attempt(|parser| {
            let statement = parser.statement()?;
            match statement.expression {
                Expression::Term(Term { kind: Kind::Set(_), .. }) => Err(parser.expected("a block")),
                _ => Ok(vec![statement]),
            }
        });
        lone.or_else(|_| self.block())
    }
}

fn branch(at: u32, value: Option<Term>, body: Option<Body>) -> Branch {
    Branch { at, value: value.unwrap_or(Term { at, kind: Kind::Constant(TRUE) }), body: body.unwrap_or_default() }
}
