//! Which combinations of atoms are scopes at all, and an example of each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use pointsman_contract::shape::{Shape, Types};
use serde_json::Value;

use super::region::{Boxes, Region, Zone};
use super::search::{Effort, TooHard};
use super::stages::{Stages, atom_of};
use super::topics::{Axes, Topic};
use super::values::{Values, filler};
use pointsman_table_lang::atoms::{Axis, EMPTY, FALSE, FILLED, FIXED, MISSING, NULL, OTHER, OTHER_NUMBER, TRUE};
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::set::{Atom, Set};

static ANYTHING: LazyLock<Shape> = LazyLock::new(Shape::default);

pub(super) struct Scopes<'a> {
    pub(super) axes: &'a Axes,
    schema: &'a Shape,
    fields: Vec<Values<'a>>,
    /// Each atom that some scope has.
    pub(super) all: Zone,
    /// The atoms for which no cell fails.
    pub(super) comparable: Zone,
    /// Whether the rows that are looked at, or those of an earlier sheet, have formulas in their tests.
    pub(super) has_unknowns: bool,
    /// What no scope has together, such as `order.total` and an `order` that is text.
    pub(super) impossible: Vec<Region>,
    /// For each axis, from the atoms that make the most telling example to the least.
    preferred: Vec<Vec<Set>>,
}

/// Whether its member with this key is an item of a list.
fn is_listed(parent: &Shape, key: &str) -> bool {
    FieldPath::index_of(key).is_some() && parent.types.allows(Types::LIST)
}

fn member<'s>(parent: &'s Shape, key: &str) -> &'s Shape {
    let own = if is_listed(parent, key) {
        parent.items.as_deref()
    } else {
        parent.members.get(key).or(parent.others.as_deref())
    };
    own.unwrap_or(&ANYTHING)
}

fn shape_at<'s>(schema: &'s Shape, keys: &[String]) -> &'s Shape {
    keys.iter().fold(schema, |parent, key| member(parent, key))
}

fn preferred(axis: &Axis) -> Vec<Set> {
    let inner = axis.scales.iter().map(|scale| {
        let named = scale.named();
        if scale.is_ordered { Set::run(named.hull()) } else { named }
    });
    let words = axis.words.values().copied().filter(|atom| *atom >= FIXED);
    let named = Set::of_atoms(words.chain([FALSE, TRUE].into_iter().filter(|_| axis.names_a_boolean)));
    let usual = inner.fold(named, |all, more| all.or(&more));
    let above = Set::of_atoms(axis.scales.iter().map(|scale| scale.atoms().end - 1));
    let first = if usual.is_empty() { Set::of_atoms([FILLED]) } else { usual };
    let scales = Set::of(axis.scales.iter().map(|scale| scale.atoms()));
    [first, above, scales]
        .into_iter()
        .chain([OTHER, OTHER_NUMBER, MISSING, NULL].map(|atom| Set::of_atoms([atom])))
        .chain([axis.all()])
        .collect()
}

impl<'a> Scopes<'a> {
    pub(super) fn new(axes: &'a Axes, schema: Option<&'a Shape>) -> Result<Self, TooHard> {
        let schema = schema.unwrap_or(&ANYTHING);
        let shape = |topic: &Topic| if let Topic::Field(path) = topic { shape_at(schema, &path.0) } else { &*ANYTHING };
        let fields: Vec<_> = axes.iter().map(|(topic, axis)| Values::new(axis, shape(topic))).collect();
        if fields.iter().any(Values::is_unknown) {
            return Err(TooHard);
        }
        let possible = |(topic, values): (&Topic, &Values)| match topic {
            Topic::Against(..) => Set::of(values.axis.scales.iter().map(|scale| scale.atoms())),
            _ => values.possible(),
        };
        let all: Zone = axes.keys().zip(&fields).map(possible).collect();
        let preferred = axes.values().map(preferred).collect();
        let mut scopes = Self {
            axes,
            schema,
            fields,
            comparable: all.clone(),
            has_unknowns: false,
            all,
            impossible: Vec::new(),
            preferred,
        };
        (0..axes.len()).for_each(|axis| scopes.relate(axis));
        Ok(scopes)
    }

