//! Walks over regorus's syntax tree.

use regorus::unstable::{Expr, Literal, Module, Query, Ref, Rule, RuleHead};

/// The leading names of a reference: `a.b["c"][x].d` gives `a`, `b`, `c`.
pub fn names(reference: &Expr) -> Vec<String> {
    fn collect(reference: &Expr, names: &mut Vec<String>) -> Option<()> {
        let name = match reference {
            Expr::Var { value, .. } => value,
            Expr::RefDot { refr, field, .. } => collect(refr, names).map(|()| &field.1)?,
            Expr::RefBrack { refr, index, .. } => match collect(refr, names).map(|()| &**index)? {
                Expr::String { value, .. } | Expr::RawString { value, .. } => value,
                _ => return None,
            },
            _ => return None,
        };
        names.push(name.as_string().ok()?.to_string());
        Some(())
    }
    let mut names = Vec::new();
    collect(reference, &mut names);
    names
}

/// What `a.b.c` starts with.
pub fn root(mut reference: &Expr) -> &Expr {
    while let Expr::RefDot { refr, .. } = reference {
        reference = refr;
    }
    reference
}

pub fn head(rule: &Rule) -> &Expr {
    match rule {
        Rule::Default { refr, .. } => refr,
        Rule::Spec { head, .. } => match head {
            RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. } | RuleHead::Func { refr, .. } => refr,
        },
    }
}

/// A function's number of parameters; `None` for any other rule.
pub fn arity(rule: &Rule) -> Option<usize> {
    match rule {
        Rule::Spec { head: RuleHead::Func { args, .. }, .. } => Some(args.len()),
        Rule::Default { args, .. } if !args.is_empty() => Some(args.len()),
        _ => None,
    }
}

/// Every rule, with its path below `data`.
pub fn rules(modules: &[Ref<Module>]) -> impl Iterator<Item = (Vec<String>, &Rule)> {
    modules.iter().flat_map(|module| {
        let package = names(&module.package.refr);
        module.policy.iter().map(move |rule| ([package.clone(), names(head(rule))].concat(), &**rule))
    })
}

/// Calls `visit` with every expression of a rule, and with whether it is a whole statement.
pub fn each_expression(rule: &Rule, visit: &mut dyn FnMut(&Expr, bool)) {
    let mut walker = Walker(visit);
    walker.part(head(rule));
    match rule {
        Rule::Default { value, .. } => walker.part(value),
        Rule::Spec { head, bodies, .. } => {
            match head {
                RuleHead::Compr { assign, .. } | RuleHead::Func { assign, .. } => {
                    walker.parts(assign.iter().map(|assign| &assign.value));
                }
                RuleHead::Set { key, .. } => walker.parts(key),
            }
            for body in bodies {
                walker.parts(body.assign.iter().map(|assign| &assign.value));
                walker.query(&body.query);
            }
        }
    }
}

struct Walker<'a>(&'a mut dyn FnMut(&Expr, bool));

impl Walker<'_> {
    fn query(&mut self, query: &Query) {
        for statement in &query.stmts {
            self.parts(statement.with_mods.iter().map(|with| &with.r#as));
            match &statement.literal {
                Literal::SomeVars { .. } => {}
                Literal::SomeIn { key, value, collection, .. } => self.parts(key.iter().chain([value, collection])),
                Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => self.expression(expr, true),
                Literal::Every { domain, query, .. } => {
                    self.part(domain);
                    self.query(query);
                }
            }
        }
    }

    fn parts<'e>(&mut self, parts: impl IntoIterator<Item = &'e Ref<Expr>>) {
        parts.into_iter().for_each(|part| self.part(part));
    }

    fn part(&mut self, part: &Expr) {
        self.expression(part, false);
    }

    fn expression(&mut self, expression: &Expr, is_statement: bool) {
        self.0(expression, is_statement);
        match expression {
            Expr::String { .. }
            | Expr::RawString { .. }
            | Expr::Number { .. }
            | Expr::Bool { .. }
            | Expr::Null { .. }
            | Expr::Var { .. } => {}
            Expr::Array { items, .. } | Expr::Set { items, .. } | Expr::Call { params: items, .. } => self.parts(items),
            Expr::Object { fields, .. } => self.parts(fields.iter().flat_map(|(_, key, value)| [key, value])),
            Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. } => {
                self.part(term);
                self.query(query);
            }
            Expr::ObjectCompr { key, value, query, .. } => {
                self.parts([key, value]);
                self.query(query);
            }
            Expr::UnaryExpr { expr, .. } | Expr::RefDot { refr: expr, .. } => self.part(expr),
            Expr::RefBrack { refr: lhs, index: rhs, .. }
            | Expr::BinExpr { lhs, rhs, .. }
            | Expr::BoolExpr { lhs, rhs, .. }
            | Expr::ArithExpr { lhs, rhs, .. }
            | Expr::AssignExpr { lhs, rhs, .. } => self.parts([lhs, rhs]),
            Expr::Membership { key, value, collection, .. } => self.parts(key.iter().chain([value, collection])),
        }
    }
}

/// `; did you mean …?`, if a candidate is near.
pub fn suggestion<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let nearest = candidates.map(|candidate| (strsim::osa_distance(name, candidate), candidate)).min();
    let near = nearest.filter(|(distance, _)| *distance <= 2);
    near.map(|(_, candidate)| format!("; did you mean `{candidate}`?")).unwrap_or_default()
}
