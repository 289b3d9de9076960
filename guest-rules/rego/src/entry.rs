//! The rule whose value is the result.

use std::collections::BTreeSet;

use guest_runtime::{Failure, FailureKind, Outcome};
use regorus::unstable::{Expr, Module, Ref, Rule, RuleHead};
use regorus::{Engine, Value};

use crate::sources::Sources;
use crate::syntax;

#[derive(Default)]
pub struct Entry {
    /// Below `data`.
    path: Vec<String>,
    rule: String,
    all_rules: BTreeSet<Vec<String>>,
}

impl Entry {
    /// Finds the rule and has regorus analyse the policy. A short name is in the first module.
    pub fn compile(engine: &mut Engine, name: &str, sources: &Sources) -> Result<Self, Failure> {
        let modules = engine.get_modules().clone();
        let package = modules.first().map(|first| syntax::names(&first.package.refr)).unwrap_or_default();
        let split = |dotted: &str| dotted.split('.').map(str::to_owned).collect::<Vec<_>>();
        let path = name.strip_prefix("data.").map_or_else(|| [package, split(name)].concat(), split);

        let values = syntax::rules(&modules).filter(|(_, rule)| syntax::arity(rule).is_none());
        let all_rules: BTreeSet<_> = values.map(|(path, _)| path).collect();
        let within: Vec<_> = all_rules.iter().filter(|rule| rule.starts_with(&path)).collect();
        if within.is_empty() {
            let names: BTreeSet<_> = all_rules.iter().filter_map(|path| path.last()).map(String::as_str).collect();
            let last = path.last().map_or(name, String::as_str);
            let mut hint = syntax::suggestion(last, names.iter().copied());
            if hint.is_empty() && !names.is_empty() {
                hint = format!("; it has `{}`", names.into_iter().take(10).collect::<Vec<_>>().join("`, `"));
            }
            return Err(Failure::new(FailureKind::Compile, format!("the policy has no rule `{name}`{hint}")));
        }

        let compile_error = |error| sources.failure(FailureKind::Compile, &error);
        let quoted = path.iter().map(|name| format!("[{}]", serde_json::Value::from(name.as_str())));
        let mut rule = format!("data{}", quoted.collect::<String>());
        let is_plain =
            within == [&path] && syntax::rules(&modules).filter(|(at, _)| *at == path).all(|(_, rule)| !has_key(rule));
        if !is_plain {
            // regorus evaluates only whole rules by path, not documents that several rules make up.
            let module = format!("package __result__\nvalue := {rule}");
            engine.add_policy("result".to_owned(), module).map_err(compile_error)?;
            rule = "data.__result__.value".to_owned();
        } else if path.iter().all(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')) {
            // The form that regorus finds without parsing.
            rule = format!("data.{}", path.join("."));
        }
        engine.compile_with_entrypoint(&rule.as_str().into()).map_err(compile_error)?;
        Ok(Self { path, rule, all_rules })
    }

    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// Data at a rule's own path would answer in its place.
    pub fn check_no_overlap(&self, data: &Value) -> Result<(), Failure> {
        for path in &self.all_rules {
            let mut found = data;
            for name in path {
                let Value::Object(_) = found else { break };
                found = &found[name.as_str()];
            }
            if *found != Value::Undefined && !std::ptr::eq(found, data) {
                let message = format!("`data` has a value where the rule `data.{}` is", path.join("."));
                return Err(Failure::new(FailureKind::Exception, message));
            }
        }
        Ok(())
    }

    /// `None` unless every value that the rule can take is written out in it.
    pub fn outcomes(&self, modules: &[Ref<Module>]) -> Option<Vec<Outcome>> {
        let (mut outcomes, mut members) = (Vec::new(), Vec::new());
        for (path, rule) in syntax::rules(modules).filter(|(path, _)| path.starts_with(&self.path)) {
            if path != self.path || has_key(rule) {
                return None;
            }
            match rule {
                Rule::Default { value, .. } => outcomes.extend(literal_outcomes(value)?),
                Rule::Spec { head: RuleHead::Set { key, .. }, .. } => members.push(literal_tag(key.as_ref()?)?),
                Rule::Spec { head: RuleHead::Compr { assign, .. }, bodies, .. } => {
                    let alternatives = bodies.iter().filter(|body| body.is_else).map(|body| &body.assign);
                    for assign in alternatives.chain([assign]) {
                        match assign {
                            Some(assign) => outcomes.extend(literal_outcomes(&assign.value)?),
                            None => outcomes.push(only("true")),
                        }
                    }
                }
                Rule::Spec { head: RuleHead::Func { .. }, .. } => return None,
            }
        }
        outcomes.extend((!members.is_empty()).then_some((members, false)));
        Some(outcomes)
    }
}

/// Whether the head holds a bracket, as in `limits[region] := …`.
fn has_key(rule: &Rule) -> bool {
    matches!(syntax::root(syntax::head(rule)), Expr::RefBrack { .. })
}

fn only(tag: &str) -> Outcome {
    (vec![tag.to_owned()], true)
}

fn literal_tag(value: &Expr) -> Option<String> {
    let (Expr::String { value, .. } | Expr::RawString { value, .. }) = value else { return None };
    Some(value.as_string().ok()?.to_string())
}

fn literal_outcomes(value: &Expr) -> Option<Vec<Outcome>> {
    Some(match value {
        Expr::Bool { value, .. } => vec![only(&value.as_bool().ok()?.to_string())],
        Expr::BoolExpr { .. } | Expr::Membership { .. } => vec![only("true"), only("false")],
        Expr::Array { items, .. } | Expr::Set { items, .. } => {
            vec![(items.iter().map(|item| literal_tag(item)).collect::<Option<_>>()?, true)]
        }
        _ => vec![only(&literal_tag(value)?)],
    })
}
