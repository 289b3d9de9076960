//! The same checks for the form of the palette's `decision_table`, as `conditions.js` reads it.

use pointsman_contract::shape::Shape;
use serde_json::Value;

use super::check::{ORDERS_NUMBERS_AS_TEXT, fallible};
use super::entries::{Entries, Entry};
use super::region::Region;
use super::scopes::Scopes;
use super::topics::{Axes, Tests, Topic, axes_for};
use super::verdict::{Finding, Verdict};
use pointsman_base::Hit;
use pointsman_table_lang::atoms::{EMPTY, MISSING, NULL};
use pointsman_table_lang::book::{Condition, DEFAULT_TAG, End, Literal, Test};
use pointsman_table_lang::cells::Judge;
use pointsman_table_lang::instant;
use pointsman_table_lang::number::Number;
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::set::Set;

/// Nested groups multiply a row's regions.
const MOST_REGIONS: usize = 256;

enum Clause {
    /// Several clauses. The flag is true if all must hold, and false if any may.
    Group(bool, Vec<Clause>),
    /// It also holds for the atoms of the set.
    Field(Topic, Condition, Set),
}

/// Where a clause holds, where it does not, and where it throws.
struct Outcomes {
    by_truth: [Vec<Region>; 2],
    fails: Vec<Region>,
}

/// Checks a form that has no mistakes. Its rows count from 1.
pub fn check_form(form: &Value, schema: Option<&Shape>) -> Verdict {
    let rows = form["rows"].as_array().into_iter().flatten();
    let clauses: Vec<_> = rows.clone().map(|row| group(true, &row["when"])).collect();
    let every_test = tests_of(clauses.iter().flatten());
    let clauses: Vec<_> = clauses.iter().map(|row| row.as_ref().filter(|own| !own.cuts_across(&every_test))).collect();
    let axes = axes_for(tests_of(clauses.iter().flatten().copied()), schema.is_some(), false);
    let hit = if form["hit"] == "all" { Hit::All } else { Hit::First };
    let names_default = rows.filter_map(|row| row["tags"].as_array()).flatten().any(|tag| tag == DEFAULT_TAG);
    let mut entries = Entries { all: Vec::new(), hit, may_have_gaps: false, follows_others: false, unknown: None };
    for (number, clause) in (1..).zip(clauses) {
        match clause.and_then(|clause| clause.outcomes(&axes)) {
            Some(Outcomes { by_truth: [_, fits], fails }) => {
                entries.all.push(Entry { number, stops: [&fits[..], &fails].concat(), fits, fails });
            }
            None => {
                let why = format!(
                    "it is not checked for gaps, and row {number} not at all: proofs cover only tests of equality, \
                     order and presence, with fixed values of one kind, in groups that are not too large"
                );
                entries.unknown.get_or_insert(Finding::unchecked(Some(number), why));
            }
        }
    }
    let (Ok(mut scopes), Ok(unbound)) = (Scopes::new(&axes, schema), Scopes::new(&axes, None)) else {
        return Verdict::unchecked(ORDERS_NUMBERS_AS_TEXT);
    };
    for (comparable, axis) in scopes.comparable.iter_mut().zip(axes.values()) {
        axis.scales
            .iter()
            .filter(|scale| scale.is_ordered)
            .for_each(|scale| *comparable = comparable.and(&Set::run(scale.atoms())));
    }
    let findings = entries.check(&scopes, &unbound, None);
    let may_give_default = names_default || entries.unknown.is_some() || findings.iter().any(Finding::may_be_a_gap);
    Verdict { findings, may_give_default, fallible: fallible(&scopes) }
}

fn tests_of<'a>(clauses: impl Iterator<Item = &'a Clause>) -> Tests<'a> {
    let mut tests = Tests::new();
    for (field, condition) in clauses.flat_map(Clause::fields) {
        tests.entry(field.clone()).or_default().extend(condition.tests());
    }
    tests
}

fn group(is_all: bool, conditions: &Value) -> Option<Clause> {
    Some(Clause::Group(is_all, conditions.as_array()?.iter().map(clause).collect::<Option<_>>()?))
}

