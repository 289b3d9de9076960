//! Every keyword that a schema has for what a rule reads. One that cannot be checked refuses the schema.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use pointsman_contract::shape::{Further, Keyword, MOST_PATTERN_BYTES, Part, Pattern, Types, is_checked_format};
use pointsman_contract::source::Step;
use serde_json::Value;

use super::document::{Documents, Node, identity};
use super::reads::{MOST_SHAPES, Wanted, below, too_large};
use super::work::Work;
use crate::Error;

const WHOLE: &[Wanted] = &[(&[], true)];
/// A shape goes no deeper than this.
const SHALLOW: usize = 30;
const DEEPEST: usize = 256;
const UNCHECKED: [&str; 4] = ["$dynamicRef", "$recursiveRef", "unevaluatedItems", "unevaluatedProperties"];
/// These bring further schemas to bear on the same value.
const COMBINING: [&str; 8] = ["$ref", "allOf", "anyOf", "contains", "dependencies", "dependentSchemas", "if", "oneOf"];
/// JSON Schema defines these formats. Any other that is not checked is its author's own note, and says nothing of a value.
const UNCHECKED_FORMATS: [&str; 10] = [
    "duration",
    "idn-email",
    "idn-hostname",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "uri-reference",
    "uri-template",
];

/// Collects what a shape cannot check by itself, if there is any such thing.
pub(super) fn further(documents: &Documents, wanted: &[Wanted]) -> Result<Option<Box<Further>>, Error> {
    let further = Further { parts: Vec::new(), needs_whole_scope: false };
    let mut collector = Collector {
        documents,
        further,
        known: BTreeMap::new(),
        open: Vec::new(),
        is_needed: false,
        work: Work::new(),
        pattern_bytes: Cell::new(0),
    };
    documents.root().map(|root| collector.part(root, wanted)).transpose()?;
    Ok(collector.is_needed.then(|| Box::new(collector.further)))
}

struct Collector<'a, 'p> {
    documents: &'a Documents,
    further: Further,
    known: BTreeMap<(usize, Vec<Wanted<'p>>), Part>,
    /// The parts that the present one lies within.
    open: Vec<Part>,
    is_needed: bool,
    work: Work,
    pattern_bytes: Cell<usize>,
}

fn is_checked_by_a_shape(keyword: &Keyword) -> bool {
    match keyword {
        Keyword::Type(types) => *types != Types::NONE,
        Keyword::Enum(choices) => !choices.iter().any(|choice| choice.is_array() || choice.is_object()),
        Keyword::Items { first, .. } => first.is_empty(),
        Keyword::Members { matching, .. } => matching.is_empty(),
        other => matches!(
            other,
            Keyword::Nullable | Keyword::Minimum(_) | Keyword::Maximum(_) | Keyword::Required(_) | Keyword::AllOf(_)
        ),
    }
}

fn range(node: Node, [least, most]: [&str; 2]) -> Option<[u64; 2]> {
    let [least, most] = [least, most].map(|keyword| node.schema[keyword].as_f64().map(|count| count as u64));
    least.or(most).map(|_| [least.unwrap_or(0), most.unwrap_or(u64::MAX)])
}

impl<'a, 'p> Collector<'a, 'p> {
    fn part(&mut self, node: Node<'a>, wanted: &[Wanted<'p>]) -> Result<Part, Error> {
        let wanted = if wanted.contains(&WHOLE[0]) {
            WHOLE.to_vec()
        } else {
            Vec::from_iter(BTreeSet::from_iter(wanted.iter().copied()))
        };
        self.work.spend(wanted.len() + self.open.len());
        self.work.check()?;
        let next = self.further.parts.len();
        let part = *self.known.entry((identity(node.schema), wanted.clone())).or_insert(next);
        // A shape does not follow a schema that recurs.
        self.is_needed |= self.open.len() > SHALLOW || self.open.contains(&part);
        if part == next {
            if next == MOST_SHAPES || self.open.len() == DEEPEST {
                return Err(too_large());
            }
            // Each name is held against all that is wanted, and these are copied.
            let names = node.named("properties").map(|(name, _)| name).chain(node.required());
            self.work.spend((names.map(|name| 8 + wanted.len() + name.len()).sum::<usize>() + wanted.len().pow(2)) / 8);
            for keyword in ["enum", "const", "dependencies", "dependentRequired"] {
                self.work.spend_on(&node.schema[keyword]);
            }
            self.work.check()?;
            self.further.parts.push(Vec::new());
            self.open.push(part);
            let keywords = self.keywords(node, &wanted)?;
            self.open.pop();
            self.is_needed |= !keywords.iter().all(is_checked_by_a_shape);
            self.further.parts[part] = keywords;
        }
        Ok(part)
    }

