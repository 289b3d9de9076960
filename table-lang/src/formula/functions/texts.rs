//! Functions of text. Places and lengths count characters.

use num_traits::Signed;

use super::dates;
use super::definition::Body::{Each, Lists};
use super::definition::{Definition, MANY, optional, out_of_range, whole_or};
use crate::formula::criteria::Wildcards;
use crate::formula::fault::Fault;
use crate::formula::value::{Outcome, Text, Value};
use crate::number::Number;
use crate::{exact, layout};

/// A spreadsheet's cell holds so many characters, and none takes more than four bytes.
const MOST_BYTES: usize = 4 * 32_767;
const LONGEST_FORMAT: usize = 255;

pub(super) static ALL: &[Definition] = &[
    Definition("&", 2..=2, Each(|values| joined(values.iter().map(Ok), &Value::Blank))),
    Definition("CONCATENATE", 1..=MANY, Each(|values| joined(values.iter().map(Ok), &Value::Blank))),
    Definition("CONCAT", 1..=MANY, Lists(|_| true, |values| join_all(values, &Value::Blank, false))),
    Definition(
        "TEXTJOIN",
        3..=MANY,
        Lists(|place| place > 1, |values| join_all(&values[2..], &values[0], values[1].truth()?)),
    ),
    Definition("LEN", 1..=1, Each(|values| Ok(Value::count(values[0].text()?.chars().count())))),
    Definition("LEFT", 1..=2, Each(|values| part(values, 0, count_at(values, 1)?))),
    Definition("RIGHT", 1..=2, Each(right)),
    Definition("MID", 3..=3, Each(|values| part(values, place_at(values, 1)?, count_at(values, 2)?))),
    Definition("UPPER", 1..=1, Each(|values| made_of(values, &values[0].text()?.to_uppercase()))),
    Definition("LOWER", 1..=1, Each(|values| made_of(values, &values[0].text()?.to_lowercase()))),
    Definition("PROPER", 1..=1, Each(proper)),
    Definition("TRIM", 1..=1, Each(trimmed)),
    Definition("SUBSTITUTE", 3..=4, Each(substituted)),
    Definition("REPLACE", 4..=4, Each(replaced)),
    Definition("REPT", 2..=2, Each(repeated)),
    Definition("FIND", 2..=3, Each(find)),
    Definition("SEARCH", 2..=3, Each(search)),
    Definition("EXACT", 2..=2, Each(|values| Ok(Value::Boolean(values[0].text()? == values[1].text()?)))),
    Definition("VALUE", 1..=1, Each(number_in)),
    Definition("TEXT", 2..=2, Each(|values| made_of(values, &formatted(&values[0], &values[1].text()?)?))),
    Definition("FIXED", 1..=3, Each(fixed)),
];

fn check_length(bytes: usize) -> Result<(), Fault> {
    if bytes > MOST_BYTES { Err(Fault::new("the formula makes a text that is too long")) } else { Ok(()) }
}

/// A text that was made of these values. If one had signs from the scope, none of its own is a wildcard.
fn made_of(values: &[Value], text: &str) -> Outcome {
    let is_guarded = values.iter().any(|own| matches!(own, Value::Text(Text { guarded: Some(_), .. })));
    Ok(if is_guarded { Value::Text(Text::given(text)) } else { Value::written(text) })
}

fn joined<'a>(parts: impl Iterator<Item = Result<&'a Value, Fault>>, separator: &'a Value) -> Outcome {
    let (mut shown, mut guarded) = (String::new(), String::new());
    for (place, part) in parts.enumerate() {
        for own in (place > 0).then_some(separator).into_iter().chain([part?]) {
            let text = own.text()?;
            check_length(shown.len() + text.len())?;
            shown += &text;
            guarded += if let Value::Text(own) = own { own.as_pattern() } else { &text };
        }
    }
    Ok(Value::Text(Text { guarded: (guarded != shown).then(|| guarded.into()), shown: shown.into() }))
}

fn join_all(values: &[Value], separator: &Value, skips_empty: bool) -> Outcome {
    let lists = Vec::from_iter(values.iter().map(Value::as_list));
    let parts = lists.iter().flat_map(|list| list.values());
    joined(parts.filter(|own| !(skips_empty && own.as_ref().is_ok_and(|own| own.is_nothing()))), separator)
}

/// A count of characters, which is 1 if it is left out.
fn count_at(values: &[Value], place: usize) -> Result<usize, Fault> {
    usize::try_from(whole_or(values, place, 1)?).map_err(|_| out_of_range())
}

/// A place in a text, which a formula counts from 1.
fn place_at(values: &[Value], place: usize) -> Result<usize, Fault> {
    count_at(values, place)?.checked_sub(1).ok_or_else(out_of_range)
}

fn part(values: &[Value], start: usize, count: usize) -> Outcome {
    made_of(values, &String::from_iter(values[0].text()?.chars().skip(start).take(count)))
}

fn right(values: &[Value]) -> Outcome {
    part(values, values[0].text()?.chars().count().saturating_sub(count_at(values, 1)?), usize::MAX)
}

