//! Rego's values.
//!
//! A value is never changed and never freed: an instance makes one call and is then rewound. So a value is
//! one pointer that costs nothing to copy, and reading a constant dirties no page of the image.

pub mod bytes;
mod float;
pub mod json;
pub mod number;
mod show;

use std::cmp::Ordering;

pub use number::Decimal;
pub use show::quote;

pub type Value = &'static Node;
pub type Member = (Value, Value);

/// The variants stand in the order in which OPA sorts their types.
#[derive(Debug)]
pub enum Node {
    Null,
    Bool(bool),
    Int(i64),
    /// Any number that is not written as a 64-bit integer.
    Decimal(&'static Decimal),
    String(&'static str),
    Array(&'static [Value]),
    /// Sorted by key, with no key twice.
    Object(&'static [Member]),
    /// Sorted, with no item twice.
    Set(&'static [Value]),
}

pub const NULL: Value = &Node::Null;
pub const TRUE: Value = &Node::Bool(true);
pub const FALSE: Value = &Node::Bool(false);
pub const EMPTY_ARRAY: Value = &Node::Array(&[]);
pub const EMPTY_OBJECT: Value = &Node::Object(&[]);

/// Up to this many members, looking at each is quicker than halving.
const FEW_MEMBERS: usize = 12;

static SMALL_INTEGERS: [Node; 128] = {
    let mut table = [const { Node::Null }; _];
    let mut index = 0;
    while index < table.len() {
        table[index] = Node::Int(index as i64);
        index += 1;
    }
    table
};

#[inline]
pub fn boolean(holds: bool) -> Value {
    if holds { TRUE } else { FALSE }
}

#[inline]
pub fn int(number: i64) -> Value {
    let small = usize::try_from(number).ok().and_then(|index| SMALL_INTEGERS.get(index));
    small.unwrap_or_else(|| Node::Int(number).keep())
}

#[inline]
pub fn size(count: usize) -> Value {
    int(count as i64)
}

/// A string that shares its text, such as a part of another.
#[inline]
pub fn text(text: &'static str) -> Value {
    Node::String(text).keep()
}

pub fn string(owned: impl Into<String>) -> Value {
    text(owned.into().leak())
}

pub fn array(items: impl IntoIterator<Item = Value>) -> Value {
    Node::Array(Vec::from_iter(items).leak()).keep()
}

pub fn set(items: impl IntoIterator<Item = Value>) -> Value {
    let mut items = Vec::from_iter(items);
    sort(&mut items);
    items.dedup();
    Node::Set(items.leak()).keep()
}

/// Keeps equal items in their order.
pub fn sort(items: &mut [Value]) {
    items.sort();
}

pub fn sort_members(members: &mut [Member]) {
    members.sort_by_key(|(key, _)| *key);
}

/// Makes an object. Of two members with one key, the later gives the value.
pub fn object(members: impl IntoIterator<Item = Member>) -> Value {
    object_of(Vec::from_iter(members))
}

fn object_of(mut members: Vec<Member>) -> Value {
    sort_members(&mut members);
    members.dedup_by(|later, earlier| {
        let is_repeat = later.0 == earlier.0;
        if is_repeat {
            earlier.1 = later.1;
        }
        is_repeat
    });
    Node::Object(members.leak()).keep()
}

/// An object with these names.
pub fn record(members: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    object(members.into_iter().map(|(name, member)| (text(name), member)))
}

impl Node {
    #[inline]
    pub fn keep(self) -> Value {
        Box::leak(Box::new(self))
    }

    /// What `self[key]` gives.
    pub fn get(&self, key: &Self) -> Option<Value> {
        self.get_inline(key)
    }

    /// The same, for the machine's loop, where the call would cost as much as the search.
    #[inline(always)]
    pub fn get_inline(&self, key: &Self) -> Option<Value> {
        match (self, key) {
            (Self::Object(members), Self::String(name)) if members.len() <= FEW_MEMBERS => {
                for (own, value) in *members {
                    if matches!(own, Self::String(own) if same_text(own, name)) {
                        return Some(value);
                    }
                }
                None
            }
            (Self::Array(items), Self::Int(index)) => items.get(usize::try_from(*index).ok()?).copied(),
            _ => self.search(key),
        }
    }

    #[inline(never)]
    fn search(&self, key: &Self) -> Option<Value> {
        match self {
            Self::Object(members) => Some(members[members.binary_search_by(|member| member.0.cmp(key)).ok()?].1),
            Self::Set(items) => Some(items[items.binary_search_by(|item| (**item).cmp(key)).ok()?]),
            _ => None,
        }
    }

    #[inline]
    pub fn at(&'static self, path: &[Value]) -> Option<Value> {
        path.iter().try_fold(self, |value, key| value.get(key))
    }

    /// Like `get`, for a part of `data`. OPA's store has paths of text, so there `2` and `"2"` are one key.
    pub fn get_stored(&self, key: &Self) -> Option<Value> {
        self.get(key).or_else(|| match (self, key) {
            (Self::Object(_), Self::Int(_) | Self::Decimal(_)) => self.get(string(number::to_text(key))),
            (Self::Array(items), Self::String(index)) => items.get(index.parse::<usize>().ok()?).copied(),
            _ => None,
        })
    }

    pub fn at_stored(&'static self, path: &[Value]) -> Option<Value> {
        path.iter().try_fold(self, |value, key| value.get_stored(key))
    }

    pub fn field(&self, name: &'static str) -> Option<Value> {
        self.get(&Self::String(name))
    }

    /// The key and value at a position in a collection.
    #[inline]
    pub fn entry(&self, position: usize) -> Option<Member> {
        match self {
            Self::Array(items) => items.get(position).map(|item| (size(position), *item)),
            Self::Object(members) => members.get(position).copied(),
            Self::Set(items) => items.get(position).map(|item| (*item, *item)),
            _ => None,
        }
    }

    #[inline]
    pub fn value_at(&self, position: usize) -> Option<Value> {
        match self {
            Self::Array(items) | Self::Set(items) => items.get(position).copied(),
            Self::Object(members) => members.get(position).map(|member| member.1),
            _ => None,
        }
    }

    /// Nothing, unless it is a collection.
    pub fn entries(&self) -> impl Iterator<Item = Member> {
        (0..).map_while(|position| self.entry(position))
    }

    /// What `item in self` gives.
    pub fn has(&self, item: &Self) -> bool {
        match self {
            Self::Array(items) => items.contains(&item),
            Self::Object(members) => members.iter().any(|member| member.1 == item),
            Self::Set(_) => self.search(item).is_some(),
            _ => false,
        }
    }

    /// A copy with `value` at `path`. Whatever is in the way and is no object gives way to one.
    pub fn with(&'static self, path: &[Value], value: Value) -> Value {
        let Some((key, rest)) = path.split_first() else { return value };
        let members = self.as_members().unwrap_or_default();
        let inner = Self::Object(members).get(key).unwrap_or(NULL);
        object(members.iter().copied().chain([(*key, inner.with(rest, value))]))
    }

    /// Merges two values wherever both are objects. Elsewhere `other` wins.
    pub fn merged(&'static self, other: Value) -> Value {
        match (self, other) {
            (Self::Object(_), Self::Object([])) => self,
            (Self::Object(own @ [_, ..]), Self::Object(others)) => {
                let merge = |&(key, value): &Member| (key, self.get(key).map_or(value, |own| own.merged(value)));
                object(own.iter().copied().chain(others.iter().map(merge)))
            }
            _ => other,
        }
    }

    pub fn as_text(&self) -> Option<&'static str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_members(&self) -> Option<&'static [Member]> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    /// The items of an array or a set.
    pub fn as_items(&self) -> Option<&'static [Value]> {
        if let Self::Array(items) | Self::Set(items) = self { Some(items) } else { None }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Decimal(_))
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_) | Self::Set(_))
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Self::Bool(false))
    }

