//! OPA's builtins. Those that regorus gets right, and that are not worth the cost of our own, are in `borrowed`.

mod arguments;
mod borrowed;
mod certificates;
mod collections;
mod encodings;
mod glob_syntax;
mod globs;
mod graphs;
mod hashes;
mod jwt;
mod layouts;
mod narrowing;
mod net;
mod numbers;
mod objects;
pub mod patterns;
mod pointers;
mod regex;
mod regex_syntax;
mod schemas;
mod signatures;
mod sprintf;
mod strings;
mod templates;
mod time;
mod units;
mod urls;
mod yaml;
mod zones;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use borrowed::start_call;
pub use graphs::WALK_VALUES;
pub use strings::TEMPLATE;

use crate::value::{Node, Value, number};

pub type Answer<T = Value> = Result<T, Fault>;

#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub arity: usize,
    /// It is only ever given that many arguments.
    pub run: fn(&[Value]) -> Answer,
    pub nature: Nature,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// Its cost is near the size of its arguments.
    Pure,
    /// Pure, and only in Rego v0.
    Older,
    /// It may cost far more than that, or it reads the clock, draws a number or prints.
    OnlyInCalls,
    /// OPA has it, and we do not.
    Missing,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The result is undefined. That is no error, even when builtins are strict.
    #[error("it is undefined")]
    Undefined,
    #[error("expected {wanted}, but got {}", found.type_name())]
    Type { wanted: &'static str, found: Value },
    #[error("{0}")]
    Invalid(String),
    /// An error even when builtins are lenient, as OPA would have an answer or stop too.
    #[error("{0}")]
    Fatal(String),
}

impl From<number::OutOfRange> for Fault {
    fn from(why: number::OutOfRange) -> Self {
        Self::Fatal(why.to_string())
    }
}

fn invalid(why: impl ToString) -> Fault {
    Fault::Invalid(why.to_string())
}

const fn pure(name: &'static str, arity: usize, run: fn(&[Value]) -> Answer) -> Builtin {
    Builtin { name, arity, run, nature: Nature::Pure }
}

const fn older(name: &'static str, arity: usize, run: fn(&[Value]) -> Answer) -> Builtin {
    Builtin { name, arity, run, nature: Nature::Older }
}

const fn in_calls(name: &'static str, arity: usize, run: fn(&[Value]) -> Answer) -> Builtin {
    Builtin { name, arity, run, nature: Nature::OnlyInCalls }
}

/// It is known, so that `with` can stand in for it.
const fn missing(name: &'static str, arity: usize) -> Builtin {
    let run = |_: &[Value]| Err(Fault::Fatal("it is not supported in the sandbox".to_owned()));
    Builtin { name, arity, run, nature: Nature::Missing }
}

pub static IDENTITY: Builtin = pure("internal.identity", 1, |given| Ok(given[0]));

static OTHERS: &[Builtin] = &[
    missing("crypto.parse_private_keys", 1),
    missing("crypto.x509.parse_and_verify_certificates", 1),
    missing("crypto.x509.parse_and_verify_certificates_with_options", 2),
    missing("crypto.x509.parse_certificate_request", 1),
    missing("crypto.x509.parse_keypair", 2),
    missing("crypto.x509.parse_rsa_private_key", 1),
    missing("graphql.is_valid", 2),
    missing("graphql.parse", 2),
    missing("graphql.parse_and_verify", 2),
    missing("graphql.parse_query", 1),
    missing("graphql.parse_schema", 1),
    missing("graphql.schema_is_valid", 1),
    missing("http.send", 1),
    missing("io.jwt.encode_sign", 3),
    missing("io.jwt.encode_sign_raw", 3),
    missing("net.lookup_ip_addr", 1),
    missing("opa.runtime", 0),
    missing("providers.aws.sign_req", 3),
    missing("rego.parse_module", 2),
    // The compiler puts their values in their place.
    missing("rego.metadata.chain", 0),
    missing("rego.metadata.rule", 0),
];

static ALL: LazyLock<BTreeMap<&str, &Builtin>> = LazyLock::new(|| {
    let tables = [
        borrowed::BUILTINS,
        certificates::BUILTINS,
        collections::BUILTINS,
        encodings::BUILTINS,
        globs::BUILTINS,
        graphs::BUILTINS,
        hashes::BUILTINS,
        jwt::BUILTINS,
        net::BUILTINS,
        numbers::BUILTINS,
        objects::BUILTINS,
        pointers::BUILTINS,
        regex::BUILTINS,
        schemas::BUILTINS,
        strings::BUILTINS,
        templates::BUILTINS,
        time::BUILTINS,
        units::BUILTINS,
        urls::BUILTINS,
        yaml::BUILTINS,
        OTHERS,
    ];
    tables.into_iter().flatten().map(|builtin| (builtin.name, builtin)).collect()
});

pub fn initialize() {
    LazyLock::force(&ALL);
    LazyLock::force(&encodings::DECODERS);
    borrowed::initialize();
    // The first hash map draws its keys, which compiling may not.
    std::hint::black_box(std::hash::RandomState::new());
}

pub fn find(name: &str) -> Option<&'static Builtin> {
    ALL.get(name).copied()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.keys().copied()
}

impl Builtin {
    pub fn is_foldable(&self) -> bool {
        matches!(self.nature, Nature::Pure | Nature::Older)
    }

    /// Roughly, in the machine's instructions.
    pub fn cost(&self, arguments: &[Value]) -> usize {
        const LOOKS_UP: [&str; 4] = ["count", "object.get", "internal.member_2", "internal.member_3"];
        let sizes = arguments.iter().map(|argument| weight(argument, 3));
        match (self.name, arguments) {
            ("numbers.range" | "numbers.range_step", [Node::Int(from), Node::Int(to), ..]) => {
                usize::try_from(from.abs_diff(*to)).unwrap_or(usize::MAX)
            }
            ("numbers.range" | "numbers.range_step", _) => usize::MAX,
            // Their result can be as large as the product of their arguments.
            ("concat" | "replace" | "strings.replace_n", _) => {
                sizes.fold(1_usize, |cost, size| cost.saturating_mul(size + 1))
            }
            (name, _) if LOOKS_UP.contains(&name) && !matches!(arguments, [.., Node::Array(_)]) => 10,
            _ => sizes.fold(10, usize::saturating_add),
        }
    }
}

fn weight(value: &Node, levels: usize) -> usize {
    match value {
        Node::String(text) => text.len() / 4,
        Node::Decimal(_) => 100,
        _ if levels == 0 => 1,
        _ => value.entries().map(|(_, part)| weight(part, levels - 1)).fold(1, usize::saturating_add),
    }
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Builtin {}

impl PartialOrd for Builtin {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Builtin {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.cmp(other.name)
    }
}
