//! Small random tables, and what the guide says that they mean. It shares no code with the product.

use std::sync::LazyLock;

use fastrand::Rng;
use pointsman_rules::Source;
use serde_json::{Value, json};

use super::quoted;

/// It stands for a field whose parent is a list. That is neither missing nor one value.
static WITHIN_A_LIST: LazyLock<Value> = LazyLock::new(|| json!("within a list"));
const DAYS: [&str; 2] = ["2030-01-01", "2030-01-02"];

/// What a column tests.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Numbers,
    Words,
    Dates,
    OrderedText,
}

#[derive(Clone, Debug)]
enum Test {
    Missing,
    Null,
    Text(&'static str),
    /// Equal to it, if both ends are there and are the same.
    Range {
        kind: Kind,
        low: Option<(usize, bool)>,
        high: Option<(usize, bool)>,
        is_equality: bool,
    },
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cell {
    is_negated: bool,
    tests: Vec<Test>,
}

#[derive(Clone, Debug)]
pub(super) struct Sheet {
    pub(super) columns: Vec<(&'static str, Kind)>,
    pub(super) rows: Vec<(Vec<Cell>, u32)>,
    pub(super) is_all: bool,
    /// Whether it means what a table of format 1 does.
    pub(super) is_lenient: bool,
}

impl Kind {
    pub(super) fn any(random: &mut Rng) -> Self {
        [Self::Numbers, Self::Numbers, Self::Words, Self::Dates, Self::OrderedText][random.usize(..5)]
    }

    fn point(self, nth: usize) -> String {
        match self {
            Self::Numbers | Self::Words => (nth + 1).to_string(),
            Self::Dates => DAYS[nth].to_owned(),
            Self::OrderedText => ["\"2\"", "\"b\""][nth].to_owned(),
        }
    }

    /// Where a value lies: the points are at 0 and 1.
    fn position(self, value: &Value) -> Option<f64> {
        let text = value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))?;
        let among = |[first, second]: [&str; 2], text: &str| {
            (f64::from(text.cmp(first) as i8) + f64::from(text.cmp(second) as i8) + 1.0) / 2.0
        };
        match self {
            Self::Numbers | Self::Words => text.parse::<f64>().ok().map(|number| number - 1.0),
            Self::Dates => text.starts_with("20").then(|| among(DAYS, text.trim_end_matches("T00:00:00Z"))),
            Self::OrderedText => Some(among(["2", "b"], &text)),
        }
    }

    /// At least one value of each sort that cells of this kind, or the schemas of the tests, tell apart.
    pub(super) fn values(self) -> Vec<Value> {
        let own = match self {
            Self::Numbers | Self::Words => {
                json!([0, 0.5, 1, 1.5, 2, 2.5, 3, "0", "1", "1.0", "1.00", "1.5", "2", "2.0", "3", "a", "b"])
            }
            Self::Dates => json!([
                "2029-12-31",
                "2030-01-01",
                "2030-01-01T00:00:00Z",
                "2030-01-01T12:00:00Z",
                "2030-01-02",
                "2030-01-03",
                "a",
                "b",
                1,
                1.5
            ]),
            Self::OrderedText => json!([1, 2, 3, "1", "2", "3", "a", "a0", "b", "c", "true", "u"]),
        };
        let common = [
            json!(null),
            json!(true),
            json!(false),
            json!(""),
            json!("z"),
            json!("true"),
            json!("missing"),
            json!("2031-01-01"),
            json!({}),
            json!([1]),
        ];
        own.as_array().unwrap().iter().cloned().chain(common).collect()
    }
}

impl Test {
    fn any(kind: Kind, random: &mut Rng) -> Self {
        let nth = random.usize(..2);
        let range = |low, high, is_equality| Self::Range { kind, low, high, is_equality };
        let texts: &[_] = match kind {
            Kind::Numbers | Kind::Words => &["a", "b", "true", "1", "1.0"],
            Kind::Dates => &["a", "2030-01-01"],
            Kind::OrderedText => &["a", "b", "true"],
        };
        match (kind, random.u8(..10)) {
            (_, 0) if nth == 0 => Self::Missing,
            (_, 0) => Self::Null,
            (Kind::Words, 1..7) | (_, 1) => Self::Text(texts[random.usize(..texts.len())]),
            (Kind::OrderedText, 2) => Self::Text("2"),
            (Kind::Words, _) | (_, 2) => range(Some((nth, true)), Some((nth, true)), true),
            (_, 3 | 4) => range(Some((0, random.bool())), Some((1, random.bool())), false),
            (_, 5..8) => range(Some((nth, random.bool())), None, false),
            _ => range(None, Some((nth, random.bool())), false),
        }
    }

