//! regorus's own builtins, adjusted where Rust's libraries answer differently from Go's.

use anyhow::{Context, Result};
use regorus::Value;
use regorus::unstable::{BUILTINS as NATIVE, Expr, Ref, Source, Span};

use super::{Builtin, Unsupported, text};

pub const BUILTINS: &[Builtin] = &[
    ("regex.match", 2, |arguments| with_pattern("regex.match", 0, arguments)),
    ("regex.is_valid", 1, |arguments| with_pattern("regex.is_valid", 0, arguments)),
    ("regex.find_n", 3, |arguments| with_pattern("regex.find_n", 0, arguments)),
    ("regex.split", 2, |arguments| with_pattern("regex.split", 0, arguments)),
    ("regex.replace", 3, |arguments| with_pattern("regex.replace", 1, arguments)),
    ("regex.find_all_string_submatch_n", 3, submatches),
    ("lower", 1, |arguments| {
        Ok(text(&arguments[0])?.chars().filter_map(|c| c.to_lowercase().next()).collect::<String>().into())
    }),
    ("upper", 1, upper),
    ("sprintf", 2, sprintf),
    ("time.add_date", 4, add_date),
    ("semver.is_valid", 1, |arguments| without_v("semver.is_valid", arguments)),
    ("semver.compare", 2, |arguments| without_v("semver.compare", arguments)),
    ("urlquery.encode", 1, |arguments| url_encode("urlquery.encode", arguments)),
    ("urlquery.encode_object", 1, |arguments| url_encode("urlquery.encode_object", arguments)),
    ("json.marshal", 1, marshal),
];

/// regorus's builtins want syntax to blame their errors on.
fn native(name: &str, arguments: &[Value]) -> Result<Value> {
    let span =
        Span { source: Source::from_contents(String::new(), " ".to_owned())?, line: 1, col: 1, start: 0, end: 0 };
    let blamed = Ref::new(Expr::Null { span: span.clone(), value: Value::Null, eidx: 0 });
    NATIVE.get(name).context("regorus lacks it")?.0(&span, &vec![blamed; arguments.len()], arguments, true)
}

/// In Go, `\d`, `\w`, `\s` and `\b` know only ASCII, and a class has no set operators.
fn ascii_classes(pattern: &str) -> String {
    let (mut translated, mut characters, mut in_class) = (String::new(), pattern.chars().peekable(), false);
    while let Some(character) = characters.next() {
        match (character, in_class) {
            ('\\', _) => match characters.next() {
                Some('d') => translated.push_str("[0-9]"),
                Some('D') => translated.push_str("[^0-9]"),
                Some('w') => translated.push_str("[0-9A-Za-z_]"),
                Some('W') => translated.push_str("[^0-9A-Za-z_]"),
                Some('s') => translated.push_str(r"[\t\n\f\r ]"),
                Some('S') => translated.push_str(r"[^\t\n\f\r ]"),
                Some('b') if !in_class => translated.push_str(r"(?-u:\b)"),
                Some('B') if !in_class => translated.push_str(r"(?-u:\B)"),
                Some(sign @ ('<' | '>')) => translated.push(sign),
                escaped => translated.extend(['\\'].into_iter().chain(escaped)),
            },
            ('[', false) => {
                in_class = true;
                translated.push('[');
                translated.extend(characters.next_if_eq(&'^'));
                translated.extend(characters.next_if_eq(&']'));
            }
            ('[', true) if characters.peek() == Some(&':') => {
                translated.push('[');
                translated.extend(characters.by_ref().take_while(|inner| *inner != ']').chain([']']));
            }
            ('[' | '&' | '~', true) => translated.extend(['\\', character]),
            _ => {
                in_class &= character != ']';
                translated.push(character);
            }
        }
    }
    translated
}

fn with_pattern(name: &str, position: usize, arguments: &[Value]) -> Result<Value> {
    let mut arguments = arguments.to_vec();
    match text(&arguments[position]) {
        Ok(pattern) => arguments[position] = ascii_classes(pattern).into(),
        Err(_) if name == "regex.is_valid" => return Ok(false.into()),
        Err(error) => return Err(error),
    }
    native(name, &arguments)
}

fn submatches(arguments: &[Value]) -> Result<Value> {
    let pattern = regex::Regex::new(&ascii_classes(text(&arguments[0])?))?;
    let most = usize::try_from(arguments[2].as_i64()?).unwrap_or(usize::MAX);
    let matches = pattern.captures_iter(text(&arguments[1])?).take(most).map(|groups| {
        let groups = groups.iter().map(|group| group.map_or("", |group| group.as_str()).into());
        groups.collect::<Vec<Value>>().into()
    });
    Ok(matches.collect::<Vec<Value>>().into())
}

/// Go maps one character to one, so `ß` stays.
fn upper(arguments: &[Value]) -> Result<Value> {
    let one_to_one = |character: char| {
        Some(character.to_uppercase()).filter(|upper| upper.len() == 1).and_then(|mut upper| upper.next())
    };
    Ok(text(&arguments[0])?
        .chars()
        .map(|character| one_to_one(character).unwrap_or(character))
        .collect::<String>()
        .into())
}

/// Go formats any string and array somehow. Were a failure here undefined, a `deny` would quietly not fire.
fn sprintf(arguments: &[Value]) -> Result<Value> {
    text(&arguments[0])?;
    arguments[1].as_array()?;
    native("sprintf", arguments).map_err(|error| Unsupported(error.to_string()).into())
}

/// Go lets a day run over into the next month, so 31 January plus a month is in March.
fn add_date(arguments: &[Value]) -> Result<Value> {
    let in_same_zone = |time: Value| match &arguments[0] {
        Value::Array(pair) => [time].into_iter().chain(pair.get(1).cloned()).collect::<Vec<_>>().into(),
        _ => time,
    };
    let past_first = native("time.date", &arguments[..1])?[2].as_i64()? - 1;
    let zero = || Value::from(0_i64);
    let first = native("time.add_date", &[arguments[0].clone(), zero(), zero(), (-past_first).into()])?;
    let days = arguments[3].as_i64()?.saturating_add(past_first);
    native("time.add_date", &[in_same_zone(first), arguments[1].clone(), arguments[2].clone(), days.into()])
}

fn without_v(name: &str, arguments: &[Value]) -> Result<Value> {
    let bare = |version: &Value| text(version).ok().and_then(|version| version.strip_prefix('v')).map(Value::from);
    let arguments: Vec<_> = arguments.iter().map(|version| bare(version).unwrap_or_else(|| version.clone())).collect();
    native(name, &arguments).or_else(|error| if name == "semver.is_valid" { Ok(false.into()) } else { Err(error) })
}

fn url_encode(name: &str, arguments: &[Value]) -> Result<Value> {
    Ok(text(&native(name, arguments)?)?.replace("%7E", "~").replace('*', "%2A").into())
}

/// Go escapes what is special in HTML, which matters once the text is hashed.
fn marshal(arguments: &[Value]) -> Result<Value> {
    let escape = |json: String, sign: char| json.replace(sign, &format!("\\u{:04x}", u32::from(sign)));
    Ok(['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(crate::json::write(&arguments[0]), escape).into())
}
