//! Checks a document against a schema that is known to be sound.
//!
//! Policies pass the complaints on, and their tests compare them. So each has OPA's wording, and they come in its order.

use num_bigint::BigInt;

use super::{each, follow, formats};
use crate::builtins::patterns::{self, Source};
use crate::builtins::{Answer, sprintf};
use crate::value::{FALSE, Node, TRUE, Value, json, number, record, size, string, text};

pub fn complaints(schema: Value, document: Value) -> Answer<Vec<Value>> {
    Ok(Validator { root: schema, path: Vec::new() }.check(schema, document)?.complaints)
}

/// Of several schemas that fail, the one with the highest score is shown.
#[derive(Default)]
struct Verdict {
    complaints: Vec<Value>,
    score: i64,
}

impl Verdict {
    fn add(&mut self, other: Self) {
        self.complaints.extend(other.complaints);
        self.score += other.score;
    }

    fn holds(&self) -> bool {
        self.complaints.is_empty()
    }
}

fn best(verdicts: Vec<Verdict>) -> Verdict {
    verdicts.into_iter().rev().max_by_key(|verdict| verdict.score).unwrap_or_default()
}

struct Validator {
    root: Value,
    path: Vec<Value>,
}

impl Validator {
    fn field(&self) -> String {
        let names = self.path.iter().map(|key| key.as_text().map_or_else(|| key.to_string(), str::to_owned));
        if self.path.is_empty() { "(Root)".to_owned() } else { Vec::from_iter(names).join(".") }
    }

    fn complaint(&self, kind: &'static str, words: &str) -> Verdict {
        let field = self.field();
        let whole = string(format!("{field}: {words}"));
        let complaint =
            record([("type", text(kind)), ("desc", string(words)), ("error", whole), ("field", string(field))]);
        Verdict { complaints: vec![complaint], score: -2 }
    }

    fn within(&mut self, key: Value, schema: Value, value: Value) -> Answer<Verdict> {
        self.path.push(key);
        let verdict = self.check(schema, value);
        self.path.pop();
        verdict
    }

    fn check(&mut self, schema: Value, value: Value) -> Answer<Verdict> {
        if let Node::Bool(passes) = schema {
            return Ok(if *passes {
                Verdict::default()
            } else {
                self.complaint("false", "False always fails validation")
            });
        }
        if let Some(reference) = schema.field("$ref").and_then(Node::as_text) {
            return self.check(follow(self.root, reference)?, value);
        }
        let given = match value {
            Node::Set(_) => "array",
            _ if value.is_number() && number::to_scaled(value).1 >= 0 => "integer",
            _ => value.type_name(),
        };
        if let Some(types) = schema.field("type") {
            let names: Vec<_> = each(&types).iter().filter_map(|name| name.as_text()).collect();
            if !(names.contains(&given) || value.is_number() && names.contains(&"number")) {
                let wanted = if let [one] = names[..] { one.to_owned() } else { format!("[{}]", names.join(",")) };
                return Ok(self.complaint("invalid_type", &format!("Invalid type. Expected: {wanted}, given: {given}")));
            }
        }
        // A point for each group of checks that OPA goes through.
        let score = match value {
            Node::Null | Node::Bool(_) => 3,
            _ => 4,
        };
        let mut verdict = Verdict { complaints: Vec::new(), score };
        self.combinations(schema, value, &mut verdict)?;
        match value {
            Node::Array(items) | Node::Set(items) => self.array(schema, items, &mut verdict)?,
            Node::Object(_) => self.object(schema, value, &mut verdict)?,
            Node::Int(_) | Node::Decimal(_) => self.number(schema, value, &mut verdict),
            _ => {}
        }
        self.common(schema, value, &mut verdict);
        if let Node::String(own) = value {
            self.string(schema, own, &mut verdict)?;
        }
        for (name, inner) in schema.field("properties").and_then(Node::as_members).unwrap_or_default() {
            if let Some(member) = value.as_members().and_then(|_| value.get(name)) {
                verdict.add(self.within(name, inner, member)?);
            }
        }
        Ok(verdict)
    }