    fn text(&self) -> String {
        match *self {
            Self::Missing => "missing".to_owned(),
            Self::Null => "null".to_owned(),
            Self::Text(text) => format!("\"{text}\""),
            Self::Range { kind, low, high, is_equality } => match (low, high) {
                (Some((at, _)), _) if is_equality => kind.point(at),
                (Some((low, has_low)), Some((high, has_high))) => {
                    let [opening, closing] = [if has_low { '[' } else { '(' }, if has_high { ']' } else { ')' }];
                    format!("{opening}{}..{}{closing}", kind.point(low), kind.point(high))
                }
                (Some((at, is_within)), _) => format!("{} {}", if is_within { ">=" } else { ">" }, kind.point(at)),
                (_, end) => format!("{} {}", if end.unwrap().1 { "<=" } else { "<" }, kind.point(end.unwrap().0)),
            },
        }
    }

    /// `None` if it cannot say.
    fn holds(&self, value: Option<&Value>, field: &Field) -> Option<bool> {
        match *self {
            Self::Missing => Some(value.is_none_or(|own| own == "missing" && !field.orders_text())),
            Self::Null => Some(value == Some(&Value::Null)),
            Self::Text(text) => Some(value.is_some_and(|value| value == text || value.to_string().as_str() == text)),
            Self::Range { kind, low, high, is_equality } => {
                let Some(at) = value.and_then(|value| kind.position(value)) else {
                    return is_equality.then_some(false);
                };
                let passes = |end: Option<(usize, bool)>, inwards: f64| {
                    end.is_none_or(|(nth, is_within)| {
                        (at - nth as f64) * inwards > 0.0 || is_within && at == nth as f64
                    })
                };
                Some(passes(low, 1.0) && passes(high, -1.0))
            }
        }
    }
}

/// All the tests of one field, which show what its author expects of it.
struct Field<'a>(Vec<&'a Test>);

impl Field<'_> {
    fn has(&self, is_such: impl Fn(Kind) -> bool) -> bool {
        self.0.iter().any(|test| matches!(test, Test::Range { kind, .. } if is_such(*kind)))
    }

    fn has_text(&self, is_such: impl Fn(&str) -> bool) -> bool {
        self.0.iter().any(|test| matches!(test, Test::Text(text) if is_such(text)))
    }

    fn orders_text(&self) -> bool {
        self.has(|kind| matches!(kind, Kind::OrderedText))
    }

    /// Which of numbers, dates, texts and booleans it names.
    fn kinds(&self) -> [bool; 4] {
        let numbers = self.has(|kind| matches!(kind, Kind::Numbers | Kind::Words));
        let texts = self.orders_text() || self.has_text(|_| true);
        [numbers, self.has(|kind| matches!(kind, Kind::Dates)), texts, self.has_text(|text| text == "true")]
    }

    fn is_on_a_scale(&self, value: &Value) -> bool {
        self.has(|kind| kind.position(value).is_some())
    }

    fn names(&self, value: Option<&Value>) -> bool {
        !value.is_some_and(|value| self.is_on_a_scale(value))
            && self.0.iter().any(|test| test.holds(value, self) == Some(true))
    }

    fn expects(&self, value: Option<&Value>) -> bool {
        let [.., texts, booleans] = self.kinds();
        match value {
            None | Some(Value::Null) => self.names(value),
            _ if self.kinds() == [false; 4] => true,
            Some(value) if self.is_on_a_scale(value) => true,
            Some(Value::Number(_)) => self.has_text(|text| text.parse::<f64>().is_ok()),
            Some(text) if text == "missing" && self.names(value) => true,
            Some(Value::String(text)) if text.starts_with("20") => self.has_text(|own| own.starts_with("20")),
            Some(Value::String(_)) => texts,
            Some(value) => value.is_boolean() && booleans,
        }
    }
}

impl Cell {
    pub(super) fn any(kind: Kind, random: &mut Rng) -> Self {
        let mut tests: Vec<_> = (0..[0, 0, 1, 1, 1, 2][random.usize(..6)]).map(|_| Test::any(kind, random)).collect();
        // Two limits that leave nothing out are refused.
        if tests.iter().any(|own| matches!(own, Test::Range { low: Some((0, _)), high: None, .. })) {
            tests.retain(|own| !matches!(own, Test::Range { low: None, high: Some((1, _)), .. }));
        }
        Self { is_negated: tests.is_empty() || random.u8(..5) == 0, tests }
    }

    pub(super) fn is_narrow(&self) -> bool {
        !self.is_negated
    }

