//! Text without quotes that was surely meant as something else. As a test it would quietly fit nothing, and as an
//! output it would be no number.

use std::collections::HashSet;

use pointsman_table_lang::number::Number;
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::text::bare_name;

use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};
use crate::values::MONTH;

const MEASURES: &str = concat!(
    r"(?i:kgs?|kilos?|kilograms?|grams?|mg|lbs?|oz|tons?|tonnes?|km|kilomet(?:er|re)s?|met(?:er|re)s?|cm|mm|mi|miles?|ft|inch(?:es)?|",
    r"lit(?:er|re)s?|ml|kwh|mph|km/h|pcs?\.?|pieces?|units?|items?|points?|pts|percent|per cent|pct|bps|stk\.?|°[CF]?|m[²³])|[gtml]|‰",
);
const DURATIONS: &str = r"(?i:(?:working |business )?days?|weeks?|months?|years?|yrs?|hours?|hrs?|minutes?|mins?|seconds?|nights?|tage?|jahre?)";
/// A number as people write it, with any currency, percent sign or thousands.
const AMOUNT: &str = r"-?[$€£¥₹]? ?\.?\d[\d.,']*(?: \d{3})* ?[%$€£¥₹kK]?";
const UP_TO: &str = r"(?: ?(?:-+|~|〜|→|\.\.+) ?| (?i:to|through|thru|till|until|up to|bis|à|a|al|tot) |to)";
/// The capitals and small letters of the Cyrillic and Greek alphabets that look like Latin ones.
const LOOK_LATIN: &str = "АВЕКМНОРСТХІЈЅаеорсухіјѕΑΒΕΖΗΙΚΜΝΟΡΤΥΧο";

static ANYTHING: Pattern = Pattern::new(|| {
    pattern(concat!(
        r"(?i)^\(?(?:otherwise|else|any|all|anything|everything|anyone|everyone|anywhere|always|whatever|don'?t care|doesn'?t matter|",
        r"irrelevant|n/?a\.|n/a|n\.a\.|the rest|rest of (?:the )?world|others|remaining|fallback|catch[- ]?all|sonst|egal|beliebig|alle|all \w+s|[-_?*.ー]+|",
        r"(?:any|all|every|anything|everything|everyone|anywhere) (?:others?|else|remaining|values?|amounts?)(?: .*)?|any \S+)\)?$",
    ))
});
static NOTHING: Pattern = Pattern::new(|| {
    pattern(r"(?i)^[(<]?(?:blank|empty|undefined|absent|is (?:null|empty|blank|missing)|no value)[)>]?$")
});
static NEGATION: Pattern = Pattern::new(|| {
    pattern(
        r"(?i)^(?:[!¬~^]|(?:not|is not|isn't|neither|except|excluding|excl\.|other than|(?:all|any|anything|everything)(?: \S+)? (?:but|except)|nicht|außer|sauf)[ :]|(?:-|(?:no|non|ex|without|outside) )(?-i:[A-Z]{2})$)",
    )
});
/// These are a status far more often than they leave one out.
static STATUS: Pattern = Pattern::new(|| {
    pattern(
        r"(?i)^not (?:applicable|available|started|specified|stated|known|sure|required|needed|found|yet\b.*|provided|given|rated|tested|verified|eligible|paid|set|approved|assigned|active|listed|covered|for .*|in stock)$",
    )
});
static COMPARISON: Pattern = Pattern::new(|| {
    let before = concat!(
        "over|under|above|below|beyond|(?:no |not )?(?:more|less|fewer|greater|higher|lower|larger|smaller|older|younger|later|earlier|longer) than(?: or equal to)?|",
        r"at (?:least|most)|up ?to|from|to|until|till|before|after|since|within|between|exceed(?:s|ing)|(?:on or|starting) \w+|min(?:imum|\.)?|max(?:imum|\.)?|",
        r"about|around|approx\.?|ca\.|equals?(?: to)?|exactly|is|gte?|lte?|ab|bis|über|unter|mindestens|höchstens|(?:plus|moins) de|jusqu'à|(?:más|menos) de|hasta|desde",
    );
    let after = r"(?:or|and|&|und|oder|ou|o) (?:more|less|fewer|above|below|over|under|up(?:wards?)?|higher|lower|greater|better|worse|older|younger|later|earlier|after|before|mehr|weniger|plus|más)|onwards?|upwards?";
    let grade = r"(?i:above|below|at least|at most|better than|worse than) [A-Z]{1,3}[-+]?$|^\S{1,4} (?i:and (?:above|below|better|worse|higher|lower|up))$";
    pattern(&format!(
        r"^(?i:{before}):? (?:[A-Z]{{3}} )?-?[$€£¥₹]? ?\.?\d|\d.* (?i:{after})$|^{grade}|^{AMOUNT} ?(?:\+(?: .*)?|[-~〜]|以上|以下|未満|(?:\w+)? (?i:up|plus|max\.?|maximum|minimum))$|^\d{{4}}-\d\d-\d\d ?\+$|^[≈〜›»‹«] ?\d"
    ))
});
static RANGE: Pattern = Pattern::new(|| {
    pattern(&format!(r"^({AMOUNT})(?: ?(?:{MEASURES}))?({UP_TO})({AMOUNT})( ?(?:{MEASURES}|{DURATIONS}|[A-Z]{{3}}))?$"))
});
static DATE_RANGE: Pattern = Pattern::new(|| {
    let date = r"(?:\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?|\d\d?[./]\d\d?[./]\d{0,4})";
    pattern(&format!(r"^{date}(?:{UP_TO}|/){date}$"))
});
static TEXT_RANGE: Pattern = Pattern::new(|| {
    let time = r"\d\d?(?::\d\d){1,2}(?: ?[ap]m)?|\d\d? ?[ap]m";
    let day = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?";
    pattern(&format!(r"(?i)^(?:(?:{time}|\d\d?){UP_TO}(?:{time})|{day}{UP_TO}{day}|{MONTH}{UP_TO}{MONTH})$"))
});
static ODD_TIME: Pattern =
    Pattern::new(|| pattern(r"(?i)^(?:\d:[0-5]\d(?::\d\d)?|\d\d?(?:[:.]\d\d)? ?[ap]\.?m\.?|\d\d?h\d\d)$"));