fn proper(values: &[Value]) -> Outcome {
    let mut text = String::new();
    for own in values[0].text()?.chars() {
        if text.ends_with(char::is_alphabetic) {
            text.extend(own.to_lowercase())
        } else {
            text.extend(own.to_uppercase())
        }
    }
    made_of(values, &text)
}

fn trimmed(values: &[Value]) -> Outcome {
    made_of(values, &Vec::from_iter(values[0].text()?.split(' ').filter(|word| !word.is_empty())).join(" "))
}

fn substituted(values: &[Value]) -> Outcome {
    let (text, old, new) = (values[0].text()?, values[1].text()?, values[2].text()?);
    let only = optional(values, 3).map(|_| place_at(values, 3)).transpose()?;
    let places = text
        .match_indices(&*old)
        .enumerate()
        .filter(|(nth, _)| !old.is_empty() && only.is_none_or(|only| only == *nth));
    let (mut result, mut copied) = (String::new(), 0);
    for (_, (start, _)) in places {
        check_length(result.len() + new.len())?;
        result.extend([&text[copied..start], &new]);
        copied = start + old.len();
    }
    made_of(values, &(result + &text[copied..]))
}

fn replaced(values: &[Value]) -> Outcome {
    let (text, new, start, count) = (values[0].text()?, values[3].text()?, place_at(values, 1)?, count_at(values, 2)?);
    check_length(text.len() + new.len())?;
    made_of(
        values,
        &String::from_iter(text.chars().take(start).chain(new.chars()).chain(text.chars().skip(start + count))),
    )
}

fn repeated(values: &[Value]) -> Outcome {
    let (text, count) = (values[0].text()?, count_at(values, 1)?);
    check_length(text.len().saturating_mul(count))?;
    made_of(values, &text.repeat(count))
}

fn found_at(place: Option<usize>) -> Outcome {
    place.map(|own| Value::count(own + 1)).ok_or_else(|| Fault::new("the text that the formula looks for is not there"))
}

fn find(values: &[Value]) -> Outcome {
    let (wanted, text, start) = (values[0].text()?, values[1].text()?, place_at(values, 2)?);
    let rest = text.char_indices().map(|(at, _)| at).chain([text.len()]).nth(start).map(|at| &text[at..]);
    found_at(rest.and_then(|rest| Some(start + rest[..rest.find(&*wanted)?].chars().count())))
}

fn search(values: &[Value]) -> Outcome {
    let lower = |text: &str| Vec::from_iter(text.chars().filter_map(|own| own.to_lowercase().next()));
    let wanted = if let Value::Text(own) = &values[0] { own.as_pattern().into() } else { values[0].text()? };
    let (wanted, text) = (Wildcards::of(&String::from_iter(lower(&wanted))), lower(&values[1].text()?));
    found_at((place_at(values, 2)?..=text.len()).find(|start| wanted.fits(&text[*start..], false)))
}

/// Reads a number, which may have leading zeros or a percent sign.
fn number_in(values: &[Value]) -> Outcome {
    let Value::Text(Text { shown, .. }) = &values[0] else { return Value::number(values[0].exact()?) };
    let (text, power) = shown.trim().strip_suffix('%').map_or((shown.trim(), 0), |rest| (rest, -2));
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = format!("{whole}{fraction}");
    match Number::plain(&format!("1{digits}")).filter(|_| !digits.is_empty() && !digits.contains('.')) {
        Some(_) => {
            Value::number(exact::of(&Number::of_digits(text.starts_with('-'), whole, fraction).times_ten_to(power)))
        }
        None => Value::number(values[0].exact()?),
    }
}

fn formatted(value: &Value, code: &str) -> Result<String, Fault> {
    let unknown =
        || Fault::new("`TEXT` takes one format of digits, like \"#,##0.00\", or of a date, like \"yyyy-mm-dd\"");
    let sections = if code.len() <= LONGEST_FORMAT { layout::sections(code) } else { Vec::new() };
    let [section @ layout::Section { condition: None, .. }] = &sections[..] else { return Err(unknown()) };
    let number = value.exact()?;
    if section.has_time("ymdhns") {
        return dates::written(&number, section)?.ok_or_else(unknown);
    }
    let text = section.write(&number).ok_or_else(unknown)?;
    let is_negative = number.is_negative() && Some(&text) != section.write(&exact::whole(0)).as_ref();
    Ok(if is_negative { format!("-{text}") } else { text })
}

fn fixed(values: &[Value]) -> Outcome {
    let places = whole_or(values, 1, 2)?.clamp(-100, 100);
    let rounded = Value::Number(exact::of(&exact::with_places(&values[0].exact()?, places as i32)));
    let whole = if optional(values, 2).map_or(Ok(false), Value::truth)? { "0" } else { "#,##0" };
    let fraction = if places > 0 { format!(".{}", "0".repeat(places as usize)) } else { String::new() };
    Ok(Value::written(&formatted(&rounded, &format!("{whole}{fraction}"))?))
}
