use serde_json::{Map, Value};

use crate::{pace, room};

/// `; did you mean …?` with up to three candidates that are near the name, or nothing.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    // Bounded, so that many mistakes in a large flow do not cost their product.
    const CANDIDATES: usize = 500;
    const LONGEST: usize = 64;
    /// The fuel that it costs to compare one pair of bytes.
    const FUEL: usize = 16;
    let folded = name.trim().to_lowercase();
    let allowed = (folded.chars().count() / 3).clamp(1, 3);
    let short = candidates.into_iter().take(CANDIDATES).filter(|candidate| candidate.len().max(name.len()) <= LONGEST);
    let short = Vec::from_iter(short);
    pace::give_way();
    if room::spend((FUEL * name.len() * short.iter().map(|candidate| candidate.len()).sum::<usize>()) as u64).is_err() {
        return String::new();
    }
    let scored =
        short.into_iter().map(|candidate| (strsim::osa_distance(&folded, &candidate.trim().to_lowercase()), candidate));
    let mut near: Vec<_> = scored
        .filter(|(distance, candidate)| *distance <= allowed && *distance < candidate.len() && *candidate != name)
        .collect();
    near.sort_unstable();
    near.dedup();
    let names: Vec<_> = near.iter().take(3).map(|(_, candidate)| *candidate).collect();
    did_you_mean(&names)
}

/// The end of a message that offers these names, or nothing if there are none.
pub fn did_you_mean(names: &[&str]) -> String {
    if names.is_empty() { String::new() } else { format!("; did you mean `{}`?", names.join("` or `")) }
}

/// Whether `given` is most likely `ours`, misspelt. It is stricter than [`nearest`], as it decides a refusal.
fn is_misspelling(given: &str, ours: &str) -> bool {
    let fold = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "").replace("ies", "y");
    if given.len() > 2 * ours.len() + 2 {
        return false;
    }
    let (given, ours) = (fold(given), fold(ours));
    // Many short words differ in their first letter alone, such as `text` and `next`.
    let may_be_near = ours.len() > 4 || ours.len() > 2 && given.chars().next() == ours.chars().next();
    given == ours || may_be_near && strsim::osa_distance(&given, &ours) <= 1 + usize::from(ours.len() > 8)
}

/// Says which member of an object stands, misspelt, in place of one of ours. Editors and Go programs write members of
/// their own and leave ours empty, so an empty member counts as absent.
pub fn misspelt_member(members: &Map<String, Value>, ours: &[&str]) -> Option<String> {
    let is_filled = |value: &Value| match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        Value::Bool(_) | Value::Number(_) => true,
    };
    let mut strays = members.iter().filter(|(name, value)| !ours.contains(&name.as_str()) && is_filled(value));
    strays.find_map(|(stray, _)| {
        let meant =
            ours.iter().find(|name| !members.get(**name).is_some_and(is_filled) && is_misspelling(stray, name))?;
        Some(format!("there is no member `{stray}`{}", did_you_mean(&[meant])))
    })
}
