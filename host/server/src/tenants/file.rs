//! Reading the tenants' file.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pointsman_base::{Error, files};
use pointsman_flow::subject;
use pointsman_rules::{Limits, Manifest, PublicKey};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::Value;

use super::terms::Terms;

const VERSION: u64 = 1;
/// A tenth of the queue, so that one tenant cannot fill it.
const QUEUED: u64 = 10_000;
const MEMORY_SHARE: usize = 256 << 20;
/// Some seconds of a core, and enough for a project of the largest size.
const PUSH_FUEL: u64 = 20_000_000_000;

#[derive(Deserialize)]
struct Versioned {
    version: Count,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Count,
    #[serde(default)]
    defaults: Section,
    #[serde(default)]
    tenants: BTreeMap<Name, Section>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Section {
    keys: Option<Vec<Key>>,
    fuel_per_second: Option<Count>,
    push_fuel: Option<Count>,
    storage: Option<Size>,
    memory_share: Option<Size>,
    fuel: Option<Count>,
    memory: Option<Size>,
    timeout: Option<Span>,
    runs: Option<Count>,
    queued: Option<Count>,
    allow_subject: Option<Vec<Pattern>>,
    allow_account: Option<Vec<String>>,
    allow_action: Option<Vec<Pattern>>,
    shared: Option<Vec<SharedName>>,
    review: Option<bool>,
    keep_calls: Option<Percentage>,
    on_finish: Option<Subject>,
}

/// A value that is checked as it is read, so that the parser says where a wrong one is. A number may be typed as text.
macro_rules! checked {
    ($name:ident($inner:ty), $read:expr) => {
        #[derive(Clone)]
        struct $name($inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
                read(parser, $read).map(Self)
            }
        }
    };
}

fn read<'de, D: Deserializer<'de>, T, E: Display>(parser: D, read: fn(&str) -> Result<T, E>) -> Result<T, D::Error> {
    let text = match Value::deserialize(parser)? {
        Value::String(text) => text,
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        other => return Err(D::Error::custom(format!("text or a number belongs here, and no {}", other.type_str()))),
    };
    read(text.trim()).map_err(D::Error::custom)
}

checked!(Key(PublicKey), str::parse::<PublicKey>);
checked!(Count(u64), |text| text.replace('_', "").parse().map_err(|_| format!("`{text}` is no whole number")));
checked!(Size(u64), |text| {
    text.parse().map(|size: bytesize::ByteSize| size.0).map_err(|_| format!("`{text}` is no size like `50MiB`"))
});
// Format 1 has `M` for months, as release e5767cc read it so.
checked!(Span(Duration), |text| {
    let span = humantime::parse_duration(text).or_else(|_| pointsman_flow::spans::parse_duration(text));
    span.map_err(|_| format!("`{text}` is no time like `2s`"))
});
checked!(Pattern(String), |text| subject::check_pattern(text).map(|()| text.to_owned()));
checked!(Subject(String), |text| subject::check_on_finish(text).map(|()| text.to_owned()));
checked!(Percentage(f64), |text| {
    let number = text.trim_end_matches('%').trim_end().parse().ok().filter(|number| (0.0..=100.0).contains(number));
    number.ok_or_else(|| format!("`{text}` is no percentage from 0 to 100"))
});
checked!(SharedName(String), |text| {
    let is_sound = text == "*" || subject::check_token(text).is_ok();
    is_sound.then(|| text.to_owned()).ok_or_else(|| format!("`{text}` is not `*`, nor a name with no dot"))
});

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name(String);

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let name = String::deserialize(parser)?;
        check_name(&name).map(|()| Self(name)).map_err(D::Error::custom)
    }
}

pub(crate) fn check_name(tenant: &str) -> Result<(), Error> {
    if !tenant.contains('.') && Manifest::new(tenant, "1").check().is_ok() {
        return Ok(());
    }
    Err(Error::input(format!("a tenant's name is letters, digits, `_` and `-`, unlike `{}`", tenant.escape_debug())))
}

impl Section {
    fn terms(&self, defaults: &Self, hosts: &Limits) -> Terms {
        macro_rules! given {
            ($key:ident) => {
                self.$key.clone().or_else(|| defaults.$key.clone())
            };
        }
        let patterns = |list: Option<Vec<Pattern>>| list.into_iter().flatten().map(|pattern| pattern.0).collect();
        let mut limits = hosts.clone();
        limits.fuel = given!(fuel).map(|fuel| fuel.0).or(hosts.fuel);
        limits.memory = given!(memory).map(|size| size.0.try_into().unwrap_or(usize::MAX)).or(hosts.memory);
        limits.timeout = given!(timeout).map(|span| span.0).or(hosts.timeout);
        // A share must have room for a call that uses all the memory that it may.
        let usual_share = MEMORY_SHARE.max(limits.memory.unwrap_or(0).saturating_mul(2));
        Terms {
            memory_share: Some(
                given!(memory_share).map_or(usual_share, |size| size.0.try_into().unwrap_or(usize::MAX)),
            ),
            push_fuel: Some(given!(push_fuel).map_or(PUSH_FUEL, |count| count.0)),
            keys: given!(keys).map(|keys| keys.into_iter().map(|key| key.0).collect()),
            fuel_per_second: given!(fuel_per_second).map(|count| count.0),
            storage: given!(storage).map(|size| size.0),
            limits: Arc::new(limits),
            runs: given!(runs).map(|count| count.0),
            queued: Some(given!(queued).map_or(QUEUED, |count| count.0)),
            subjects: patterns(given!(allow_subject)),
            accounts: given!(allow_account).unwrap_or_default(),
            actions: patterns(given!(allow_action)),
            shared: given!(shared).into_iter().flatten().map(|name| name.0).collect(),
            needs_review: given!(review).unwrap_or_default(),
            kept_calls: given!(keep_calls).map_or(0.0, |share| share.0),
            on_finish: given!(on_finish).map(|subject| subject.0),
        }
    }
}

/// Each tenant's terms. `hosts` are the limits that hold where the file gives none.
pub(super) fn read_terms(path: &Path, hosts: &Limits) -> Result<BTreeMap<String, Terms>, Error> {
    let text = files::read(path)?;
    let explain = |error: toml::de::Error| {
        let line = text[..error.span().map_or(0, |span| span.start)].split('\n').count();
        Error::input(format!("{}, line {line}: {}", files::name(path), error.message()))
    };
    let Versioned { version: Count(version) } = toml::from_str(&text).map_err(explain)?;
    if version != VERSION {
        return Err(Error::input(format!("{}: version {version} needs a newer Pointsman", files::name(path))));
    }
    let File { defaults, tenants, .. } = toml::from_str(&text).map_err(explain)?;
    Ok(tenants.into_iter().map(|(name, section)| (name.0, section.terms(&defaults, hosts))).collect())
}
