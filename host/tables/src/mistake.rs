use pointsman_table_lang::book::Spot;

/// What is wrong with one cell. Each message follows the cell's name and text, and says what to write.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum Mistake {
    #[error("could be one number or a list; write a number like 1500 or 1.5, or a list like `1, 500`")]
    NumberOrList,
    #[error(
        "could have decimals or thousands; write thousands with no mark, like 1500, and decimals like 1.5 or 1.1250"
    )]
    DecimalsOrThousands,
    #[error("is no plain number; write it like 1500 or -4.90, with no unit, or put it in quotes if it is text")]
    DressedNumber,
    #[error("is no date like 2030-01-31; write it so, or put it in quotes if it is text")]
    OddDate,
    #[error("is no time like 09:30; write it so, or put it in quotes if it is text")]
    OddTime,
    #[error("looks like a range; write it like `[1..5]`, or put it in quotes if it is text")]
    BareRange,
    #[error(
        "looks like a range of codes or times; write it like `[\"01000\"..\"01999\"]`, list its values, or put it in \
         quotes if it is one text"
    )]
    BareTextRange,
    #[error("looks like a comparison; write it like `> 30`, `<= 30` or `[1..5]`, or put it in quotes if it is text")]
    ComparisonInWords,
    #[error("may be meant for any value; write `-` for that, or put it in quotes if it is text")]
    Anything,
    #[error("may be meant for a field that is left out; write `missing` for that, or put it in quotes if it is text")]
    Nothing,
    #[error("may be meant to leave values out; write it like `not(DE, AT)`, or put it in quotes if it is text")]
    Negation,
    #[error("may be meant as a list; part its values with commas, or put it in quotes if it is one text")]
    ListInWords,
    #[error(
        "looks like a pattern; to test a part of a field, give the column a heading like `=LEFT(postcode, 2)`, or put \
         it in quotes if it is text"
    )]
    Wildcard,
    #[error("is the name of a field or a constant; write `={0}` for its value, or put it in quotes if it is text")]
    NamesAField(String),
    #[error("mixes letters of two alphabets that look alike; type it again, or put it in quotes if it is meant so")]
    MixedAlphabets,
    #[error("starts like a note; strike the whole row through or delete it, or put it in quotes if it is text")]
    SwitchedOff,
    #[error("fits every value, as a comma means `or`; for two limits write a range like `[18..65)`")]
    CommaAsAnd,
    #[error("may be meant for true or false; write that, or put it in quotes if it is text")]
    ForeignBoolean,
    #[error("looks like a formula; start it with `=`, or put it in quotes if it is text")]
    Expression,
    #[error("is the spreadsheet's sign of an error")]
    ErrorValue,
    #[error("is a number of over 15 digits, which a spreadsheet rounds; format the cell as text, and enter it again")]
    Rounded,
    #[error(
        "is shown as a date with no year or no day, as when a spreadsheet turns `1-5` or `4.5` into one; format the \
         cell as text and enter it again, or have it show the whole date"
    )]
    PartialDate,
    #[error("is shown as another number than it holds; give the cell a plain number format, and enter what is meant")]
    ShownOtherwise,
    #[error("is a zero that is shown as a dash, which means any value; enter `-`, or have the cell show its 0")]
    ZeroAsDash,
    #[error("is struck through; delete what no longer holds, or strike the whole row through to switch it off")]
    Struck,
    #[error(
        "has a conditional format that can strike it through; take that format off, and strike a row through yourself \
         to switch it off"
    )]
    MayBeStruck,
    #[error("is no range like `[1..5)`, `(0..2.5]` or `[2030-01-01..2030-07-01)`")]
    BadRange,
    #[error("is a range that holds nothing")]
    EmptyRange,
    #[error(
        "compares with what is no number, date or formula; for two limits write a range like `[1..5)`, and to order \
         text put it in quotes"
    )]
    Unordered,
    #[error("is under a heading for one end of a range; write one number or date, or nothing for an open end")]
    NoEnd,
    #[error(
        "and {0} ask one field for two values at once; for the ends of a range, write headings like `weight from` and \
         `weight to`"
    )]
    TwoValues(Spot),
    #[error("has a quote or a bracket that is not closed, or text after one")]
    Unclosed,
    #[error("lacks a value: a comma, `not(…)` or a sign like `>=` has nothing with it")]
    NoValue,
    #[error("has `-` or `not(…)` within a list, but each must be the whole cell")]
    NotWhole,
    #[error("has a semicolon or a line break; part a list with commas, or put it in quotes if it is one text")]
    OddSeparator,
    #[error("is a number or a date, but {0} orders this field as text; put all of its values in quotes, or none")]
    MixedOrder(Spot),
    #[error(
        "stands under no heading; a comma in a cell needs quotes around it, and a column of notes a heading like `# notes`"
    )]
    NoHeading,
    #[error("may be the decimals of the cell before it; write a number like 4.90, or start a note with a word")]
    StrayDecimals,
    #[error(
        "is no field's name like `order.total`, and no output like `then fee`; start a formula with `=`, and a column \
         of notes with `#`"
    )]
    BadHeading,
    #[error(
        "looks like a heading for notes; write `# {0}` to have the column passed over, or `$.{0}` if it is a field"
    )]
    NotesHeading(String),
    #[error(
        "stands apart from the table; start it with `#` to have its column passed over, or move it beside the other tests"
    )]
    ColumnAside,
    #[error("is a list, as every row of that sheet answers; write a formula such as `=SUM({0})`")]
    ListOutput(String),
    #[error(
        "is all in capitals, which the name of its output would be too; write `then` in small letters, and the name as programs spell it"
    )]
    Capitals,
    #[error(
        "may be a date that lost its format; write it like 2030-01-31, or name the column otherwise if it holds numbers"
    )]
    DateAsNumber,
    #[error("is probably meant to be `then tags`")]
    NearlyTags,
    #[error("has nearly the same tag as {0}; spell the two alike, or put this one in quotes if it is another tag")]
    NearlySameTag(Spot),
    #[error("is the second heading for that output")]
    SecondOutput,
    #[error("is no hit policy; write `hit: first` or `hit: all`, once, in one cell above the headings")]
    BadHit,
    #[error(
        "is in a row that gives nothing; fill in a `then` cell, with `-` for nothing, or move a note above the headings"
    )]
    GivesNothing,
    #[error("is in a row with no test and no tags, which would take every scope; write `-` in a cell if that is meant")]
    TestsNothing,
    #[error("starts a second set of headings; give each table a sheet of its own")]
    SecondHeadings,
    #[error("is in a row that looks like a sum; move it to another sheet, or write `-` in its tests if it is a rule")]
    SumRow,
    #[error("is in a row that looks like units; move them above the headings")]
    UnitsRow,
    #[error(
        "is in a row that looks like a note; move it above the headings, or write `-` in its tests if it is a rule"
    )]
    NoteRow,
    #[error("starts the headings, but no row follows them")]
    NoRows,
    #[error(
        "starts a table that no later sheet reads, though only the last sheet gives the answer; use one of its outputs \
         there, such as `{0}`, or hide the sheet"
    )]
    UnreadSheet(String),
    #[error(
        "reads `{0}`, but sheets run from left to right; move that sheet before this one, and show it if it is hidden"
    )]
    LaterSheet(String),
    #[error("is no formula that can be read: {0}")]
    Syntax(String),
    #[error("has the function `{0}`, which is not known{1}")]
    UnknownFunction(String, String),
    #[error("gives `{0}` too few or too many arguments")]
    Arguments(&'static str),
    #[error("is one of several cells that one formula fills; give each a formula of its own")]
    Spilt,
    #[error("refers to itself, directly or through other cells")]
    Circular,
    #[error(
        "nests too deeply; a formula may have 64 levels of brackets, and 200 steps through the cells that it refers to"
    )]
    TooDeep,
    #[error("is too long, or refers to too many cells")]
    TooLarge,
    #[error("refers to `{0}`, {1}")]
    Reference(String, &'static str),
    #[error("cannot be worked out: {0}")]
    Fails(String),
    #[error("must choose among tags that it spells out, as `=IF(amount > 500, \"review\", \"pay\")` does")]
    OpenTags,
    /// The mistake is in a cell that this one refers to, and is reported there.
    #[error("{1}")]
    In(Spot, Box<Mistake>),
}
