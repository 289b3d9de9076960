//! From a table's cells to sets of atoms.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::atoms::{Axis, Judged};
use crate::path::FieldPath;
use crate::table::{Condition, Table, Test};

/// The tests on each field.
pub(crate) type Tests<'a> = IndexMap<FieldPath, Vec<&'a Test>>;

pub(crate) type Axes = IndexMap<FieldPath, Axis>;

pub(crate) fn axes_of(tests: &Tests) -> Axes {
    tests.iter().map(|(field, tests)| (field.clone(), Axis::new(tests))).collect()
}

/// A table's cells as sets of atoms. Two columns of one field count as one.
pub(crate) struct Cells {
    /// Each different cell as it was judged, with the number of its field's axis.
    pub(crate) judged: Vec<(usize, Judged)>,
    /// For each row, the places in `judged` of its cells that test anything, by rising axis.
    pub(crate) rows: Vec<Vec<usize>>,
}

impl Table {
    pub(crate) fn add_tests<'a>(&'a self, tests: &mut Tests<'a>) {
        for column in &self.columns {
            tests.entry(column.field.clone()).or_default().extend(column.conditions.iter().flat_map(Condition::tests));
        }
    }

    /// Judges the table's cells, on axes that must have been made with its tests.
    pub(crate) fn cells(&self, axes: &Axes) -> Cells {
        let mut cells = Cells { judged: Vec::new(), rows: vec![Vec::new(); self.rows.len()] };
        for (place, (field, axis)) in axes.iter().enumerate() {
            let own: Vec<_> = (0..self.columns.len()).filter(|column| self.columns[*column].field == *field).collect();
            let mut judge = |when: &Vec<usize>| {
                let conditions = own.iter().zip(when).map(|(column, cell)| &self.columns[*column].conditions[*cell]);
                let each = conditions.filter(|own| **own != Condition::ANY).map(|condition| axis.judge(condition));
                cells.judged.push((place, each.reduce(both)?));
                Some(cells.judged.len() - 1)
            };
            let mut known = HashMap::new();
            for (row, tested) in self.rows.iter().zip(&mut cells.rows).filter(|_| !own.is_empty()) {
                let when = own.iter().map(|column| row.when[*column]).collect();
                tested.extend(*known.entry(when).or_insert_with_key(&mut judge));
            }
        }
        cells
    }
}

/// A cell that rules its row out excuses one that cannot say.
fn both(left: Judged, right: Judged) -> Judged {
    let holds = left.holds.and(&right.holds);
    Judged { fails: left.admits().and(&right.admits()).minus(&holds), holds }
}