    fn text(&self) -> String {
        let list = Vec::from_iter(self.tests.iter().map(Test::text)).join(", ");
        match (self.is_negated, list.is_empty()) {
            (_, true) => "-".to_owned(),
            (true, _) => format!("not({list})"),
            _ => list,
        }
    }

    fn holds(&self, value: Option<&Value>, field: &Field, is_lenient: bool) -> Option<bool> {
        if !is_lenient && !self.tests.is_empty() {
            if field.orders_text() && value.is_some_and(Value::is_number) || value == Some(&*WITHIN_A_LIST) {
                return None;
            }
            let is_expected = field.expects(value) && !(value.is_none_or(Value::is_null) && field.names(value));
            return match self.holds(value, field, true) {
                Some(fits) if fits != self.is_negated || is_expected => Some(fits),
                _ => field.names(value).then_some(false),
            };
        }
        let each: Vec<_> = self.tests.iter().map(|test| test.holds(value, field)).collect();
        let is_listed = if each.contains(&Some(true)) { Some(true) } else { (!each.contains(&None)).then_some(false) };
        is_listed.map(|is_listed| is_listed != self.is_negated)
    }
}

impl Sheet {
    pub(super) fn any(columns: Vec<(&'static str, Kind)>, random: &mut Rng) -> Self {
        let mut sheet =
            Self { columns, rows: Vec::new(), is_all: random.u8(..4) == 0, is_lenient: random.u8(..4) == 0 };
        sheet.rows = (0..random.usize(1..7)).map(|_| sheet.any_row(random)).collect();
        sheet
    }

    pub(super) fn any_row(&self, random: &mut Rng) -> (Vec<Cell>, u32) {
        (self.columns.iter().map(|(_, kind)| Cell::any(*kind, random)).collect(), random.u32(..3))
    }

    /// Its first row is row 3.
    pub(super) fn text(&self) -> String {
        let headings = Vec::from_iter(self.columns.iter().map(|(field, _)| *field)).join(",");
        let line = |(cells, answer): &(Vec<Cell>, u32)| {
            format!(
                "{},t{},{answer}\n",
                Vec::from_iter(cells.iter().map(|cell| quoted(&cell.text()))).join(","),
                answer / 2
            )
        };
        let hit = if self.is_all { "all" } else { "first" };
        format!("hit: {hit}\n{headings},then tags,then fee\n{}", String::from_iter(self.rows.iter().map(line)))
    }

    pub(super) fn source(&self) -> Source {
        let source = super::source(&self.text()).unwrap();
        let mut stored: Value = source.parts()[0].source.parse().unwrap();
        stored["is_lenient"] = self.is_lenient.into();
        source.with_table(stored.to_string(), &[])
    }

    fn field(&self, name: &str) -> Field<'_> {
        let cells = self.rows.iter().flat_map(|(cells, _)| cells.iter().zip(&self.columns));
        Field(cells.filter(|(_, (field, _))| *field == name).flat_map(|(cell, _)| &cell.tests).collect())
    }

    /// The kinds of value that it names for each field, and whether it has numbers in quotes there.
    pub(super) fn kinds(&self) -> Vec<([bool; 4], bool, bool)> {
        let kinds = |own: Field| (own.kinds(), own.orders_text(), own.has_text(|text| text.parse::<f64>().is_ok()));
        self.columns.iter().map(|(name, _)| kinds(self.field(name))).collect()
    }

    /// For each row, whether it fits, or `None` if that hangs on a value that cannot be compared.
    pub(super) fn fits(&self, scope: &Value) -> Vec<Option<bool>> {
        let row = |(cells, _): &(Vec<Cell>, u32)| {
            let value = |field: &str| match field {
                "o.x" if scope["o"].is_array() && !self.is_lenient => Some(&*WITHIN_A_LIST),
                _ => scope.pointer(&format!("/{}", field.replace(['.', '['], "/").replace(']', ""))),
            };
            let each: Vec<_> = cells
                .iter()
                .zip(&self.columns)
                .map(|(cell, (field, _))| cell.holds(value(field), &self.field(field), self.is_lenient))
                .collect();
            if each.contains(&Some(false)) { Some(false) } else { (!each.contains(&None)).then_some(true) }
        };
        self.rows.iter().map(row).collect()
    }

    /// The numbers of the rows that decide, or `None` for an error.
    pub(super) fn decide(&self, scope: &Value) -> Option<Vec<u32>> {
        let not_ruled_out = (3..).zip(self.fits(scope)).filter(|(_, fits)| *fits != Some(false));
        not_ruled_out.take(if self.is_all { usize::MAX } else { 1 }).map(|(row, fits)| fits.map(|_| row)).collect()
    }
}