/// Reads one test of a form. It gives `None` for one that we cannot reason about.
fn clause(test: &Value) -> Option<Clause> {
    let op = test["op"].as_str()?;
    let op = op.strip_prefix("op_").unwrap_or(op);
    if matches!(op, "all" | "any") {
        return group(op == "all", &test["conditions"]);
    }
    let is_text = test["as"] == "text";
    let equal = |value: &Value| literal(value, is_text).map(Test::Equal);
    let end = |name: &str, is_within: bool| {
        let is_ordered = |own: &Literal| is_text || matches!(own, Literal::Number(_));
        literal(&test[name], is_text).filter(is_ordered).map(|own| End(own, is_within))
    };
    let date = || Some(End(Literal::Date(instant::parse(test["value"].as_str()?)?), false));
    let range = |low, high| (Condition::Is(vec![Test::Range(low, high)]), Set::default());
    let (condition, further) = match op {
        "eq" => (Condition::Is(vec![equal(&test["value"])?]), Set::default()),
        "ne" => (Condition::Not(vec![equal(&test["value"])?]), Set::default()),
        "in" => (Condition::Is(test["value"].as_array()?.iter().map(equal).collect::<Option<_>>()?), Set::default()),
        "gt" | "gte" => range(Some(end("value", op == "gte")?), None),
        "lt" | "lte" => range(None, Some(end("value", op == "lte")?)),
        "between" => range(Some(end("min", true)?), Some(end("max", true)?)),
        "after" => range(Some(date()?), None),
        "before" => range(None, Some(date()?)),
        "exists" => (Condition::Is(Vec::new()), Set::run(MISSING + 1..u32::MAX)),
        "is_empty" => (Condition::Is(vec![equal(&"".into())?]), Set::of_atoms([MISSING, NULL, EMPTY])),
        _ => return None,
    };
    Some(Clause::Field(Topic::Field(FieldPath::parse(test["field"].as_str()?)?), condition, further))
}

fn literal(value: &Value, is_text: bool) -> Option<Literal> {
    let text = match value {
        Value::Null => return Some(Literal::Null),
        Value::Bool(value) => value.to_string(),
        Value::Number(number) => Number::of_json(&number.to_string())?.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(_) | Value::Object(_) => return None,
    };
    Some(Number::plain(&text).filter(|_| !is_text).map_or(Literal::Text(text), Literal::Number))
}

impl Clause {
    fn fields(&self) -> Vec<(&Topic, &Condition)> {
        match self {
            Self::Group(_, clauses) => clauses.iter().flat_map(Self::fields).collect(),
            Self::Field(field, condition, _) => vec![(field, condition)],
        }
    }

    /// Whether it orders a field in a way that cuts across another test's atoms. To the palette, 20300101 is both a
    /// number and a date, and so is `now`.
    fn cuts_across(&self, others: &Tests) -> bool {
        let may_be_a_date = |literal: &Literal| match literal {
            Literal::Text(text) => text == "now" || Number::plain(text).is_some(),
            literal => matches!(literal, Literal::Number(_)),
        };
        self.fields().into_iter().any(|(field, condition)| {
            let mut others = others[field].iter();
            match condition.tests().first() {
                Some(test) if test.orders_text() => others.any(|other| other.is_by_value()),
                Some(test) if test.literals().any(|own| matches!(own, Literal::Date(_))) => {
                    others.any(|other| other.literals().any(may_be_a_date))
                }
                _ => false,
            }
        })
    }

    /// Conditions are tried in order, and the first that settles a group spares the rest.
    fn outcomes(&self, axes: &Axes) -> Option<Outcomes> {
        match self {
            Self::Field(field, condition, further) => {
                let (place, _, axis) = axes.get_full(field)?;
                let judged = Judge::lenient(axis).judge(condition);
                let holds = judged.holds.or(&further.and(&axis.all()));
                let regions = |set: Set| Vec::from_iter((!set.is_empty()).then(|| Region::of([(place, set)])));
                let by_truth = [axis.all().minus(&holds).minus(&judged.fails), holds].map(regions);
                Some(Outcomes { by_truth, fails: regions(judged.fails) })
            }
            Self::Group(is_all, clauses) => {
                let (goes_on, settles) = (usize::from(*is_all), usize::from(!is_all));
                let mut all = Outcomes { by_truth: Default::default(), fails: Vec::new() };
                all.by_truth[goes_on].push(Region::default());
                for clause in clauses {
                    let own = clause.outcomes(axes)?;
                    let reached = std::mem::take(&mut all.by_truth[goes_on]);
                    let there = |regions: &[Region]| -> Vec<_> {
                        reached.iter().flat_map(|left| regions.iter().filter_map(|right| left.and(right))).collect()
                    };
                    all.fails.extend(there(&own.fails));
                    all.by_truth[settles].extend(there(&own.by_truth[settles]));
                    all.by_truth[goes_on] = there(&own.by_truth[goes_on]);
                    if all.by_truth.iter().chain([&all.fails]).any(|regions| regions.len() > MOST_REGIONS) {
                        return None;
                    }
                }
                Some(all)
            }
        }
    }
}
