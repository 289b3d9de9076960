//! All that a schema says of one value, with its references and combinations worked out.
//!
//! Where there are alternatives, it holds a value only to what they all ask, and knows the members that any of them has.
//! So it refuses no value that the schema allows.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use pointsman_shape::{Bound, Types, is_same};
use serde_json::{Value, json};

use super::document::{self, Documents, Node};

/// Past these, a part of the schema is taken to allow anything.
const MOST_ALTERNATIVES: usize = 1_024;
const MOST_EXPANSIONS: usize = 10_000;
const DEEPEST_EXPANSION: usize = 64;

/// Schemas that all hold. Only their own keywords count: those that combine others have been worked out.
type Alternative<'a> = Vec<Node<'a>>;

#[derive(Clone)]
pub(super) struct View<'a> {
    documents: &'a Documents,
    alternatives: Vec<Alternative<'a>>,
}

static OPEN: LazyLock<Value> = LazyLock::new(|| json!({"additionalProperties": true}));
static NULL: LazyLock<Value> = LazyLock::new(|| json!({"type": "null"}));

impl<'a> Node<'a> {
    pub(super) fn get(self, keyword: &str) -> Option<Self> {
        Some(Self { schema: self.schema.get(keyword)?, ..self })
    }

    /// The schemas in a keyword's list or object.
    pub(super) fn each(self, keyword: &str) -> Vec<Self> {
        let value = &self.schema[keyword];
        let all =
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|all| all.values()));
        all.map(|schema| Self { schema, ..self }).collect()
    }

    pub(super) fn required(self) -> impl Iterator<Item = &'a str> {
        self.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    fn names(self) -> impl Iterator<Item = &'a str> {
        let listed = self.schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
        listed.map(String::as_str).chain(self.required())
    }

    /// What holds for members that it does not list. A view matches no patterns, so with those nothing is known.
    fn others(self) -> Option<Self> {
        self.get("additionalProperties").filter(|_| self.get("patternProperties").is_none())
    }

    fn choices(self) -> Option<Vec<&'a Value>> {
        let listed =
            || Some(self.schema["enum"].as_array()?.iter().chain(self.is_nullable().then_some(&Value::Null)).collect());
        self.schema.get("const").map(|only| vec![only]).or_else(listed)
    }

    /// OpenAPI 3.0's way to allow null.
    pub(super) fn is_nullable(self) -> bool {
        self.schema["nullable"] == true
    }

    /// Each name in a keyword's object, with its schema.
    pub(super) fn named(self, keyword: &str) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let all = self.schema[keyword].as_object().into_iter().flatten();
        all.map(move |(name, schema)| (name.as_str(), Self { schema, ..self }))
    }

    /// The schemas of a tuple's items, and that of all further ones.
    pub(super) fn items(self) -> (Vec<Self>, Option<Self>) {
        match self.schema["items"].is_array() {
            true => (self.each("items"), self.get("additionalItems")),
            false => (self.each("prefixItems"), self.get("items")),
        }
    }

    pub(super) fn stated_types(self) -> Types {
        let named = |name: &Value| name.as_str().and_then(Types::named).unwrap_or(Types::NONE);
        match &self.schema["type"] {
            _ if *self.schema == false => Types::NONE,
            Value::Null => Types::ANY,
            Value::Array(names) => union(names.iter().map(named)),
            name => named(name),
        }
    }

    fn types(self) -> Types {
        let stated = self.stated_types() | if self.is_nullable() { Types::NULL } else { Types::NONE };
        let of_choice = |choice| Some(Types::of(choice)).filter(|own| *own != Types::FRACTION).unwrap_or(Types::NUMBER);
        stated & self.choices().map_or(Types::ANY, |choices| union(choices.into_iter().map(of_choice)))
    }

    pub(super) fn bounds(self, [inclusive, exclusive]: [&str; 2]) -> impl Iterator<Item = Bound> {
        let bound = |keyword, exclusive| Some(Bound { at: self.schema.get(keyword)?.as_number()?.clone(), exclusive });
        // In draft 4, the one keyword says whether the other is exclusive.
        [bound(inclusive, self.schema[exclusive] == true), bound(exclusive, true)].into_iter().flatten()
    }
}

fn union(types: impl Iterator<Item = Types>) -> Types {
    types.fold(Types::NONE, |all, one| all | one)
}

