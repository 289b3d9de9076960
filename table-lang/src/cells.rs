//! From a table's cells to the sets of atoms for which they hold, and for which they fail.

use std::collections::HashMap;

use crate::atoms::{Axis, BROKEN, FALSE, Kind, MISSING, NULL, OTHER, OTHER_NUMBER, TRUE, is_a_date};
use crate::book::{Column, Condition, Literal, Table, Test};
use crate::number::Number;
use crate::set::Set;

/// The atoms for which a condition holds, and those for which it cannot say.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Judged {
    /// The atoms that fit.
    pub holds: Set,
    /// The atoms that are an error, unless another cell rules the row out.
    pub fails: Set,
}

impl Judged {
    /// The atoms that do not rule its row out.
    pub fn admits(&self) -> Set {
        self.holds.or(&self.fails)
    }

    /// Judges two cells of one field together. A cell that rules its row out excuses one that cannot say.
    fn and(self, other: Self) -> Self {
        let holds = self.holds.and(&other.holds);
        Self { fails: self.admits().and(&other.admits()).minus(&holds), holds }
    }
}

/// Judges the cells of one field, given what all of them show that their author expects of it.
pub struct Judge<'a> {
    axis: &'a Axis,
    /// Any other value is of a kind that the table's author did not think of.
    expected: Set,
    /// What has a cell of its own, and lies on no scale. A range does not fit it, and is not puzzled by it.
    named: Set,
}

impl<'a> Judge<'a> {
    /// A judge that expects anything, and so fails only where a range meets a value of another kind.
    pub fn lenient(axis: &'a Axis) -> Self {
        Self { axis, expected: axis.all(), named: Set::default() }
    }

    /// A judge for the columns of one field. `of_text` has the atoms that count as text. Another table's tests may have
    /// given the axis an atom for both a number and its text, and only a schema can then say which it is.
    pub fn strict(axis: &'a Axis, columns: &[&Column], of_text: &Set) -> Self {
        let tests = || columns.iter().flat_map(|column| column.tests());
        let has = |is_such: &dyn Fn(&Literal) -> bool| tests().flat_map(Test::literals).any(is_such);
        let has_formulas = columns.iter().any(|column| column.has_formulas());
        let [numbers, dates, texts] =
            [Kind::Numbers, Kind::Dates, Kind::Texts].map(|kind| has_formulas || has(&|own| own.kind() == Some(kind)));
        let spells_numbers =
            axis.scale(Kind::Texts).is_none() && has(&|own| own.text().and_then(Number::plain).is_some());
        let booleans = has_formulas || has(&|own| own.truth().is_some());
        let scale = |kind| axis.scale(kind).map_or(0..0, |scale| scale.atoms());
        let kinds = [
            (
                numbers || spells_numbers,
                Set::of([OTHER_NUMBER..OTHER_NUMBER + 1, scale(Kind::Numbers)]).or(&axis.texts().minus(of_text)),
            ),
            (dates || has(&|own| own.text().is_some_and(is_a_date)), axis.dates()),
            (texts, of_text.clone()),
            (booleans, Set::of_atoms([FALSE, TRUE])),
            // A column that asks only whether its field is there takes any value.
            (!(numbers || dates || texts || booleans), axis.all().minus(&Set::of_atoms([MISSING, NULL, BROKEN]))),
            (columns.iter().any(|column| column.may_be_missing), Set::of_atoms([MISSING])),
            (columns.iter().any(|column| column.may_be_null), Set::of_atoms([NULL])),
        ];
        let equal = tests().filter_map(|test| if let Test::Equal(literal) = test { Some(literal) } else { None });
        let equal = Vec::from_iter(equal.map(|literal| axis.equal_to(literal)));
        let named = Set::union(&equal).minus(&Set::of(axis.scales.iter().map(|scale| scale.atoms())));
        let expected = Set::union(kinds.iter().filter(|(is_such, _)| *is_such).map(|(_, atoms)| atoms)).or(&named);
        Self { axis, expected, named }
    }