    pub fn type_name(&self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object", "set"][self.rank()]
    }

    fn rank(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Int(_) | Self::Decimal(_) => 2,
            Self::String(_) => 3,
            Self::Array(_) => 4,
            Self::Object(_) => 5,
            Self::Set(_) => 6,
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            _ if std::ptr::eq(self, other) => Ordering::Equal,
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Array(left), Self::Array(right)) | (Self::Set(left), Self::Set(right)) => left.cmp(right),
            (Self::Object(left), Self::Object(right)) => left.cmp(right),
            _ if self.is_number() && other.is_number() => number::compare(self, other),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

/// Most texts are short and differ early, where a call to `memcmp` costs more than the comparing.
#[inline]
fn order_of_texts(left: &str, right: &str) -> Ordering {
    let difference = left.bytes().zip(right.bytes()).find(|(left, right)| left != right);
    difference.map_or_else(|| left.len().cmp(&right.len()), |(left, right)| left.cmp(&right))
}

/// A short text is compared by its two ends, which overlap. Each turn of a loop would have its fuel and its time checked.
#[inline(always)]
fn same_text(left: &str, right: &str) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    let (left, right) = (left.as_bytes(), right.as_bytes());
    left.len() == right.len()
        && match left.len() {
            ..2 => left.first() == right.first(),
            2..4 => same_ends::<2>(left, right),
            4..8 => same_ends::<4>(left, right),
            8..=16 => same_ends::<8>(left, right),
            _ => left == right,
        }
}

impl Ord for Node {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::String(left), Self::String(right)) => order_of_texts(left, right),
            (Self::Int(left), Self::Int(right)) => left.cmp(right),
            _ => self.compare(other),
        }
    }
}

impl PartialOrd for Node {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Node {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::String(left), Self::String(right)) => same_text(left, right),
            (Self::Int(left), Self::Int(right)) => left == right,
            _ => self.compare(other).is_eq(),
        }
    }
}

impl Eq for Node {}

#[cfg(test)]
mod tests {
    use super::same_text;

    #[test]
    fn texts_that_differ_in_any_one_place_are_not_the_same() {
        for length in 0..20 {
            let text = "a".repeat(length);
            assert!(same_text(&text, &text.clone()) && !same_text(&text, &format!("{text}a")));
            (0..length).for_each(|at| assert!(!same_text(&text, &format!("{}b{}", &text[..at], &text[at + 1..]))));
        }
    }
}
