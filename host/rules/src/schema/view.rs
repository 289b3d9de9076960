//! All that a schema says of one value, with its references and combinations worked out.
//!
//! Where there are alternatives, it holds a value only to what they all ask, and knows the members that any of them has.
//! So it refuses no value that the schema allows.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use pointsman_contract::shape::{Bound, Types, is_same};
use serde_json::{Value, json};

use super::document::{self, Documents, Node};
use super::work::Work;

/// Past these, a part of the schema is taken to allow anything.
const MOST_ALTERNATIVES: usize = 1_024;
const MOST_EXPANSIONS: usize = 10_000;
const DEEPEST_EXPANSION: usize = 64;
const STEPS_PER_EXPANSION: usize = 16;

/// Schemas that all hold. Only their own keywords count: those that combine others have been worked out.
#[derive(Clone)]
struct Alternative<'a> {
    nodes: Vec<Node<'a>>,
    /// The types that all of its schemas allow.
    types: Types,
}

#[derive(Clone)]
pub(super) struct View<'a> {
    documents: &'a Documents,
    alternatives: Vec<Alternative<'a>>,
    pub(super) work: Work,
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

impl<'a> Alternative<'a> {
    fn of(node: Node<'a>) -> Self {
        Self { nodes: vec![node], types: node.types() }
    }
}

/// Choices that are the same have the same key, and few others do.
fn key_of(choice: &Value) -> (u64, &str) {
    let size = choice.as_array().map(Vec::len).or(choice.as_object().map(|members| members.len()));
    let number = choice.as_f64().map(|number| (number + 0.0).to_bits());
    (number.or(size.map(|size| size as u64)).unwrap_or_default(), choice.as_str().unwrap_or_default())
}

struct Expander<'a> {
    documents: &'a Documents,
    left: Cell<usize>,
    work: Work,
}

impl<'a> Expander<'a> {
    fn anything() -> Vec<Alternative<'a>> {
        vec![Alternative::of(Node { file: 0, schema: &OPEN })]
    }

    fn all_of(&self, nodes: impl IntoIterator<Item = Node<'a>>, depth: usize) -> Vec<Alternative<'a>> {
        let nothing_said = vec![Alternative { nodes: Vec::new(), types: Types::ANY }];
        let nodes = nodes.into_iter().take_while(|_| self.work.spend(1));
        nodes.fold(nothing_said, |so_far, node| self.both(so_far, self.expand(node, depth)))
    }

    fn both(&self, left: Vec<Alternative<'a>>, right: Vec<Alternative<'a>>) -> Vec<Alternative<'a>> {
        let right = if left.len() * right.len() > MOST_ALTERNATIVES { Self::anything() } else { right };
        let Some((last, others)) = right.split_last() else { return Vec::new() };
        let mut pairs = Vec::new();
        let mut add = |mut left: Alternative<'a>, right: &Alternative<'a>| {
            left.nodes.extend(&right.nodes);
            left.types = left.types & right.types;
            pairs.extend((left.types != Types::NONE).then_some(left));
        };
        let steps_right: usize = right.iter().map(|right| 1 + right.nodes.len()).sum();
        for left in left.into_iter().take_while(|left| self.work.spend(steps_right + others.len() * left.nodes.len())) {
            others.iter().for_each(|right| add(left.clone(), right));
            // The last needs no copy, so a long `allOf` is not copied anew for each of its parts.
            add(left, last);
        }
        pairs
    }

    fn expand(&self, node: Node<'a>, depth: usize) -> Vec<Alternative<'a>> {
        if depth > DEEPEST_EXPANSION || self.left.replace(self.left.get().saturating_sub(1)) == 0 {
            return Self::anything();
        }
        self.work.spend(STEPS_PER_EXPANSION + node.schema["enum"].as_array().map_or(0, Vec::len));
        let target = self.documents.target(node);
        if let Some(target) = target.filter(|_| self.documents.is_old(node)) {
            return self.expand(target, depth + 1);
        }
        let any_of =
            |nodes: Vec<Option<Node<'a>>>| nodes.into_iter().flat_map(|one| self.all_of(one, depth + 1)).collect();
        let mut all = self
            .both(vec![Alternative::of(node)], self.all_of(target.into_iter().chain(node.each("allOf")), depth + 1));
        for keyword in ["anyOf", "oneOf"].into_iter().filter(|keyword| node.get(keyword).is_some()) {
            all = self.both(all, any_of(node.each(keyword).into_iter().map(Some).collect()));
        }
        if node.get("if").is_some() {
            all = self.both(all, any_of(vec![node.get("then"), node.get("else")]));
        }
        for dependent in node.each("dependentSchemas") {
            all = self.both(all, any_of(vec![Some(dependent), None]));
        }
        // Beside a reference or a combination, it is meant for the whole.
        all.extend(node.is_nullable().then(|| Alternative::of(Node { schema: &NULL, ..node })));
        all
    }
}