    fn combinations(&mut self, schema: Value, value: Value, verdict: &mut Verdict) -> Answer<()> {
        for keyword in ["anyOf", "oneOf", "allOf"] {
            let Some(schemas @ [_, ..]) = schema.field(keyword).and_then(Node::as_items) else { continue };
            let verdicts = schemas.iter().map(|inner| self.check(inner, value)).collect::<Answer<Vec<_>>>()?;
            match (keyword, verdicts.iter().filter(|own| own.holds()).count()) {
                ("anyOf", 0) => {
                    verdict.add(self.complaint("number_any_of", "Must validate at least one schema (anyOf)"));
                    verdict.add(best(verdicts));
                }
                ("oneOf", held @ (0 | 2..)) => {
                    verdict.add(self.complaint("number_one_of", "Must validate one and only one schema (oneOf)"));
                    verdict.add(if held == 0 { best(verdicts) } else { Verdict::default() });
                }
                ("allOf", held) => {
                    verdicts.into_iter().for_each(|own| verdict.add(own));
                    if held < schemas.len() {
                        verdict.add(self.complaint("number_all_of", "Must validate all the schemas (allOf)"));
                    }
                }
                _ => {}
            }
        }
        if let Some(inner) = schema.field("not")
            && self.check(inner, value)?.holds()
        {
            verdict.add(self.complaint("number_not", "Must not validate the schema (not)"));
        }
        let has = |name: &Value| value.as_members().is_some() && value.get(name).is_some();
        for (_, needs) in
            schema.field("dependencies").iter().flat_map(|own| own.entries()).filter(|(name, _)| has(name))
        {
            let Some(names) = needs.as_items() else {
                verdict.add(self.check(needs, value)?);
                continue;
            };
            for name in names.iter().filter(|name| !has(name)) {
                verdict.add(self.complaint("missing_dependency", &format!("Has a dependency on {}", name.text()?)));
            }
        }
        let Some(condition) = schema.field("if") else { return Ok(()) };
        let (keyword, kind, words) = match self.check(condition, value)?.holds() {
            true => ("then", "condition_then", r#"Must validate "then" as "if" was valid"#),
            false => ("else", "condition_else", r#"Must validate "else" as "if" was not valid"#),
        };
        if let Some(failed) =
            schema.field(keyword).map(|inner| self.check(inner, value)).transpose()?.filter(|own| !own.holds())
        {
            verdict.add(self.complaint(kind, words));
            verdict.add(failed);
        }
        Ok(())
    }

    /// Each of the two is a keyword, a kind of complaint, and its words with `{}` for the bound.
    fn count(&self, schema: Value, count: usize, bounds: [[&'static str; 3]; 2], verdict: &mut Verdict) {
        for ([keyword, kind, words], too) in bounds.into_iter().zip([Node::lt, Node::gt]) {
            if let Some(bound) = schema.field(keyword).filter(|bound| too(size(count), bound)) {
                verdict.add(self.complaint(kind, &words.replace("{}", &bound.to_string())));
            }
        }
    }

    fn array(&mut self, schema: Value, items: &[Value], verdict: &mut Verdict) -> Answer<()> {
        for (index, item) in items.iter().enumerate() {
            let inner = match schema.field("items") {
                Some(Node::Array(schemas)) if index < schemas.len() => Some(schemas[index]),
                Some(Node::Array(_)) if schema.field("additionalItems") == Some(FALSE) => {
                    verdict.add(self.complaint("array_no_additional_items", "No additional items allowed on array"));
                    break;
                }
                Some(Node::Array(_)) => schema.field("additionalItems"),
                one => one,
            };
            verdict.add(inner.map(|inner| self.within(size(index), inner, item)).transpose()?.unwrap_or_default());
        }
        let least = ["minItems", "array_min_items", "Array must have at least {} items"];
        let most = ["maxItems", "array_max_items", "Array must have at most {} items"];
        self.count(schema, items.len(), [least, most], verdict);
        let mut seen = std::collections::BTreeMap::new();
        for (index, item) in items.iter().enumerate().filter(|_| schema.field("uniqueItems") == Some(TRUE)) {
            if let Some(earlier) = seen.insert(item, index) {
                verdict.add(self.complaint("unique", &format!("array items[{earlier},{index}] must be unique")));
            }
        }
        let Some(inner) = schema.field("contains") else { return Ok(()) };
        let verdicts = items.iter().enumerate().map(|(index, item)| self.within(size(index), inner, item));
        let verdicts = verdicts.collect::<Answer<Vec<_>>>()?;
        if !verdicts.iter().any(Verdict::holds) {
            verdict.add(self.complaint("contains", "At least one of the items must match"));
            verdict.add(best(verdicts));
        }
        Ok(())
    }

    fn object(&mut self, schema: Value, value: Value, verdict: &mut Verdict) -> Answer<()> {
        let members = json::with_text_keys(value.members()?);
        let least = ["minProperties", "array_min_properties", "Must have at least {} properties"];
        let most = ["maxProperties", "array_max_properties", "Must have at most {} properties"];
        self.count(schema, members.len(), [least, most], verdict);
        for name in schema.field("required").and_then(Node::as_items).unwrap_or_default() {
            match value.get(name) {
                Some(_) => verdict.score += 1,
                None => verdict.add(self.complaint("required", &format!("{} is required", name.text()?))),
            }
        }
        for (key, member) in members {
            let name = key.text()?;
            let mut is_known = schema.field("properties").is_some_and(|own| own.get(key).is_some());
            for (pattern, inner) in schema.field("patternProperties").and_then(Node::as_members).unwrap_or_default() {
                if patterns::get(Source::Regex(pattern.text()?), name)?.is_match(name) {
                    is_known = true;
                    verdict.score += 1;
                    verdict.add(self.within(key, inner, member)?);
                }
            }
            match schema.field("additionalProperties").filter(|_| !is_known) {
                Some(Node::Bool(false)) => {
                    let words = format!("Additional property {name} is not allowed");
                    verdict.add(self.complaint("additional_property_not_allowed", &words));
                }
                Some(inner) => verdict.add(self.within(key, inner, member)?),
                None => {}
            }
        }
        let Some(names) = schema.field("propertyNames") else { return Ok(()) };
        for (key, _) in members {
            if let Some(failed) = Some(self.check(names, key)?).filter(|own| !own.holds()) {
                let words = format!("Property name of \"{}\" does not match", key.text()?);
                verdict.add(self.complaint("invalid_property_name", &words));
                verdict.add(failed);
            }
        }
        Ok(())
    }

    fn number(&self, schema: Value, value: Value, verdict: &mut Verdict) {
        let shown = |bound: Value| sprintf::shortest(number::to_double(bound));
        if let Some(step) = schema.field("multipleOf").filter(|step| !is_multiple(value, step)) {
            verdict.add(self.complaint("multiple_of", &format!("Must be a multiple of {}", shown(step))));
        }
        for (keyword, exclusive, kinds, side) in [
            ("maximum", "exclusiveMaximum", ["number_lte", "number_lt"], "less"),
            ("minimum", "exclusiveMinimum", ["number_gte", "number_gt"], "greater"),
        ] {
            // In draft 4, the exclusive keyword is a flag on the other.
            let (closed, open) = match (schema.field(keyword), schema.field(exclusive)) {
                (bound, Some(Node::Bool(true))) => (None, bound),
                (bound, open) => (bound, open.filter(|open| open.is_number())),
            };
            let is_beyond = |bound: Value| if side == "less" { value > bound } else { value < bound };
            if let Some(bound) = closed.filter(|bound| is_beyond(bound)) {
                verdict.add(self.complaint(kinds[0], &format!("Must be {side} than or equal to {}", shown(bound))));
            }
            if let Some(bound) = open.filter(|bound| is_beyond(bound) || *bound == value) {
                verdict.add(self.complaint(kinds[1], &format!("Must be {side} than {}", shown(bound))));
            }
        }
    }

    fn common(&self, schema: Value, value: Value, verdict: &mut Verdict) {
        let shown = |value: &Value| json::Style::GO.write(value);
        let is_same = |other: &Value| *other == value || value.is_collection() && shown(other) == shown(&value);
        if let Some(wanted) = schema.field("const").filter(|wanted| !is_same(wanted)) {
            verdict.add(self.complaint("const", &format!("{} does not match: {}", self.field(), shown(&wanted))));
        }
        if let Some(choices) = schema.field("enum").and_then(Node::as_items).filter(|own| !own.iter().any(is_same)) {
            let choices = Vec::from_iter(choices.iter().map(shown)).join(", ");
            verdict.add(self.complaint("enum", &format!("{} must be one of the following: {choices}", self.field())));
        }
        if let Some((format, own)) = schema.field("format").and_then(Node::as_text).zip(value.as_text())
            && !formats::fits(format, own)
        {
            verdict.add(self.complaint("format", &format!("Does not match format '{format}'")));
        }
    }

    fn string(&self, schema: Value, own: &str, verdict: &mut Verdict) -> Answer<()> {
        let least = ["minLength", "string_gte", "String length must be greater than or equal to {}"];
        let most = ["maxLength", "string_lte", "String length must be less than or equal to {}"];
        self.count(schema, own.chars().count(), [least, most], verdict);
        if let Some(pattern) = schema.field("pattern").and_then(Node::as_text)
            && !patterns::get(Source::Regex(pattern), own)?.is_match(own)
        {
            verdict.add(self.complaint("pattern", &format!("Does not match pattern '{pattern}'")));
        }
        Ok(())
    }
}

fn is_multiple(value: Value, step: Value) -> bool {
    let (digits, exponent) = number::to_scaled(value);
    let (step_digits, step_exponent) = number::to_scaled(step);
    // Neither has a zero at its end, so a finer value is a multiple only if it is zero.
    let Ok(gap) = u64::try_from(exponent.saturating_sub(step_exponent)) else { return digits == BigInt::ZERO };
    step_digits != BigInt::ZERO
        && digits * BigInt::from(10).modpow(&gap.into(), &step_digits) % step_digits == BigInt::ZERO
}
