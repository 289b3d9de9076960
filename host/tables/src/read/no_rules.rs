//! The rows of a sheet that are no rules: a hit policy, and what only looks like a row of its table.

use pointsman_table_lang::exact::{self, Exact};
use pointsman_table_lang::number::Number;
use pointsman_table_lang::text::{bare_name, plain};

use super::headings::{Heading, Headings};
use super::words;
use crate::file::{Content, Line, Sheet};
use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};

static HIT: Pattern = Pattern::new(|| pattern(r"^hit ?: ?(first|all)$"));
static NEARLY_HIT: Pattern = Pattern::new(|| {
    let policy = r"(?:all|first|any|every|collect|unique|priority|sum|rule order|output order|[ucapfr]\+?)";
    pattern(&format!(
        r"^[^a-z]*(?:hits?(?:[ _-]?(?:policy|mode))?(?: ?[:=].*|[ _;,-]*{policy}(?: rows?)?\W*|\W*)|all hits|collect(?: all)?|(?:mode|match|policy) ?[:=] ?(?:all|collect))$|\bhit ?: ?all\b"
    ))
});
static SUM: Pattern = Pattern::new(|| {
    pattern(r"(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|somme|totale|average|σ|∑)(?: ?:| of .*)?$")
});
static SUM_FORMULA: Pattern =
    Pattern::new(|| pattern(r"(?i)^= ?(?:SUM|SUBTOTAL|AVERAGE)\((?:\d+[,;] ?)?\$?[A-Z]+\$?\d+:\$?[A-Z]+\$?\d+\)$"));

/// Whether a cell says that all rows decide or that the first does, if it speaks of that.
pub(super) fn hit_in(content: &Content) -> Option<Result<bool, Mistake>> {
    let text = plain(content.text()).to_lowercase();
    if let Some(found) = HIT.captures(&text) {
        return Some(content.check().map(|_| &found[1] == "all"));
    }
    let is_misspelt =
        text.len() < 12 && text.contains(':') && strsim::damerau_levenshtein(&text.replace(' ', ""), "hit:all") <= 1;
    (NEARLY_HIT.is_match(&text) || is_misspelt).then_some(Err(Mistake::BadHit))
}

/// Judges a table's rows from the top.
pub(super) struct Layout<'a> {
    sheet: &'a Sheet,
    headings: &'a Headings,
    /// The rules so far.
    rules: Vec<&'a Line>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(sheet: &'a Sheet, headings: &'a Headings) -> Self {
        Self { sheet, headings, rules: Vec::new() }
    }

    /// Whether a row is a rule. One with nothing but notes is none, and nor is one that is all struck through. An error
    /// has the column of the cell to blame.
    pub(super) fn is_rule(&mut self, number: u32, line: &'a Line) -> Result<bool, (u32, Mistake)> {
        let filled = self.headings.iter().filter_map(|(column, heading)| Some((*column, heading, line.get(column)?)));
        let filled = Vec::from_iter(filled.filter(|(_, heading, _)| **heading != Heading::Notes));
        if let Some((column, _)) = line.iter().find(|(_, own)| {
            own.text().len() < 12 && own.text().contains(':') && HIT.is_match(&own.text().to_lowercase())
        }) {
            return Err((*column, Mistake::BadHit));
        }
        let is_struck = |own: &Content| matches!(own, Content::Struck(_));
        let Some((first, ..)) = filled.first().copied() else { return Ok(false) };
        if filled.iter().any(|(.., own)| is_struck(own))
            && filled.iter().all(|(.., own)| is_struck(own) || own.text() == "-")
        {
            return Ok(false);
        }
        let tests =
            Vec::from_iter(filled.iter().filter(|(_, heading, _)| !heading.is_output()).map(|(.., own)| own.text()));
        let tags = filled.iter().find(|(_, heading, _)| **heading == Heading::Tags).map(|(.., own)| own.text());
        let has_tests = self.headings.values().any(|heading| matches!(heading, Heading::Test(..)));
        let lacks_tags = tags.is_none() && self.headings.values().any(|heading| *heading == Heading::Tags);
        let is_labelled = matches!(tests[..], [only] if SUM.is_match(only));
        let is_unlabelled = has_tests && tests.is_empty();
        let mistake = match () {
            _ if filled.iter().any(|(.., own)| self.is_heading(own)) => Mistake::SecondHeadings,
            _ if filled
                .iter()
                .any(|(column, heading, _)| heading.is_output() && self.is_merged_with_a_test(number, *column)) =>
            {
                Mistake::NoteRow
            }
            _ if tests.len() == filled.len() => Mistake::GivesNothing,
            _ if is_labelled && lacks_tags || is_unlabelled && tags.is_some_and(|tags| SUM.is_match(tags)) => {
                Mistake::SumRow
            }
            _ if (is_labelled || is_unlabelled)
                && tags.is_none()
                && filled.iter().any(|(column, _, own)| self.adds_up(*column, own)) =>
            {
                Mistake::SumRow
            }
            _ if is_unlabelled && lacks_tags => Mistake::TestsNothing,
            _ if is_unlabelled
                && filled.len() == 1
                && tags.is_some_and(|tags| tags.split(',').any(|own| own.split_whitespace().count() > 2)) =>
            {
                Mistake::NoteRow
            }
            _ if self.rules.is_empty() && self.has_units(number, line, filled.iter().map(|(column, ..)| *column)) => {
                Mistake::UnitsRow
            }
            _ => {
                self.rules.push(line);
                return Ok(true);
            }
        };
        Err((first, mistake))
    }

    /// A reason may start with "Then" too, but it is not also the name of an output.
    fn is_heading(&self, content: &Content) -> bool {
        let is_ours = |name: &str| {
            self.headings.values().any(|own| matches!(own, Heading::Output(own) if bare_name(own) == bare_name(name)))
        };
        content.output_name().is_some_and(|name| {
            name.eq_ignore_ascii_case("tags")
                || is_ours(name)
                || content.text().starts_with("then") && !name.contains(' ')
        })
    }

    fn is_merged_with_a_test(&self, row: u32, column: u32) -> bool {
        self.sheet.continued.contains(&(row, column))
            && matches!(self.headings.get(&(column - 1)), Some(Heading::Test(..)))
    }

    /// Whether a cell is the sum of those above it.
    fn adds_up(&self, column: u32, content: &Content) -> bool {
        let number = |own: &Content| Number::plain(&own.text().replace(',', ".")).map(|own| exact::of(&own));
        let above =
            || self.rules.iter().filter_map(|line| number(line.get(&column)?)).filter(|own| *own != Exact::default());
        SUM_FORMULA.is_match(content.text())
            || self
                .sheet
                .lines
                .values()
                .next_back()
                .is_some_and(|last| last.get(&column).is_some_and(|own| std::ptr::eq(own, content)))
                && above().count() > 1
                && number(content).is_some_and(|own| above().sum::<Exact>() == own)
    }

    /// Whether all these cells are units, and one of them stands above a number.
    fn has_units(&self, row: u32, line: &Line, mut columns: impl Iterator<Item = u32> + Clone) -> bool {
        let Some((_, next)) = self.sheet.lines.range(row + 1..).next() else { return false };
        let is_number = |own: &Content| {
            own.text()
                .trim_start_matches(['<', '>', '=', '[', '(', ' ', '-'])
                .starts_with(|own: char| own.is_ascii_digit())
        };
        columns.clone().all(|column| line[&column].text() == "-" || words::is_unit(line[&column].text()))
            && columns.any(|column| line[&column].text() != "-" && next.get(&column).is_some_and(is_number))
    }
}
