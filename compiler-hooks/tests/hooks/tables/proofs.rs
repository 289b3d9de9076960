//! What is proved for all scopes, held against trying every sort of scope.

use std::collections::BTreeSet;

use fastrand::Rng;
use pointsman_contract::shape::Shape;
use pointsman_hooks::Palette;
use pointsman_rules::schema::{shape_for, steps_to};
use pointsman_rules::table::in_source as table_of;
use pointsman_rules::{Call, Language, Sandbox, Schema, Source};
use pointsman_tables::{Code, FieldPath, Verdict, check_form};
use serde_json::{Value, json};

use super::generated::{Cell, Kind, Sheet};
use super::{load, source, value};

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("TABLE_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// Some columns, a schema or none, and a scope of every sort that it allows.
struct World {
    columns: Vec<(&'static str, Kind)>,
    shape: Option<Shape>,
    scopes: Vec<Value>,
}

/// Each value, and its absence.
fn objects(first: (&str, Vec<Value>), second: (&str, Vec<Value>)) -> Vec<Value> {
    let members = |(name, values): (&str, Vec<Value>)| -> Vec<_> {
        values.into_iter().map(|value| Some((name.to_owned(), value))).chain([None]).collect()
    };
    let second = members(second);
    let pairs =
        members(first).into_iter().flat_map(|left| second.iter().map(move |right| [left.clone(), right.clone()]));
    pairs.map(|pair| pair.into_iter().flatten().collect()).collect()
}

fn schema_of(kind: Kind, random: &mut Rng) -> Value {
    match (kind, random.u8(..7)) {
        (_, 0) => json!({}),
        (_, 1) => json!({"type": ["string", "null"]}),
        (_, 2) => json!({"enum": ["a", "z", 1, true]}),
        (_, 3) => json!({"type": "boolean"}),
        (Kind::Dates | Kind::OrderedText, _) => json!({"type": "string"}),
        (_, 4) => json!({"type": "integer", "minimum": 1}),
        (_, 5) => json!({"type": "number", "exclusiveMinimum": 0, "maximum": 2}),
        _ => json!({"type": ["number", "string"], "exclusiveMaximum": 2}),
    }
}

impl World {
    fn any(random: &mut Rng) -> Self {
        let [one, other] = [Kind::any(random), Kind::any(random)];
        let [first, second] = [one, other].map(|kind| schema_of(kind, random));
        let mut required =
            |names: &[&'static str]| Vec::from_iter(names.iter().filter(|_| random.u8(..4) > 0).copied());
        let pair =
            json!({"type": "object", "properties": {"x": first, "y": second}, "required": required(&["x", "y"])});
        let pairs = objects(("x", one.values()), ("y", other.values()));
        let within =
            |schema: Value, required| json!({"type": "object", "properties": {"o": schema}, "required": required});
        let under = |values: Vec<Value>| objects(("o", values), ("unused", Vec::new()));
        let outer = required(&["o"]);
        let (columns, schema, scopes) = match random.u8(..6) {
            0 => (vec![("o.x", one), ("o.y", other)], within(pair, outer), under(pairs)),
            1 => {
                let inner = objects(("x", one.values()), ("y", vec![json!(0)]));
                let parent = json!({"properties": {"x": first, "y": {}}, "required": pair["required"]});
                (
                    vec![("o.x", one), ("o", Kind::Words)],
                    within(parent, outer),
                    under([inner, Kind::Words.values()].concat()),
                )
            }
            2 => {
                let both = objects(("0", one.values()), ("1", one.values()));
                let as_list = |own: &Value| {
                    (0..own.as_object().unwrap().len()).map(|at| own.get(at.to_string()).cloned()).collect()
                };
                let lists: Vec<_> = both.iter().filter_map(as_list).collect();
                let schema = within(json!({"type": "array", "items": first}), outer);
                (vec![("o[0]", one), ("o[1]", one)], schema, under([lists, both].concat()))
            }
            3 => (vec![("x", one), ("y", other), ("x", one)], pair, pairs),
            _ => (vec![("x", one), ("y", other)], pair, pairs),
        };
        let path = |field: &str| FieldPath(field.replace(']', "").split(['.', '[']).map(str::to_owned).collect());
        let fields: Vec<_> = columns.iter().map(|(field, _)| path(field)).collect();
        let shape = random
            .bool()
            .then(|| shape_for(&Schema::new("schema", schema).unwrap(), &[], fields.iter().map(steps_to)).unwrap());
        let mut world = Self { columns, shape, scopes: Vec::new() };
        world.scopes = scopes.into_iter().filter(|scope| world.allows(scope)).collect();
        world
    }

    fn allows(&self, scope: &Value) -> bool {
        self.shape.as_ref().is_none_or(|shape| shape.check(&scope.to_string()).is_ok())
    }
}

fn rows_with(verdict: &Verdict, code: Code) -> BTreeSet<u32> {
    verdict.findings.iter().filter(|found| found.code == code).filter_map(|found| found.row).collect()
}

/// `decide` gives the rows for a scope, and `fits` whether a row on its own would fit it.
fn compare(
    verdict: &Verdict,
    world: &World,
    (rows, is_all): (BTreeSet<u32>, bool),
    decide: impl Fn(&Value) -> Option<Vec<u32>>,
    fits: impl Fn(u32, &Value) -> bool,
    case: &str,
) {
    let decided: Vec<_> = world.scopes.iter().filter_map(|scope| Some((scope, decide(scope)?))).collect();
    let has_gap = decided.iter().any(|(_, rows)| rows.is_empty());
    let firing: BTreeSet<_> = decided.iter().flat_map(|(_, rows)| rows.clone()).collect();
    let is_taken =
        |row: &u32| decided.iter().any(|(scope, rows)| rows.first().is_some_and(|own| own < row) && fits(*row, scope));
    let overlapping = firing.iter().copied().filter(|row| !is_all && is_taken(row)).collect();
    let case = format!("{case}\n{}\n{verdict:#?}", json!(world.shape));
    assert_eq!(verdict.findings.iter().any(|found| found.code == Code::Gap), has_gap, "{case}");
    assert_eq!(rows_with(verdict, Code::NeverFires), &rows - &firing, "{case}");
    assert_eq!(rows_with(verdict, Code::Overlap), overlapping, "{case}");
    for found in &verdict.findings {
        let Some(example) = &found.example else {
            assert!(found.message.ends_with("rule each other out"), "{case}");
            continue;
        };
        assert_eq!(world.allows(example), !found.message.contains("the schema allows no"), "{example} in {case}");
        let answer = decide(example);
        let is_confirmed = match found.row {
            None => answer == Some(Vec::new()),
            Some(row) if found.code == Code::Overlap => {
                fits(row, example) && found.message.contains(&format!("overlaps row {},", answer.unwrap()[0]))
            }
            Some(row) => fits(row, example) && !(world.allows(example) && answer.is_some_and(|own| own.contains(&row))),
        };
        assert!(is_confirmed, "{example} in {case}");
    }
}

#[test]
fn a_check_finds_just_what_trying_every_scope_does() {
    let mut codes = BTreeSet::new();
    for seed in seeds(250) {
        let random = &mut Rng::with_seed(seed);
        let world = World::any(random);
        let sheet = Sheet::any(world.columns.clone(), random);
        let case = format!("seed {seed}\n{}", sheet.text());
        let source = sheet.source();
        let rule = load(&source);
        let decide = |scope: &Value| rule.rows_for(&scope.to_string(), "{}");
        world.scopes.iter().for_each(|scope| assert_eq!(decide(scope), sheet.decide(scope), "{scope} in {case}"));

        let alone = |row: u32| {
            // The other rows stay, as they say what the columns expect.
            let mut first = Sheet { is_all: false, ..sheet.clone() };
            first.rows.swap(0, row as usize - 3);
            load(&first.source())
        };
        // The model knows only the values that are tried, and an example may be any other.
        let fits = |row: u32, scope: &Value| match world.scopes.contains(scope) {
            true => sheet.fits(scope)[row as usize - 3] == Some(true),
            false => alone(row).rows_for(&scope.to_string(), "{}").is_some_and(|rows| rows == [3]),
        };
        let verdict = table_of(&source).unwrap().check(world.shape.as_ref());
        compare(&verdict, &world, ((3..).take(sheet.rows.len()).collect(), sheet.is_all), decide, fits, &case);
        codes.extend(
            verdict.findings.iter().map(|found| found.code.name()).chain(verdict.findings.is_empty().then_some("none")),
        );
    }
    assert_eq!(codes, ["none", "row-never-fires", "rows-overlap", "table-gap"].into());
}

fn any_condition(world: &World, depth: u8, random: &mut Rng) -> Value {
    let (field, kind) = world.columns[random.usize(..world.columns.len())];
    let pick = |random: &mut Rng, all: Value| all[random.usize(..all.as_array().unwrap().len())].clone();
    let equal = |random: &mut Rng| match kind {
        Kind::Numbers | Kind::Words => pick(random, json!([1, "2", "a", true, null])),
        Kind::Dates => pick(random, json!(["2030-01-01", "a"])),
        Kind::OrderedText => pick(random, json!(["a", "b", true])),
    };
    let order = pick(random, json!(["gt", "op_gte", "lt", "lte"]));
    let mut condition = match (kind, random.u8(..10)) {
        (_, 0) if depth < 2 => {
            let conditions = [(); 2].map(|()| any_condition(world, depth + 1, random));
            json!({"op": pick(random, json!(["all", "any"])), "conditions": conditions})
        }
        (_, 0 | 1) => json!({"op": pick(random, json!(["exists", "is_empty"]))}),
        (_, 2) => json!({"op": "in", "value": [equal(random), equal(random)]}),
        (Kind::Numbers | Kind::Words, 3) => json!({"op": "eq", "as": "text", "value": pick(random, json!([1, "1.0"]))}),
        (Kind::Words, _) | (_, 3 | 4) => json!({"op": pick(random, json!(["eq", "ne"])), "value": equal(random)}),
        (Kind::Numbers, 5) => json!({"op": "between", "min": 1, "max": "2"}),
        (Kind::Numbers, _) => json!({"op": order, "value": random.u8(1..3)}),
        (Kind::Dates, _) => {
            json!({"op": pick(random, json!(["before", "after"])), "value": format!("2030-01-0{}", random.u8(1..3))})
        }
        (Kind::OrderedText, _) => json!({"op": order, "as": "text", "value": pick(random, json!([2, "b"]))}),
    };
    condition["field"] = field.into();
    condition
}

#[test]
fn so_does_that_of_the_palettes_table() {
    let palette = Palette::built_in().unwrap();
    let (rule, _) = palette.entry("decision_table").unwrap().load(&Sandbox::new().unwrap()).unwrap();
    for seed in seeds(40) {
        let random = &mut Rng::with_seed(seed);
        let world = World::any(random);
        let row = |random: &mut Rng| json!({"when": Value::from_iter((0..random.u8(..3)).map(|_| any_condition(&world, 0, random))), "tags": ["t"]});
        let rows: Vec<_> = (0..random.u8(1..5)).map(|_| row(random)).collect();
        let is_all = random.u8(..4) == 0;
        let form = json!({"rows": rows, "hit": if is_all { "all" } else { "first" }});
        let decide = |scope: &Value| rule.rows_for(&scope.to_string(), &form.to_string());
        let fits = |row: u32, scope: &Value| {
            let alone = json!({"rows": [rows[row as usize - 1]]}).to_string();
            rule.tags(&Call::new(&scope.to_string()).data(&alone)).outcome.is_ok_and(|tags| tags == ["t"])
        };
        let verdict = check_form(&form, world.shape.as_ref());
        compare(
            &verdict,
            &world,
            ((1..).take(rows.len()).collect(), is_all),
            decide,
            fits,
            &format!("seed {seed}\n{form}"),
        );
    }
}

fn edited(old: &Sheet, random: &mut Rng) -> Sheet {
    let mut new = old.clone();
    for _ in 0..random.u8(1..3) {
        let [at, other] = [(); 2].map(|()| random.usize(..new.rows.len()));
        let fresh = old.any_row(random);
        match random.u8(..7) {
            0 => new.rows.insert(at, fresh),
            1 if new.rows.len() > 1 => _ = new.rows.remove(at),
            2 => new.rows.swap(at, other),
            3 => new.rows[at].1 = fresh.1,
            4 => new.is_all = !new.is_all,
            _ => new.rows[at].0[0] = fresh.0[0].clone(),
        }
    }
    new
}

#[test]
fn a_diff_lists_just_the_changes_that_trying_every_scope_finds() {
    compare_diffs(250, |world, random| {
        let old = Sheet::any(world.columns.clone(), random);
        [edited(&old, random), old]
    });
}

/// Long tables are searched in another way, where one of the two has settled on its answer.
#[test]
fn so_does_a_diff_of_long_tables() {
    compare_diffs(60, |world, random| {
        let mut old = Sheet { is_all: false, rows: Vec::new(), ..Sheet::any(world.columns.clone(), random) };
        let rows = std::iter::repeat_with(|| old.any_row(random));
        old.rows = rows.filter(|(cells, _)| cells.iter().all(Cell::is_narrow)).take(60).collect();
        let mut new = edited(&edited(&old, random), random);
        new.rows.insert(random.usize(..4), old.any_row(random));
        new.is_all = false;
        if random.bool() { [old, new] } else { [new, old] }
    });
}

fn compare_diffs(usual_seeds: u64, pair: impl Fn(&World, &mut Rng) -> [Sheet; 2]) {
    let mut counts = BTreeSet::new();
    for seed in seeds(usual_seeds) {
        let random = &mut Rng::with_seed(seed);
        let world = World::any(random);
        let sheets = pair(&world, random);
        let sources = sheets.each_ref().map(Sheet::source);
        let [first, second] = sources.each_ref().map(|source| table_of(source).unwrap());
        let difference = first.diff(&second, world.shape.as_ref());
        let case =
            format!("seed {seed}\n{}{}{}\n{difference:#?}", sheets[0].text(), sheets[1].text(), json!(world.shape));

        let changes = |rows: &[Option<Vec<u32>>; 2]| {
            let fees = |side: usize| {
                Some(Vec::from_iter(rows[side].as_ref()?.iter().map(|row| sheets[side].rows[*row as usize - 3].1)))
            };
            fees(0) != fees(1)
        };
        // The proofs consider no list where a heading expects an object.
        let considered = world.scopes.iter().filter(|scope| world.columns[0].0 != "o.x" || !scope["o"].is_array());
        let rules = sources.each_ref().map(load);
        let tried = considered.map(|scope| rules.each_ref().map(|rule| rule.rows_for(&scope.to_string(), "{}")));
        let listed = difference.changes.iter().map(|change| change.answers.clone().map(|own| Some(own?.rows)));
        let tried = Vec::from_iter(BTreeSet::from_iter(tried.filter(changes)));
        assert!(difference.is_complete);
        let listed = Vec::from_iter(listed);
        // Where only one of the two expects numbers or booleans, a text that spells one is not listed apart from it.
        match sheets[0].kinds() == sheets[1].kinds() {
            true => assert_eq!(listed, tried, "{case}"),
            false => {
                assert!(listed.iter().all(|own| tried.contains(own)) && listed.is_empty() == tried.is_empty(), "{case}")
            }
        }
        for change in &difference.changes {
            let given = rules.each_ref().map(|rule| value(rule, &change.example.as_ref().unwrap().to_string()).ok());
            assert_eq!(given, change.answers.clone().map(|own| own?.value.parse().ok()), "{case}");
            assert!(world.allows(change.example.as_ref().unwrap()), "{case}");
        }
        counts.insert(difference.changes.len().min(3));
    }
    assert_eq!(counts, [0, 1, 2, 3].into());
}

/// A book in which the first column of the second sheet tests the fee that the first sheet gives.
fn chained(sheets: &[Sheet; 2]) -> Source {
    let [mut book, mut later] =
        sheets.each_ref().map(|own| source(&own.text()).unwrap().parts()[0].source.parse::<Value>().unwrap());
    later["tables"][0]["columns"][0]["subject"] = json!({"output": {"table": 0, "output": 0}});
    later["tables"][0]["sheet"] = 1.into();
    book["tables"] = json!([book["tables"][0], later["tables"][0]]);
    book["sheets"] = json!(["Zone", "Fee"]);
    Source::new(Language::Table, "rates.xlsx", &book.to_string())
}

#[test]
fn so_do_both_through_two_sheets() {
    let (mut codes, mut counts) = (BTreeSet::new(), BTreeSet::new());
    for seed in seeds(60) {
        let random = &mut Rng::with_seed(seed);
        let [one, other] = [Kind::any(random), Kind::any(random)];
        let scopes = objects(("x", one.values()), ("y", other.values()));
        let old =
            [vec![("x", one)], vec![("fee", Kind::Numbers), ("y", other)]].map(|columns| Sheet::any(columns, random));
        let mut books = [old.clone(), old];
        let at = random.usize(..2);
        books[1][at] = edited(&books[0][at], random);
        books.iter_mut().for_each(|book| book[0].is_all = false);
        let case = format!("seed {seed}\n{}", String::from_iter(books.iter().flatten().map(Sheet::text)));
        let sources = books.each_ref().map(chained);
        let (rules, [first, second]) =
            (sources.each_ref().map(load), sources.each_ref().map(|own| table_of(own).unwrap()));
        let decide = |scope: &Value| rules.each_ref().map(|rule| rule.rows_for(&scope.to_string(), "{}"));
        let decided = BTreeSet::from_iter(scopes.iter().map(decide));

        let mut verdict = first.check(None);
        verdict.findings.retain(|found| found.sheet.as_deref() == Some("Fee"));
        let firing = BTreeSet::from_iter(decided.iter().flat_map(|[own, _]| own.iter().flatten().copied()));
        assert_eq!(
            rows_with(&verdict, Code::NeverFires),
            &(3..).take(books[0][1].rows.len()).collect() - &firing,
            "{case}"
        );
        let gaps = Vec::from_iter(verdict.findings.iter().filter(|found| found.code == Code::Gap));
        assert_eq!(gaps.is_empty(), decided.iter().all(|[own, _]| *own != Some(Vec::new())), "{case}");
        assert!(gaps.iter().all(|gap| decide(gap.example.as_ref().unwrap())[0] == Some(Vec::new())), "{case}");
        codes.extend(verdict.findings.iter().map(|found| found.code.name()));

        if books[0][at].kinds() == books[1][at].kinds() {
            let fees = |side: usize, rows: &Option<Vec<u32>>| {
                Some(Vec::from_iter(rows.as_ref()?.iter().map(|row| books[side][1].rows[*row as usize - 3].1)))
            };
            let tried = decided.into_iter().filter(|[old, new]| fees(0, old) != fees(1, new));
            let changes = first.diff(&second, None).changes;
            let listed = changes.iter().map(|change| change.answers.clone().map(|own| Some(own?.rows)));
            assert!(
                listed.clone().zip(&changes).all(|(rows, own)| decide(own.example.as_ref().unwrap()) == rows),
                "{case}"
            );
            assert_eq!(Vec::from_iter(listed), Vec::from_iter(tried), "{case}");
            counts.insert(changes.len().min(2));
        }
    }
    assert_eq!((codes.len(), counts.len()), (3, 3));
}

fn messages(text: &str) -> Vec<String> {
    table_of(&source(text).unwrap()).unwrap().check(None).findings.into_iter().map(|found| found.message).collect()
}

#[test]
fn each_gap_is_named_as_a_whole() {
    for (cells, gaps) in [
        ("< 2.5|> 2.5", &["exactly 2.5"][..]),
        ("[0..1]|[2..3)", &["above 1 but below 2", "at least 3", "below 0"]),
        ("<= 2030-01-31|>= 2030-02-01", &["after 2030-01-31 but before 2030-02-01"]),
        ("< \"b\"|> \"c\"", &["from \"b\" but up to \"c\""]),
        ("DE|FR", &["anything but \"DE\" or \"FR\""]),
        ("not(DE, FR)|DE", &["\"FR\""]),
        ("true|false", &[]),
        ("true", &["false"]),
        ("< 0.1|>= 0.10", &[]),
        ("<= 9007199254740992|>= 9007199254740993", &["above 9007199254740992 but below 9007199254740993"]),
    ] {
        let text =
            format!("x,then tags\n{}", String::from_iter(cells.split('|').map(|cell| super::quoted(cell) + ",t\n")));
        assert_eq!(messages(&text), Vec::from_iter(gaps.iter().map(|gap| format!("no row fits when `x` is {gap}"))));
    }
}

#[test]
fn a_gap_names_no_field_that_it_does_not_depend_on() {
    let found = messages("kind,x,then tags\nmeal,-,a\n-,< 5,b\n-,> 5,c");
    assert_eq!(found[0], "no row fits when `kind` is anything but \"meal\" and `x` is exactly 5");
    let found = messages("kind,x,y,then tags\nmeal,-,1,a\nnot(meal),-,1,a\n-,< 5,-,b\n-,> 5,-,c");
    assert_eq!(found[0], "no row fits when `x` is exactly 5 and `y` is anything but 1");
}

#[test]
fn a_last_row_cannot_catch_what_an_earlier_one_fails_on() {
    let found = messages("weight,then tags\n< 5,light\n>= 5,heavy\n-,unknown\n");
    assert!(matches!(&found[..], [only] if only.starts_with("row 4 can never fire: rows 2 and 3 would take or fail")));
}

#[test]
fn gaps_past_the_hundredth_are_said_to_be_left_out() {
    let rows = (0..150).map(|low| format!("({low}..{}),t\n", low + 1));
    let found = messages(&format!("x,then tags\n{}", String::from_iter(rows)));
    assert_eq!((found.len(), found[100].as_str()), (101, "it has more gaps than these 100"));
}

/// Two of 13 pigeons share one of 12 holes, which no splitting shows quickly.
#[test]
fn a_table_that_is_too_hard_is_never_called_clean() {
    let line = |cell: &dyn Fn(usize) -> String| String::from_iter((0..13).map(|pigeon| cell(pigeon) + ",")) + "t\n";
    let mut text = line(&|pigeon| format!("p{pigeon}")).replace("t\n", "then tags\n");
    for (first, second) in (0..13).flat_map(|first| (0..first).map(move |second| (first, second))) {
        for hole in 0..12 {
            text +=
                &line(&|pigeon| if pigeon == first || pigeon == second { format!("h{hole}") } else { "-".to_owned() });
        }
    }
    let holes = Vec::from_iter((0..12).map(|hole| format!("h{hole}"))).join(", ");
    (0..13).for_each(|stray| {
        text += &line(&|pigeon| if pigeon == stray { format!("\"not({holes})\"") } else { "-".to_owned() })
    });
    let table = table_of(&source(&text).unwrap()).unwrap();
    let verdict = table.check(None);
    assert!(verdict.may_give_default);
    assert_eq!(verdict.findings[0].message, "it is too hard to prove that some row fits every scope");
    assert!(verdict.findings.iter().all(|found| found.code != Code::Gap));
    let with_a_last_row = table_of(&source(&(text + &line(&|_| "-".to_owned()))).unwrap()).unwrap();
    assert!(!table.diff(&with_a_last_row, None).is_complete);
}
