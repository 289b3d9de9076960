//! Makes the account of a call.

use super::Decision;
use crate::account::{CellAccount, SheetAccount};
use crate::book::{Column, Condition, Output, Row, Table};
use crate::formula::{Node, Outcome};

/// An account shows the cells of so many of a table's rows.
const ROWS_IN_FULL: usize = 20;

impl Decision<'_> {
    /// What each table did.
    pub fn account(&self) -> Vec<SheetAccount> {
        let book = &self.decider.book;
        let of_table = |(place, (table, rows)): (usize, (&Table, &Vec<usize>))| SheetAccount {
            sheet: book.name_of(place).map(str::to_owned),
            rows: rows.iter().map(|row| table.rows[*row].number).collect(),
            cells: rows.iter().take(ROWS_IN_FULL).flat_map(|row| self.cells_of(table, &table.rows[*row])).collect(),
        };
        book.tables.iter().zip(&self.fired).enumerate().map(of_table).collect()
    }

    fn cells_of(&self, table: &Table, row: &Row) -> Vec<CellAccount> {
        let json = |value: Outcome| value.and_then(|value| value.json()).ok().flatten();
        let tested = |(column, at): (&Column, &usize)| {
            let condition = Some(&column.conditions[*at]).filter(|own| **own != Condition::ANY)?;
            Some(CellAccount {
                row: row.number,
                heading: column.heading.clone(),
                written: column.written.get(*at).cloned(),
                value: json(self.subject(&column.subject)),
                against: if let Condition::Against(_, own) = condition {
                    json(self.machine.value(*own, self))
                } else {
                    None
                },
            })
        };
        let given = |(name, output): (&String, &Option<Output>)| {
            let output = output.as_ref()?;
            let written = output.json().err().and_then(|formula| match &self.decider.book.nodes[formula] {
                Node::Cell(_, written, _) => Some(written.clone()),
                _ => None,
            });
            let value = self.json_of(output).ok().flatten();
            Some(CellAccount { row: row.number, heading: format!("then {name}"), written, value, against: None })
        };
        let tested = table.columns.iter().zip(&row.when).filter_map(tested);
        tested.chain(table.outputs.iter().zip(&row.outputs).filter_map(given)).collect()
    }
}