fn types_of(alternative: &Alternative) -> Types {
    alternative.iter().fold(Types::ANY, |all, node| all & node.types())
}

struct Expander<'a> {
    documents: &'a Documents,
    left: Cell<usize>,
}

impl<'a> Expander<'a> {
    fn anything() -> Vec<Alternative<'a>> {
        vec![vec![Node { file: 0, schema: &OPEN }]]
    }

    fn all_of(&self, nodes: impl IntoIterator<Item = Node<'a>>, depth: usize) -> Vec<Alternative<'a>> {
        nodes.into_iter().fold(vec![Vec::new()], |so_far, node| Self::both(so_far, self.expand(node, depth)))
    }

    fn both(left: Vec<Alternative<'a>>, right: Vec<Alternative<'a>>) -> Vec<Alternative<'a>> {
        let right = if left.len() * right.len() > MOST_ALTERNATIVES { Self::anything() } else { right };
        let pairs = left.iter().flat_map(|left| right.iter().map(|right| [&left[..], right].concat()));
        pairs.filter(|both| types_of(both) != Types::NONE).collect()
    }

    fn expand(&self, node: Node<'a>, depth: usize) -> Vec<Alternative<'a>> {
        if depth > DEEPEST_EXPANSION || self.left.replace(self.left.get().saturating_sub(1)) == 0 {
            return Self::anything();
        }
        let target = self.documents.target(node);
        if let Some(target) = target.filter(|_| self.documents.is_old(node)) {
            return self.expand(target, depth + 1);
        }
        let any_of =
            |nodes: Vec<Option<Node<'a>>>| nodes.into_iter().flat_map(|one| self.all_of(one, depth + 1)).collect();
        let mut all =
            Self::both(vec![vec![node]], self.all_of(target.into_iter().chain(node.each("allOf")), depth + 1));
        for keyword in ["anyOf", "oneOf"].into_iter().filter(|keyword| node.get(keyword).is_some()) {
            all = Self::both(all, any_of(node.each(keyword).into_iter().map(Some).collect()));
        }
        if node.get("if").is_some() {
            all = Self::both(all, any_of(vec![node.get("then"), node.get("else")]));
        }
        for dependent in node.each("dependentSchemas") {
            all = Self::both(all, any_of(vec![Some(dependent), None]));
        }
        // Beside a reference or a combination, it is meant for the whole.
        all.extend(node.is_nullable().then(|| vec![Node { schema: &NULL, ..node }]));
        all
    }
}

impl<'a> View<'a> {
    pub(super) fn of(documents: &'a Documents) -> Self {
        Self { documents, alternatives: Vec::new() }.any_of([documents.root().into_iter().collect()])
    }

    fn any_of(&self, alternatives: impl IntoIterator<Item = Vec<Node<'a>>>) -> Self {
        let expander = Expander { documents: self.documents, left: Cell::new(MOST_EXPANSIONS) };
        let mut alternatives: Vec<_> = alternatives.into_iter().flat_map(|nodes| expander.all_of(nodes, 0)).collect();
        alternatives.sort_by_cached_key(identity);
        alternatives.dedup_by_key(|alternative| identity(alternative));
        let alternatives = if alternatives.len() > MOST_ALTERNATIVES { Expander::anything() } else { alternatives };
        Self { documents: self.documents, alternatives }
    }