static CODE_RANGE: Pattern = Pattern::new(|| pattern(&format!(r"^([A-Z]+)(\d*){UP_TO}([A-Z]+)(\d*)$")));
static WITH_UNIT: Pattern = Pattern::new(|| pattern(&format!(r"^{AMOUNT} ?(?:{MEASURES})$")));
static WITH_DURATION: Pattern = Pattern::new(|| pattern(&format!(r"^{AMOUNT} ?{DURATIONS}$")));
/// An amount for each of something, or one with a further part or a cap.
static RATE: Pattern = Pattern::new(|| {
    pattern(&format!(
        r"^{AMOUNT}(?: [A-Z]{{3}})?(?:(?: per | ?/ ?)[a-z]+| ?\+ ?{AMOUNT}|,? (?i:max\.?|at most|up to) {AMOUNT})$"
    ))
});
static UNIT: Pattern = Pattern::new(|| {
    pattern(&format!(
        r"^(?:[(\[][^\d]*[)\]]|(?:in )?(?:{MEASURES}|{DURATIONS}|[%$€£¥₹]|[A-Z]{{3}}|(?i:euros?|dollars?|text|string|number|integer|date|boolean|yes/no|code))(?: ?(?:/|per ).*)?)$"
    ))
});
static LIST: Pattern = Pattern::new(|| {
    let code = r"(?:[A-Z]{2,3}|\d+(?:\.\d+)?)";
    pattern(&format!(
        r"(?i: or | and/or | oder | ou |^(?:and|or|either|one of) )|^(?:in|IN) (?:[(\[]|[A-Z]{{2}}$)|[|、•،؛]|^\{{|&&| / |^{code}(?:(?: (?i:and|und|et) | [&+] ){code})+$|^[A-Z]{{2}}(?:(?:[ /+·\\]| - |\. )[A-Z]{{2}})+$"
    ))
});
static WILDCARD: Pattern = Pattern::new(|| {
    pattern(
        r"\*|^\S*\?\S*$|^%\S|[A-Za-z]%$|\.\.\.$|^\d+XX+$|^[A-Z\d]+(?:xx+|__+)$|^/.*/$|\[.-.\]|^(?i:(?:starts?|starting|begins?|beginning|ends?|ending) (?:with|in)|contains|containing|includes|matches) ",
    )
});
/// An expression, as other engines allow in cells: a call, a comparison with the value's own sign, or words between
/// quotes.
static EXPRESSION: Pattern =
    Pattern::new(|| pattern(r#"^(?:[a-z][A-Za-z _]*\(.*|[A-Z]{2,}\(.*\)|[?$](?:[ .<>=].*)?|@".*|.*[<>=≤≥≠].*)$"#));
/// Names and numbers with the signs of arithmetic between them, or a call.
static SUM: Pattern = Pattern::new(|| {
    let operand = r"\(*(?:[a-zA-Z_][\w.]*|[\d.,]+ ?%?)\)*";
    pattern(&format!(
        r"^(?:{operand}(?:(?: ?[-+*/×^] ?| x ){operand})+|(?:[A-Z]{{2,}}|min|max|sum|round|floor|ceil|abs|if)\(.*\).*|[\d.,]+ ?% of \S+(?: \S+)?)$"
    ))
});

/// The fields and constants that a table's cells could be naming.
#[derive(Default)]
pub(super) struct Names {
    headings: HashSet<String>,
    /// The first keys of the headings that have several.
    parents: HashSet<String>,
}

impl Names {
    pub(super) fn add(&mut self, path: &FieldPath) {
        self.headings.insert(path.to_string());
        self.parents.extend(path.0.first().filter(|_| path.0.len() > 1).map(|first| bare_name(first).into_owned()));
    }

    /// Whether a word is a heading, or a field beside one.
    pub(super) fn has(&self, word: &str) -> bool {
        let parent =
            word.split_once('.').filter(|(_, rest)| rest.starts_with(char::is_alphabetic) && !word.contains(' '));
        self.headings.contains(word) || parent.is_some_and(|(first, _)| self.parents.contains(&*bare_name(first)))
    }
}

/// Whether a text is two amounts with a dash or a word between them. `00-950` and `2030-01` are codes.
pub(super) fn range_in(word: &str) -> Option<Mistake> {
    let ends = word.starts_with(|own: char| !own.is_alphabetic()).then(|| RANGE.captures(word)).flatten()?;
    let [low, high] = [1, 3].map(|place| ends[place].trim());
    let are_digits = [low, high].iter().all(|end| end.bytes().all(|own| own.is_ascii_digit()));
    match [low, high].map(Number::plain) {
        [None, _] if are_digits && low.len() == high.len() && low < high => Some(Mistake::BareTextRange),
        _ if !are_digits || &ends[2] != "-" || ends.get(4).is_some() => Some(Mistake::BareRange),
        [Some(low), Some(high)] if low < high => Some(Mistake::BareRange),
        _ => None,
    }
}

fn is_a_range_of_codes(word: &str) -> bool {
    CODE_RANGE.captures(word).is_some_and(|ends| match [1, 2, 3, 4].map(|place| &ends[place]) {
        [low, "", high, ""] => low.len() == 1 && high.len() == 1 && low < high,
        [first, low, second, high] => first == second && !low.is_empty() && (low.len(), low) < (high.len(), high),
    })
}

fn mixes_alphabets(word: &str) -> bool {
    let is_mixed = |run: &str| {
        run.contains(|own: char| own.is_ascii_alphabetic())
            && !run.is_ascii()
            && run.chars().all(|own| own.is_ascii() || LOOK_LATIN.contains(own))
    };
    word.split(|own: char| !own.is_alphabetic()).any(is_mixed)
}

/// Fails unless a test's text is plainly text.
pub(super) fn check_test(word: &str) -> Result<(), Mistake> {
    // A long list of codes would spend most of its time on the patterns.
    let is_code = word.bytes().all(|own| own.is_ascii_uppercase() || own.is_ascii_digit())
        && word.starts_with(char::is_alphabetic)
        && (word.len() < 3 || word.contains(|own: char| own.is_ascii_digit()));
    let is_note = word.starts_with("//")
        || word.strip_prefix('#').is_some_and(|rest| {
            rest.len() < 3 && !rest.starts_with(char::is_numeric) || !rest.chars().all(|own| own.is_ascii_hexdigit())
        });
    Err(match word {
        _ if is_code => return Ok(()),
        _ if is_note => Mistake::SwitchedOff,
        _ if ANYTHING.is_match(word) => Mistake::Anything,
        _ if NOTHING.is_match(word) => Mistake::Nothing,
        _ if NEGATION.is_match(word) && !STATUS.is_match(word) => Mistake::Negation,
        _ if EXPRESSION.is_match(word) => Mistake::Expression,
        _ if word.contains([';', '\n']) => Mistake::OddSeparator,
        _ if let Some(mistake) = range_in(word) => mistake,
        _ if DATE_RANGE.is_match(word) => Mistake::BareRange,
        _ if TEXT_RANGE.is_match(word) || is_a_range_of_codes(word) => Mistake::BareTextRange,
        _ if ODD_TIME.is_match(word) => Mistake::OddTime,
        _ if COMPARISON.is_match(word) => Mistake::ComparisonInWords,
        _ if WILDCARD.is_match(word) => Mistake::Wildcard,
        _ if word.contains("..") => Mistake::BareRange,
        _ if LIST.is_match(word) => Mistake::ListInWords,
        _ if WITH_UNIT.is_match(word) || WITH_DURATION.is_match(word) => Mistake::DressedNumber,
        _ if mixes_alphabets(word) => Mistake::MixedAlphabets,
        _ => return Ok(()),
    })
}

/// Fails if a word is made of others that its column has too, as `gold/silver` may be.
pub(super) fn check_among(word: &str, others: &HashSet<&str>) -> Result<(), Mistake> {
    let is_list = ["/", " and ", " & ", " + "]
        .iter()
        .any(|sign| word.contains(sign) && word.split(sign).all(|part| others.contains(part)));
    if is_list { Err(Mistake::ListInWords) } else { Ok(()) }
}

/// Fails if an output's text looks like a sum or an amount.
pub(super) fn check_output(word: &str, names: &Names) -> Result<(), Mistake> {
    let mut operands = word.split([' ', '+', '-', '*', '/', '×', '^', '(', ')']).filter(|own| !own.is_empty());
    let has_digits = word.contains(|own: char| own.is_ascii_digit());
    let is_spaced =
        [" + ", " / ", " x ", " - "].iter().any(|sign| word.contains(sign)) && !word.contains(char::is_uppercase);
    let is_arithmetic = word.contains(['*', '×', '%'])
        || word.ends_with(')') && !word.contains(" (")
        || is_spaced && (has_digits || word.contains(" + "));
    let is_arithmetic =
        is_arithmetic || word.contains('+') && !word.contains([' ', '@']) && !word.contains(char::is_uppercase);
    let is_range = range_in(word).is_some();
    match word {
        _ if word.contains('.') && names.has(word) => Err(Mistake::NamesAField(word.to_owned())),
        _ if (is_arithmetic && !is_range || operands.any(|own| own != word && names.has(own)))
            && SUM.is_match(word) =>
        {
            Err(Mistake::Expression)
        }
        _ if has_digits && (WITH_UNIT.is_match(word) || RATE.is_match(word)) => Err(Mistake::DressedNumber),
        _ => Ok(()),
    }
}

/// Whether an output is meant as a number, given that others in its column are. Such are `30 days`, `5K`,
/// `max 120` and a heading.
pub(super) fn is_an_amount_among_numbers(word: &str, is_heading: bool) -> bool {
    let starts_with_one =
        word.trim_start_matches(['$', '€', '£', '-', '+', '~', ' ']).starts_with(|own: char| own.is_ascii_digit());
    let has_more = word.contains([' ', '/', '%']) && !word.contains(':') || word.ends_with(['K', 'M', 'p']);
    is_heading || starts_with_one && has_more || COMPARISON.is_match(word)
}

pub(super) fn is_unit(text: &str) -> bool {
    UNIT.is_match(text)
}
