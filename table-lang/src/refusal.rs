//! Why a row cannot tell whether it fits. No message shows a value of the scope, which may be secret.

use crate::atoms::{BROKEN, MISSING, NULL, OTHER, OTHER_DATE};
use crate::book::{Book, Condition, Literal, Outlet, Row, Spot, Subject, Table, Test};
use crate::formula::{Fault, Outcome, Value};
use crate::set::Atom;

/// The fault of a cell whose subject has this atom and this value.
pub(crate) fn of_cell(table: &Table, row: &Row, at: usize, atom: Atom, value: Outcome) -> Fault {
    let column = &table.columns[at];
    let spot = |row| Spot { sheet: table.sheet, row, column: column.at };
    if atom == OTHER && matches!(column.conditions[row.when[at]], Condition::IsOnly(_)) {
        let why = "this cell may be meant for any value that no other names; write `-` for that, or put it in quotes if it is text";
        return Fault::new(why).at(spot(row.number));
    }
    let is_field = matches!(column.subject, Subject::Field(_));
    let found = match value {
        Err(why) if !is_field || atom == BROKEN && !why.stems_from_missing() => return why.at(spot(row.number)),
        _ if atom == MISSING => "missing",
        _ if atom == BROKEN => "within a list",
        _ if atom == OTHER_DATE => "a date",
        Ok(Value::Text(_)) if table.top == 0 => "other text",
        Ok(value) => value.kind(),
        Err(_) => "too large",
    };
    let name = if let Subject::Field(path) = &column.subject { path.to_string() } else { column.heading.clone() };
    let tests = column.conditions[row.when[at]].tests();
    let range = tests.iter().find(|test| matches!(test, Test::Range(..)));
    let literal = range.or(tests.first()).and_then(|test| test.literals().next());
    let what = match literal {
        Some(Literal::Boolean(_)) => format!("compares `{name}` as true or false"),
        _ if let Some(kind) = literal.and_then(Literal::kind) => format!("compares `{name}` as {}", kind.name()),
        _ => format!("tests `{name}`"),
    };
    let message = format!("row {} {what}, but it is {found}", row.number);
    if table.top == 0 {
        return Fault::new(message);
    }
    let heading = spot(table.top);
    let advice = match (atom, found, literal) {
        (MISSING, ..) => format!(
            "check the heading in {heading}; start it with `#` if the column is for notes, or give the column a cell \
             `missing` if the field may be left out"
        ),
        (NULL, ..) => format!("give the column of {heading} a cell `null` if it may be so"),
        (_, "a list" | "within a list", _) => {
            format!(
                "to look into a list, make the heading in {heading} a formula, such as `=COUNTA(…)` or `=COUNTIF(…)`"
            )
        }
        (_, "a number", Some(Literal::Word(_))) => "write a number like `30`, `> 30` or `[1..5]`".to_owned(),
        (_, "a date", _) => {
            "write a date like `2030-01-31` or `[2030-01-01..2030-02-01)`, or a heading like `=MONTH(day)`".to_owned()
        }
        (_, "text", Some(Literal::Number(_))) => {
            "if these are codes, put them in quotes, with any leading zeros".to_owned()
        }
        _ => format!("its heading is in {heading}"),
    };
    Fault::new(format!("{message}; {advice}")).at(spot(row.number))
}

/// The fault of reading an output that an earlier table did not give. `fired` has the row that decided there, if any.
pub(crate) fn nothing_from(book: &Book, outlet: Outlet, fired: &[usize]) -> Fault {
    let why = match fired.first() {
        Some(row) => format!("row {} of that sheet gives none", book.tables[outlet.table].rows[*row].number),
        None => "no row of that sheet fits".to_owned(),
    };
    Fault::missing(format!("there is no `{}`, as {why}", book.label_of(outlet)))
}