    fn allowing(&self, types: Types) -> impl Iterator<Item = &Alternative<'a>> {
        self.alternatives.iter().filter(move |alternative| types_of(alternative).allows(types))
    }

    /// Views with the same one say the same, which shows where a schema recurs.
    pub(super) fn identity(&self) -> Vec<Vec<usize>> {
        self.alternatives.iter().map(identity).collect()
    }

    pub(super) fn says_anything(&self) -> bool {
        self.alternatives.iter().flatten().any(|node| node.schema.is_object())
    }

    pub(super) fn types(&self) -> Types {
        union(self.alternatives.iter().map(types_of))
    }

    /// The members that it lists.
    pub(super) fn names(&self) -> BTreeSet<&'a str> {
        self.allowing(Types::OBJECT).flatten().flat_map(|node| node.names()).collect()
    }

    /// Whether it expects members that it does not list: it says so, or it lists none at all. JSON Schema allows them
    /// by default, but then no misspelling could ever be found.
    pub(super) fn is_open(&self) -> bool {
        let opens = |node: &Node| {
            ["additionalProperties", "unevaluatedProperties", "patternProperties"]
                .iter()
                .any(|keyword| node.schema.get(keyword).is_some_and(|schema| *schema != false))
        };
        let nodes = || self.allowing(Types::OBJECT).flatten();
        let is_closed = nodes().any(|node| node.schema["additionalProperties"] == false) || !self.names().is_empty();
        nodes().any(opens) || !is_closed && self.types().allows(Types::OBJECT)
    }

    pub(super) fn requires(&self, name: &str) -> bool {
        self.allowing(Types::OBJECT).all(|all| all.iter().any(|node| node.required().any(|own| own == name)))
    }

    /// With `None`, any member that it does not list.
    pub(super) fn member(&self, name: Option<&str>) -> Self {
        let of_node =
            |node: &Node<'a>| name.and_then(|name| node.get("properties")?.get(name)).or_else(|| node.others());
        self.any_of(self.allowing(Types::OBJECT).map(|all| all.iter().filter_map(of_node).collect()))
    }

    /// Any item, also of a tuple.
    pub(super) fn items(&self) -> Self {
        let of_node = |node: &Node<'a>| -> Vec<Option<Node<'a>>> {
            let (first, rest) = node.items();
            first.into_iter().map(Some).chain([rest]).collect()
        };
        let of_alternative = |all: &Alternative<'a>| {
            let (plain, tuples): (Vec<_>, Vec<_>) = all.iter().map(of_node).partition(|each| each.len() == 1);
            let plain: Vec<_> = plain.into_iter().flatten().flatten().collect();
            let places = tuples.into_iter().next().unwrap_or_else(|| vec![None]);
            places.into_iter().map(move |place| plain.iter().copied().chain(place).collect::<Vec<_>>())
        };
        self.any_of(self.allowing(Types::LIST).flat_map(of_alternative))
    }

    /// Any item or member.
    pub(super) fn each(&self) -> Self {
        let members =
            self.names().into_iter().map(Some).chain(self.is_open().then_some(None)).map(|name| self.member(name));
        let alternatives = members.chain([self.items()]).flat_map(|view| view.alternatives).collect();
        Self { documents: self.documents, alternatives }
    }

    /// The only texts, numbers, booleans and nulls that it allows, if it lists them.
    pub(super) fn choices(&self) -> Option<Vec<Value>> {
        let mut choices: Vec<Value> = Vec::new();
        for alternative in self.allowing(Types::NULL | Types::BOOLEAN | Types::NUMBER | Types::TEXT) {
            let only_null = (types_of(alternative) == Types::NULL).then(|| vec![&Value::Null]);
            let lists: Vec<_> = alternative.iter().filter_map(|node| node.choices()).chain(only_null).collect();
            let is_in_all = |choice: &&Value| lists[1..].iter().all(|list| list.iter().any(|own| is_same(own, choice)));
            choices.extend(lists.first()?.iter().copied().filter(is_in_all).cloned());
        }
        let are_listed = self.alternatives.iter().flatten().any(|node| node.choices().is_some());
        are_listed.then_some(choices)
    }

    pub(super) fn minimum(&self) -> Option<Bound> {
        self.bound(["minimum", "exclusiveMinimum"], 1.0)
    }

    pub(super) fn maximum(&self) -> Option<Bound> {
        self.bound(["maximum", "exclusiveMaximum"], -1.0)
    }

    /// The loosest of each alternative's tightest.
    fn bound(&self, keywords: [&str; 2], inwards: f64) -> Option<Bound> {
        let tighter = |left: &Bound, right: &Bound| {
            (left.value() * inwards).total_cmp(&(right.value() * inwards)).then(left.exclusive.cmp(&right.exclusive))
        };
        let tightest = |all: &Alternative| all.iter().flat_map(|node| node.bounds(keywords)).max_by(tighter);
        self.allowing(Types::NUMBER).map(tightest).collect::<Option<Vec<_>>>()?.into_iter().min_by(tighter)
    }
}

fn identity(alternative: &Alternative) -> Vec<usize> {
    alternative.iter().map(|node| document::identity(node.schema)).collect()
}
