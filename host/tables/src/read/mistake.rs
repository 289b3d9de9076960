/// What is wrong with one cell. Each message follows the cell's name and text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(super) enum Mistake {
    #[error("could be one number or a list; write a number like 1500 or 1.5, or a list like `1, 500`")]
    NumberOrList,
    #[error(
        "could have decimals or thousands; write thousands with no mark, like 1500, and decimals like 1.5 or 1.1250"
    )]
    DecimalsOrThousands,
    #[error("is no plain number; write it like 1500 or -4.90, or put it in quotes if it is text")]
    DressedNumber,
    #[error("is no date like 2030-01-31; write it so, or put it in quotes if it is text")]
    OddDate,
    #[error("looks like a range; write it like `[1..5]`, or put it in quotes if it is text")]
    BareRange,
    #[error("may be meant for any value; write `-` for that, or put it in quotes if it is text")]
    Star,
    #[error("may be meant for true or false; write that, or put it in quotes if it is text")]
    ForeignBoolean,
    #[error("looks like an expression, but a cell only lists and compares values; put it in quotes if it is text")]
    Expression,
    #[error("is the spreadsheet's sign of an error")]
    ErrorValue,
    #[error("is a formula with no stored result; open the workbook in a spreadsheet program, recalculate and save it")]
    NoResult,
    #[error("is a number of over 15 digits, which a spreadsheet rounds; format the cell as text, and enter it again")]
    Rounded,
    #[error("is no range like `[1..5)`, `(0..2.5]` or `[2030-01-01..2030-07-01)`")]
    BadRange,
    #[error("is a range that holds nothing")]
    EmptyRange,
    #[error(
        "compares with what is no number or date; for two limits write a range like `[1..5)`, and to order text put it in quotes"
    )]
    Unordered,
    #[error("has a quote or a bracket that is not closed, or text after one")]
    Unclosed,
    #[error("lacks a value: a comma, `not(…)` or a sign like `>=` has nothing with it")]
    NoValue,
    #[error("has `-` or `not(…)` within a list, but each must be the whole cell")]
    NotWhole,
    #[error("has a semicolon or a line break; part a list with commas, or put it in quotes if it is one text")]
    OddSeparator,
    #[error("is a number or a date, but {0} orders this field as text; put all of its values in quotes, or none")]
    MixedOrder(String),
    #[error(
        "stands under no heading; a comma in a cell needs quotes around it, and a column of notes a heading like `# notes`"
    )]
    NoHeading,
    #[error(
        "is no field's path like `order.total`, and no output like `then fee`; start a heading with `#` to have its column ignored"
    )]
    BadHeading,
    #[error("is probably meant to be `then tags`")]
    NearlyTags,
    #[error("is the second heading for that output")]
    SecondOutput,
    #[error("is no hit policy; write `hit: first` or `hit: all`")]
    BadHit,
    #[error(
        "is in a row that gives nothing; fill in a `then` cell, with `-` for nothing, or move a note above the headings"
    )]
    GivesNothing,
    #[error("is in a row with no test and no tags, which would take every scope; write `-` in a cell if that is meant")]
    TestsNothing,
    #[error("starts the headings, but no row follows them")]
    NoRows,
}