    /// Leaves to each output of an earlier sheet only the values that its rows give.
    pub(super) fn limit_outputs(&mut self, stages: &Stages) {
        for (topic, values) in stages.all.iter().flat_map(|stage| &stage.outlets) {
            let Some((place, _, axis)) = self.axes.get_full(topic) else { continue };
            self.all[place] = Set::of_atoms(values.iter().map(|own| atom_of(axis, own)).chain([MISSING]));
            self.comparable[place] = self.all[place].clone();
        }
    }

    /// The rows of a stage. It also notes the atoms on which their cells fail.
    pub(super) fn rows_of(&mut self, stages: &Stages, stage: usize) -> Vec<Boxes> {
        let cells = stages.cells(stage, self.axes, |axis| self.fields[axis].texts());
        cells.remove_failing(&mut self.comparable);
        // Nothing is proved of where a formula fails, and one that comes to another kind of value fails too.
        for (axis, topic) in self.axes.keys().enumerate() {
            if topic.is_unknown() && !self.comparable[axis].is_empty() {
                self.all[axis] = self.comparable[axis].clone();
            }
        }
        Boxes::of_rows(&cells)
    }

    fn keys(&self, axis: usize) -> &'a [String] {
        self.axes.get_index(axis).map_or(&[], |(topic, _)| topic.keys())
    }

    /// Notes what a field's parent and siblings rule out.
    fn relate(&mut self, axis: usize) {
        let Some((key, above)) = self.keys(axis).split_last() else { return };
        let parent = shape_at(self.schema, above);
        let only = |atoms: &[Atom]| Set::of_atoms(atoms.iter().copied());
        let is_there = (axis, self.all[axis].minus(&only(&[MISSING])));
        let is_missing = (axis, only(&[MISSING]));
        let ancestor = (1..=above.len())
            .rev()
            .find_map(|depth| self.axes.get_index_of(&Topic::Field(FieldPath(above[..depth].to_vec()))));
        let mut impossible = Vec::new();
        impossible.extend(ancestor.map(|own| vec![(own, self.all[own].minus(&only(&[FILLED]))), is_there.clone()]));
        if self.fields[axis].shape.required && !is_listed(parent, key) {
            impossible
                .push(ancestor.map(|own| (own, only(&[EMPTY, FILLED]))).into_iter().chain([is_missing]).collect());
        }
        if !parent.types.allows(Types::OBJECT) {
            // A list has no holes, and no named members.
            let index = FieldPath::index_of(key);
            let is_earlier = |own: &usize| {
                let sibling = self.keys(*own).split_last().filter(|(_, own)| *own == above);
                sibling.and_then(|(key, _)| FieldPath::index_of(key)).is_some_and(|own| Some(own) < index)
            };
            impossible.extend(
                (0..self.axes.len()).filter(is_earlier).map(|own| vec![(own, only(&[MISSING])), is_there.clone()]),
            );
            impossible.extend(index.is_none().then(|| vec![is_there.clone()]));
        }
        self.impossible.extend(impossible.into_iter().map(Region::of));
    }

    /// The same zone, but with only the values that the table names or lies between, where it has such.
    pub(super) fn usual(&self, zone: &Zone) -> Zone {
        let narrowed =
            |(set, tiers): (&Set, &Vec<Set>)| if set.meets(&tiers[0]) { set.and(&tiers[0]) } else { set.clone() };
        zone.iter().zip(&self.preferred).map(narrowed).collect()
    }

    pub(super) fn usual_on(&self, axis: usize) -> &Set {
        &self.preferred[axis][0]
    }

    /// On how many axes a point has such a value.
    pub(super) fn usualness(&self, point: &Zone) -> usize {
        point.iter().zip(&self.preferred).filter(|(set, tiers)| set.meets(&tiers[0])).count()
    }

    /// A part of the zone that holds only scopes, and none in these regions.
    pub(super) fn find(&self, zone: &Zone, regions: &[&Region], effort: &Effort) -> Result<Option<Zone>, TooHard> {
        effort.uncovered(zone.clone(), self.impossible.iter().chain(regions.iter().copied()).collect())
    }

    /// Works as `find` does, but gives one atom for each axis, and a usual one if there is such.
    pub(super) fn find_point(
        &self,
        zone: &Zone,
        regions: &[&Region],
        effort: &Effort,
    ) -> Result<Option<Zone>, TooHard> {
        let Some(any) = self.find(zone, regions, effort)? else { return Ok(None) };
        let usual = self.usual(zone);
        let found = if usual == *zone { None } else { self.find(&usual, regions, effort)? };
        Ok(Some(self.point_in(&found.unwrap_or(any))))
    }

    pub(super) fn point_in(&self, zone: &Zone) -> Zone {
        let best = |(set, tiers): (&Set, &Vec<Set>)| tiers.iter().find_map(|tier| Some(tier.shared(set).next()?.start));
        zone.iter().zip(&self.preferred).map(best).map(Set::of_atoms).collect()
    }

    /// An example of a point in a zone, unless it depends on a formula whether a scope lies in that zone.
    pub(super) fn example_in(&self, point: &Zone, zone: &Zone) -> Result<Option<Value>, TooHard> {
        (!self.rests_on_a_formula(zone)).then(|| self.example(point)).transpose()
    }

    pub(super) fn example_if_sure(&self, point: &Zone) -> Result<Option<Value>, TooHard> {
        (!self.has_unknowns).then(|| self.example(point)).transpose()
    }

    pub(super) fn rests_on_a_formula(&self, zone: &Zone) -> bool {
        self.axes
            .keys()
            .zip(zone)
            .zip(&self.comparable)
            .any(|((topic, set), all)| topic.is_unknown() && !set.covers(all))
    }

    /// A scope at a point that `find` could give. It is an error if the schema would refuse that.
    fn example(&self, point: &Zone) -> Result<Value, TooHard> {
        let fields = point.iter().enumerate().filter(|(axis, _)| !self.keys(*axis).is_empty());
        let fields: Vec<_> = fields.map(|(axis, set)| (axis, set.hull().start)).collect();
        let scope = self.container(self.schema, 0, &fields, false).ok_or(TooHard)?;
        self.schema.check(&scope.to_string()).map(|()| scope).map_err(|_| TooHard)
    }

    /// `fields` are the axes below it, with their atoms.
    fn container(&self, shape: &Shape, depth: usize, fields: &[(usize, Atom)], is_filled: bool) -> Option<Value> {
        let mut by_key = BTreeMap::<&str, Vec<_>>::new();
        fields.iter().for_each(|field| by_key.entry(&self.keys(field.0)[depth]).or_default().push(*field));
        let mut members = BTreeMap::new();
        for (key, below) in &by_key {
            let (own, below): (Vec<_>, Vec<_>) =
                below.iter().partition(|(axis, _)| self.keys(*axis).len() == depth + 1);
            let value = match own.first() {
                Some((_, MISSING)) => continue,
                None if below.iter().all(|(_, atom)| *atom == MISSING) => continue,
                Some((_, EMPTY)) | None => self.container(member(shape, key), depth + 1, &below, false),
                Some((_, FILLED)) => self.container(member(shape, key), depth + 1, &below, true),
                Some((axis, atom)) => self.fields[*axis].scalar(*atom),
            };
            members.insert((*key).to_owned(), value?);
        }
        let length =
            members.keys().map(|key| Some(FieldPath::index_of(key)? + 1)).try_fold(0, |most, own| Some(own?.max(most)));
        let is_whole = |length: usize| {
            by_key
                .keys()
                .all(|key| members.contains_key(*key) || FieldPath::index_of(key).is_none_or(|own| own >= length))
        };
        let must_be_a_list = !shape.types.allows(Types::OBJECT);
        if let Some(length) =
            length.filter(|own| must_be_a_list || *own > 0 && shape.types.allows(Types::LIST) && is_whole(*own))
        {
            let length = length.max(usize::from(is_filled && !by_key.contains_key("0")));
            let item = |index: usize| members.remove(&index.to_string()).unwrap_or_else(|| filler(member(shape, "0")));
            return Some((0..length).map(item).collect());
        }
        // What the schema requires of it, though no row tests that.
        let untested = shape.members.iter().filter(|(name, own)| own.required && !by_key.contains_key(name.as_str()));
        members.extend(untested.map(|(name, own)| (name.clone(), filler(own))));
        if is_filled && members.is_empty() {
            let mut names = (1..).map(|length| "x".repeat(length));
            let name = names.find(|name| !by_key.contains_key(name.as_str()))?;
            members.insert(name.clone(), filler(member(shape, &name)));
        }
        Some(members.into_iter().collect())
    }
}