impl<'a> View<'a> {
    pub(super) fn of(documents: &'a Documents) -> Self {
        Self { documents, alternatives: Vec::new(), work: Work::new() }.any_of([documents.root().into_iter().collect()])
    }

    fn any_of(&self, alternatives: impl IntoIterator<Item = Vec<Node<'a>>>) -> Self {
        let expander =
            Expander { documents: self.documents, left: Cell::new(MOST_EXPANSIONS), work: self.work.clone() };
        let mut alternatives: Vec<_> = alternatives
            .into_iter()
            .take_while(|nodes| self.work.spend(1 + nodes.len()))
            .flat_map(|nodes| expander.all_of(nodes, 0))
            .collect();
        alternatives.sort_by_cached_key(identity);
        alternatives.dedup_by_key(|alternative| identity(alternative));
        let alternatives = if alternatives.len() > MOST_ALTERNATIVES { Expander::anything() } else { alternatives };
        Self { documents: self.documents, alternatives, work: self.work.clone() }
    }

    fn allowing(&self, types: Types) -> impl Iterator<Item = &Alternative<'a>> {
        let paid_for = self.alternatives.iter().take_while(|alternative| self.work.spend(1 + alternative.nodes.len()));
        paid_for.filter(move |alternative| alternative.types.allows(types))
    }

    fn nodes(&self, types: Types) -> impl Iterator<Item = &Node<'a>> {
        self.allowing(types).flat_map(|alternative| &alternative.nodes)
    }

    /// Views with the same one say the same, which shows where a schema recurs.
    pub(super) fn identity(&self) -> Vec<Vec<usize>> {
        self.alternatives.iter().map(identity).collect()
    }

    pub(super) fn says_anything(&self) -> bool {
        self.nodes(Types::ANY).any(|node| node.schema.is_object())
    }

    pub(super) fn types(&self) -> Types {
        self.work.spend(self.alternatives.len());
        union(self.alternatives.iter().map(|alternative| alternative.types))
    }

    /// The members that it lists.
    pub(super) fn names(&self) -> BTreeSet<&'a str> {
        self.nodes(Types::OBJECT).flat_map(|node| node.names()).take_while(|_| self.work.spend(4)).collect()
    }

    /// What its schemas call it.
    pub(super) fn titles(&self) -> BTreeSet<&'a str> {
        self.nodes(Types::ANY).filter_map(|node| node.schema["title"].as_str()).collect()
    }

    pub(super) fn has_format(&self, format: &str) -> bool {
        self.nodes(Types::TEXT).any(|node| node.schema["format"] == format)
    }

    pub(super) fn lists(&self, name: &str) -> bool {
        let requires = |node: &Node| node.required().take_while(|_| self.work.spend(1)).any(|own| own == name);
        self.nodes(Types::OBJECT).any(|node| node.schema["properties"].get(name).is_some() || requires(node))
    }

    /// Whether it expects members that it does not list: it says so, or it lists none at all. JSON Schema allows them
    /// by default, but then no misspelling could ever be found.
    pub(super) fn is_open(&self) -> bool {
        let opens = |node: &Node| {
            ["additionalProperties", "unevaluatedProperties", "patternProperties"]
                .iter()
                .any(|keyword| node.schema.get(keyword).is_some_and(|schema| *schema != false))
        };
        let nodes = || self.nodes(Types::OBJECT);
        let is_closed =
            nodes().any(|node| node.schema["additionalProperties"] == false || node.names().next().is_some());
        nodes().any(opens) || !is_closed && self.types().allows(Types::OBJECT)
    }

    /// The members that every alternative requires, unless none of them is an object.
    pub(super) fn required(&self) -> Option<BTreeSet<&'a str>> {
        let of = |all: &Alternative<'a>| {
            BTreeSet::from_iter(all.nodes.iter().flat_map(|node| node.required()).take_while(|_| self.work.spend(4)))
        };
        self.allowing(Types::OBJECT).map(of).reduce(|so_far, own| &so_far & &own)
    }

    /// The schema of one member. With no name, it is that of any member that is not listed.
    pub(super) fn member(&self, name: Option<&str>) -> Self {
        let of_node =
            |node: &Node<'a>| name.and_then(|name| node.get("properties")?.get(name)).or_else(|| node.others());
        self.any_of(self.allowing(Types::OBJECT).map(|all| all.nodes.iter().filter_map(of_node).collect()))
    }

    /// The schema of any item, be it of a list or of a tuple.
    pub(super) fn items(&self) -> Self {
        let of_node = |node: &Node<'a>| -> Vec<Option<Node<'a>>> {
            let (first, rest) = node.items();
            first.into_iter().map(Some).chain([rest]).collect()
        };
        let of_alternative = |all: &Alternative<'a>| {
            let (plain, tuples): (Vec<_>, Vec<_>) = all
                .nodes
                .iter()
                .map(of_node)
                .take_while(|each| self.work.spend(each.len()))
                .partition(|each| each.len() == 1);
            let plain: Vec<_> = plain.into_iter().flatten().flatten().collect();
            let places = tuples.into_iter().next().unwrap_or_else(|| vec![None]);
            places.into_iter().map(move |place| plain.iter().copied().chain(place).collect::<Vec<_>>())
        };
        self.any_of(self.allowing(Types::LIST).flat_map(of_alternative))
    }

    /// The schema of any item or member.
    pub(super) fn each(&self) -> Self {
        let members =
            self.names().into_iter().map(Some).chain(self.is_open().then_some(None)).map(|name| self.member(name));
        let alternatives = members.chain([self.items()]).flat_map(|view| view.alternatives).collect();
        Self { documents: self.documents, alternatives, work: self.work.clone() }
    }

    /// The only texts, numbers, booleans and nulls that it allows, if it lists them.
    pub(super) fn choices(&self) -> Option<Vec<Value>> {
        let mut choices: Vec<Value> = Vec::new();
        for alternative in self.allowing(Types::NULL | Types::BOOLEAN | Types::NUMBER | Types::TEXT) {
            let only_null = (alternative.types == Types::NULL).then(|| vec![&Value::Null]);
            let lists = alternative.nodes.iter().filter_map(|node| node.choices()).chain(only_null);
            let in_all = lists
                .take_while(|list| self.work.spend(4 * list.len()))
                .reduce(|so_far, list| self.in_both(so_far, list))?;
            choices.extend(in_all.into_iter().take_while(|choice| self.work.spend_on(choice)).cloned());
        }
        let is_listed = |node: &Node| node.schema.get("const").is_some() || node.schema["enum"].is_array();
        self.nodes(Types::ANY).any(is_listed).then_some(choices)
    }

    fn in_both(&self, mut first: Vec<&'a Value>, second: Vec<&'a Value>) -> Vec<&'a Value> {
        let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
        second.into_iter().for_each(|choice| by_key.entry(key_of(choice)).or_default().push(choice));
        first.retain(|choice| {
            let alike = by_key.get(&key_of(choice)).into_iter().flatten();
            alike.take_while(|_| self.work.spend_on(choice)).any(|own| is_same(own, choice))
        });
        first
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
        let tightest = |all: &Alternative| all.nodes.iter().flat_map(|node| node.bounds(keywords)).max_by(tighter);
        self.allowing(Types::NUMBER).map(tightest).collect::<Option<Vec<_>>>()?.into_iter().min_by(tighter)
    }
}

fn identity(alternative: &Alternative) -> Vec<usize> {
    alternative.nodes.iter().map(|node| document::identity(node.schema)).collect()
}