    /// Judges a condition, which must be one of those that the axis was made for. One with a formula is taken to
    /// hold wherever the formula has a say.
    pub fn judge(&self, condition: &Condition) -> Judged {
        let all = self.axis.all();
        // A field that is missing or null belongs to the cells that say so, and `not(…)` does not take it from them.
        let absent = self.named.and(&Set::of_atoms([MISSING, NULL]));
        if let Condition::Against(comparison, _) = condition {
            let holds = all.minus(if comparison.orders() { &self.named } else { &absent });
            return Judged { holds, fails: Set::default() };
        }
        let mut listed = Vec::new();
        let unnamed = matches!(condition, Condition::IsOnly(_)).then_some(OTHER);
        let mut comparable = self.expected.minus(&Set::of_atoms(unnamed));
        for test in condition.tests() {
            match test {
                Test::Equal(literal) => listed.extend(self.axis.equal_to(literal).runs()),
                Test::Range(low, high) => {
                    let [within, whole] = self.axis.range(low.as_ref(), high.as_ref()).unwrap_or_default();
                    listed.push(within);
                    comparable = comparable.and(&Set::run(whole));
                }
            }
        }
        let listed = Set::of(listed);
        let fails = all.minus(&comparable).minus(&self.named).minus(&listed);
        let holds =
            if matches!(condition, Condition::Not(_)) { comparable.minus(&listed).minus(&absent) } else { listed };
        Judged { holds, fails }
    }
}

/// A table's cells as sets of atoms. Two columns of one field count as one.
pub struct Cells {
    /// Each different cell as it was judged, with the number of its field's axis.
    pub judged: Vec<(usize, Judged)>,
    /// For each row, the places in `judged` of its cells that test anything, by rising axis.
    pub rows: Vec<Vec<usize>>,
}

impl Cells {
    /// Takes from each axis's set the atoms on which one of these cells fails.
    pub fn remove_failing(&self, atoms: &mut [Set]) {
        for (axis, own) in &self.judged {
            if atoms[*axis].meets(&own.fails) {
                atoms[*axis] = atoms[*axis].minus(&own.fails);
            }
        }
    }
}

impl Table {
    /// Judges its cells. `axes` has the number of each column's axis, and `judge_of` gives the judge of an axis's
    /// columns.
    pub fn cells<'a>(&self, axes: &[usize], judge_of: impl Fn(usize, &[&Column]) -> Judge<'a>) -> Cells {
        let mut cells = Cells { judged: Vec::new(), rows: vec![Vec::new(); self.rows.len()] };
        for axis in std::collections::BTreeSet::from_iter(axes.iter().copied()) {
            let own: Vec<_> = (0..self.columns.len()).filter(|column| axes[*column] == axis).collect();
            let judge = judge_of(axis, &Vec::from_iter(own.iter().map(|column| &self.columns[*column])));
            let mut add = |when: &[usize]| {
                let conditions = own.iter().map(|column| &self.columns[*column].conditions[when[*column]]);
                let each = conditions.filter(|own| **own != Condition::ANY).map(|condition| judge.judge(condition));
                cells.judged.push((axis, each.reduce(Judged::and)?));
                Some(cells.judged.len() - 1)
            };
            let mut alone = vec![None; self.columns[own[0]].conditions.len()];
            let mut together = HashMap::new();
            for (row, tested) in self.rows.iter().zip(&mut cells.rows) {
                tested.extend(*match own[..] {
                    [only] => alone[row.when[only]].get_or_insert_with(|| add(&row.when)),
                    _ => {
                        let when = Vec::from_iter(own.iter().map(|column| row.when[*column]));
                        together.entry(when).or_insert_with(|| add(&row.when))
                    }
                });
            }
        }
        cells
    }
}