    fn parts(&mut self, nodes: Vec<Node<'a>>, wanted: &[Wanted<'p>]) -> Result<Vec<Part>, Error> {
        nodes.into_iter().map(|node| self.part(node, wanted)).collect()
    }

    fn part_if_read(&mut self, node: Option<Node<'a>>, wanted: &[Wanted<'p>]) -> Result<Option<Part>, Error> {
        node.filter(|_| !wanted.is_empty()).map(|node| self.part(node, wanted)).transpose()
    }

    fn refusal(&self, node: Node, what: &str) -> Error {
        Error::input(format!(
            "`{}` says something of what the rule reads that cannot be checked: {what}",
            self.documents.name(node)
        ))
    }

    fn pattern(&self, node: Node, keyword: &str, text: &str) -> Result<Pattern, Error> {
        let pattern = Pattern::try_from(text.to_owned());
        let pattern = pattern.map_err(|why| self.refusal(node, &format!("in the `{keyword}` `{text}`, {why}")))?;
        self.pattern_bytes.set(self.pattern_bytes.get() + text.len() + pattern.bytes().unwrap_or_default());
        if self.pattern_bytes.get() > MOST_PATTERN_BYTES {
            let most = bytesize::ByteSize(MOST_PATTERN_BYTES as u64);
            return Err(self.refusal(node, &format!("its patterns take over {most} together")));
        }
        Ok(pattern)
    }

    fn keywords(&mut self, node: Node<'a>, wanted: &[Wanted<'p>]) -> Result<Vec<Keyword>, Error> {
        let target = self.documents.target(node);
        if let Some(target) = target.filter(|_| self.documents.is_old(node)) {
            return Ok(vec![Keyword::AllOf(vec![self.part(target, wanted)?])]);
        }
        // With nothing else that could evaluate a member or an item, `unevaluated…` means `additional…`.
        let is_alone = COMBINING.iter().all(|keyword| node.get(keyword).is_none());
        let is_unchecked = |keyword: &&&str| {
            node.get(keyword).is_some_and(|own| *own.schema != true && (keyword.starts_with('$') || !is_alone))
        };
        if let Some(keyword) = UNCHECKED.iter().find(is_unchecked) {
            return Err(self.refusal(node, &format!("`{keyword}`")));
        }
        let mut keywords = self.of_scalars(node)?;
        keywords.extend(self.of_lists(node, wanted)?);
        keywords.extend(self.of_objects(node, wanted)?);
        let all = self.parts(target.into_iter().chain(node.each("allOf")).collect(), wanted)?;
        keywords.extend((!all.is_empty()).then_some(Keyword::AllOf(all)));
        let conditions = self.conditions(node)?;
        self.further.needs_whole_scope |= !conditions.is_empty() && wanted != WHOLE;
        keywords.extend(conditions);
        let looks_at_all = |keyword: &Keyword| {
            matches!(
                keyword,
                Keyword::MemberCount(_) | Keyword::UniqueItems | Keyword::Contains(..) | Keyword::PropertyNames(_)
            ) || matches!(keyword, Keyword::Enum(_)) && !is_checked_by_a_shape(keyword)
        };
        self.further.needs_whole_scope |= wanted != WHOLE && keywords.iter().any(looks_at_all);
        Ok(keywords)
    }

    fn of_scalars(&self, node: Node) -> Result<Vec<Keyword>, Error> {
        let format = node.schema["format"].as_str();
        if let Some(format) = format.filter(|format| UNCHECKED_FORMATS.contains(format)) {
            return Err(self.refusal(node, &format!("the `format` `{format}`")));
        }
        let pattern = node.schema["pattern"].as_str().map(|text| self.pattern(node, "pattern", text)).transpose()?;
        let keywords = [
            node.is_nullable().then_some(Keyword::Nullable),
            Some(node.stated_types()).filter(|types| *types != Types::ANY).map(Keyword::Type),
            node.schema["enum"].as_array().cloned().map(Keyword::Enum),
            node.schema.get("const").map(|only| Keyword::Enum(vec![only.clone()])),
            node.schema["multipleOf"].as_number().cloned().map(Keyword::MultipleOf),
            format.filter(|format| is_checked_format(format)).map(|format| Keyword::Format(format.to_owned())),
            pattern.map(Keyword::Pattern),
            range(node, ["minLength", "maxLength"]).map(Keyword::Length),
        ];
        let minima = node.bounds(["minimum", "exclusiveMinimum"]).map(Keyword::Minimum);
        let maxima = node.bounds(["maximum", "exclusiveMaximum"]).map(Keyword::Maximum);
        Ok(keywords.into_iter().flatten().chain(minima).chain(maxima).collect())
    }

    fn of_lists(&mut self, node: Node<'a>, wanted: &[Wanted<'p>]) -> Result<Vec<Keyword>, Error> {
        let (first, rest) = node.items();
        let of_items = below(wanted, None, true);
        let first = if of_items.is_empty() { Vec::new() } else { self.parts(first, &of_items)? };
        let rest = self.part_if_read(rest.or(node.get("unevaluatedItems")), &of_items)?;
        let counted = [
            node.schema["minContains"].as_f64().unwrap_or(1.0),
            node.schema["maxContains"].as_f64().unwrap_or(f64::MAX),
        ];
        let keywords = [
            range(node, ["minItems", "maxItems"]).map(Keyword::ItemCount),
            (node.schema["uniqueItems"] == true).then_some(Keyword::UniqueItems),
            (!first.is_empty() || rest.is_some()).then_some(Keyword::Items { first, rest }),
            self.part_if_read(node.get("contains"), WHOLE)?
                .map(|part| Keyword::Contains(part, counted.map(|count| count as u64))),
        ];
        Ok(keywords.into_iter().flatten().collect())
    }

    fn of_objects(&mut self, node: Node<'a>, wanted: &[Wanted<'p>]) -> Result<Vec<Keyword>, Error> {
        let others = node.get("additionalProperties").or(node.get("unevaluatedProperties"));
        let mut named = BTreeMap::new();
        for (name, member) in node.named("properties") {
            named.insert(name.to_owned(), self.part_if_read(Some(member), &below(wanted, Some(name), true))?);
        }
        // What is read of any member that is not listed.
        let unlisted = wanted.iter().filter_map(|(path, _)| match path.first() {
            Some(Step::Member(name)) if !named.contains_key(name) => Some(Some(name.as_str())),
            _ => None,
        });
        let of_others: Vec<_> = unlisted.chain([None]).flat_map(|name| below(wanted, name, true)).collect();
        let of_any =
            [of_others.clone(), named.keys().flat_map(|name| below(wanted, Some(name), true)).collect()].concat();
        let mut matching = Vec::new();
        for (text, member) in node.named("patternProperties") {
            matching.push((self.pattern(node, "patternProperties", text)?, self.part(member, &of_any)?));
        }
        // A member that is not allowed may be one that the rule reads, misspelt.
        let is_closed = others.is_some_and(|others| *others.schema == false);
        self.further.needs_whole_scope |= is_closed && wanted != WHOLE;
        let others = self.part_if_read(others, if is_closed { WHOLE } else { &of_others })?;
        named.retain(|_, part| part.is_some() || others.is_some());
        let required: Vec<_> =
            node.required().filter(|name| !below(wanted, Some(name), true).is_empty()).map(str::to_owned).collect();
        let keywords = [
            range(node, ["minProperties", "maxProperties"]).map(Keyword::MemberCount),
            (!required.is_empty()).then_some(Keyword::Required(required)),
            (!named.is_empty() || !matching.is_empty() || others.is_some()).then_some(Keyword::Members {
                named,
                matching,
                others,
            }),
            self.part_if_read(node.get("propertyNames"), WHOLE)?.map(Keyword::PropertyNames),
        ];
        Ok(keywords.into_iter().flatten().collect())
    }

    /// Collects a schema's conditions. Which of them holds can depend on any member, so they are checked whole.
    fn conditions(&mut self, node: Node<'a>) -> Result<Vec<Keyword>, Error> {
        let mut keywords = Vec::new();
        for (name, keyword) in [("anyOf", Keyword::AnyOf as fn(_) -> _), ("oneOf", Keyword::OneOf)] {
            if node.get(name).is_some() {
                keywords.push(keyword(self.parts(node.each(name), WHOLE)?));
            }
        }
        keywords.extend(self.part_if_read(node.get("not"), WHOLE)?.map(Keyword::Not));
        if let Some(condition) = self.part_if_read(node.get("if"), WHOLE)? {
            let then = self.part_if_read(node.get("then"), WHOLE)?;
            keywords.push(Keyword::If(condition, [then, self.part_if_read(node.get("else"), WHOLE)?]));
        }
        for (name, dependent) in ["dependencies", "dependentRequired", "dependentSchemas"]
            .into_iter()
            .flat_map(|keyword| node.named(keyword))
        {
            let part = match dependent.schema.as_array() {
                Some(names) => {
                    self.further.parts.push(vec![Keyword::Required(
                        names.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
                    )]);
                    self.further.parts.len() - 1
                }
                None => self.part(dependent, WHOLE)?,
            };
            keywords.push(Keyword::Dependent(name.to_owned(), part));
        }
        Ok(keywords)
    }
}
