use std::collections::BTreeMap;

use pointsman_base::{Error, files, json};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::Workbench;

/// Something that an author asks for.
pub trait Operation: DeserializeOwned {
    /// Its name in a URL and in the Python and Node packages.
    const NAME: &str;

    /// What it gives. A mistake that it was asked to look for is a part of this, and is no error.
    type Output: Serialize;

    /// Does it. This blocks.
    fn run(&self, bench: &Workbench) -> Result<Self::Output, Error>;
}

/// Takes the members with these names out of a JSON object, and reads them as one value. It also gives the rest.
pub fn take_members<T: DeserializeOwned>(object: &str, names: &[&str]) -> Result<(T, String), Error> {
    let object = Some(files::without_mark(object)).filter(|text| !text.trim().is_empty()).unwrap_or("{}");
    let members: BTreeMap<String, &RawValue> =
        serde_json::from_str(object).map_err(|why| Error::input(format!("the request is no JSON object: {why}")))?;
    let (taken, rest): (BTreeMap<_, _>, BTreeMap<_, _>) =
        members.into_iter().partition(|(name, _)| names.contains(&name.as_str()));
    let [taken, rest] = [taken, rest].map(|members| serde_json::to_string(&members).map_err(Error::input));
    Ok((parse_part(&taken?)?, rest?))
}

/// Reads a part of a request. Its lines and columns are not those of the text that the user sent, so errors omit them.
pub(crate) fn parse_part<T: DeserializeOwned>(part: &str) -> Result<T, Error> {
    json::parse(part).map_err(|mut why| {
        why.message.truncate(why.message.rfind(" at line ").unwrap_or(why.message.len()));
        why
    })
}
