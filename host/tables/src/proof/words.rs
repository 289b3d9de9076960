//! A zone, in words for the table's author.

use std::ops::Range;

use serde_json::Value;

use super::region::Zone;
use super::scopes::Scopes;
use super::topics::Topic;
use pointsman_table_lang::atoms::{
    Axis, EMPTY, FALSE, FILLED, FIXED, Kind, MISSING, NULL, OTHER, OTHER_DATE, OTHER_NUMBER, Point, Scale, TRUE,
};
use pointsman_table_lang::instant;
use pointsman_table_lang::set::{Atom, Set};

const MOST_LISTED: usize = 6;

/// Joins items as in `a, b or c`. There are `count` in all, which may be more than are shown.
pub(super) fn listed(items: impl Iterator<Item = String>, count: usize, joint: &str) -> String {
    let mut items: Vec<_> = items.take(if count > MOST_LISTED { MOST_LISTED - 1 } else { count }).collect();
    let last = if count > items.len() { Some(format!("{} more", count - items.len())) } else { items.pop() };
    let last = last.unwrap_or_default();
    if items.is_empty() { last } else { format!("{} {joint} {last}", items.join(", ")) }
}

impl Scopes<'_> {
    /// The atoms of a zone that are worth naming on an axis, and all that it might have had. A value on which cells fail
    /// is worth naming only if the zone has no other.
    pub(super) fn telling_part(&self, zone: &Zone, axis: usize) -> (Set, &Set) {
        let all = if zone[axis].meets(&self.comparable[axis]) { &self.comparable[axis] } else { &self.all[axis] };
        (zone[axis].and(all), all)
    }

    /// Describes a zone, as in "when `weight` is exactly 2.5", or "for any scope".
    pub(super) fn describe(&self, zone: &Zone) -> String {
        let is_parent = |own: &[String]| {
            self.axes.keys().any(|other| other.keys().len() > own.len() && other.keys().starts_with(own))
        };
        let mut clauses = Vec::new();
        for (place, (topic, axis)) in self.axes.iter().enumerate() {
            let (set, all) = self.telling_part(zone, place);
            let set = &set;
            // What its fields are says enough.
            let is_untested =
                axis.len == FIXED && !axis.names_a_boolean && matches!(topic, Topic::Field(own) if is_parent(&own.0));
            match topic {
                _ if set == all || is_untested => {}
                Topic::Against(_, [subject, formula]) => {
                    clauses.push(format!("`{subject}` is {} `{formula}`", relation(set, all)))
                }
                _ => clauses.push(format!("`{}` is {}", topic.label(), in_words(axis, set, all))),
            }
        }
        if clauses.is_empty() { "for any scope".to_owned() } else { format!("when {}", clauses.join(" and ")) }
    }

    /// Chooses, among the atoms that are free on an axis, those to name together with a point. Each gap in a range is
    /// its own, and values that the table names are kept apart from those that it does not.
    pub(super) fn one_stretch(&self, axis: usize, point: &Set, free: Set) -> Set {
        let is_narrowed =
            free != self.all[axis] && (self.comparable[axis].is_empty() || !free.covers(&self.comparable[axis]));
        if is_narrowed && !self.axes[axis].scales.iter().any(|scale| scale.is_ordered) {
            let usual = self.usual_on(axis);
            return if point.meets(usual) { free.and(usual) } else { free.minus(usual) };
        }
        let mut kept = free.clone();
        for scale in self.axes[axis].scales.iter().filter(|scale| scale.is_ordered) {
            let stretches = stretches(scale, &free, &self.all[axis]);
            match stretches.iter().find(|own| point.meets(&Set::run((*own).clone()))) {
                _ if stretches.len() < 2 => {}
                Some(own) => return free.and(&Set::run(own.clone())),
                None => kept = kept.minus(&Set::run(scale.atoms())),
            }
        }
        kept
    }
}

/// A set's runs on a scale. Two are one if nothing is possible between them, as between whole numbers.
pub(super) fn stretches(scale: &Scale, set: &Set, all: &Set) -> Vec<Range<Atom>> {
    let mut stretches: Vec<Range<Atom>> = Vec::new();
    for run in set.within(scale.atoms()) {
        match stretches.last_mut() {
            Some(last) if all.within(last.end..run.start).next().is_none() => last.end = run.end,
            _ => stretches.push(run),
        }
    }
    stretches
}

/// Names some of the three ways in which one value can lie to another.
fn relation(set: &Set, all: &Set) -> &'static str {
    match Vec::from_iter(all.atoms().map(|atom| set.has(atom)))[..] {
        [true, false, false] => "below",
        [true, true, false] => "at most",
        [false, true, true] => "at least",
        [false, false, true] => "above",
        [true, false, true] => "not",
        _ => "exactly",
    }
}

enum Part<'a> {
    Fixed(&'static str),
    Word(&'a str),
    Stretch(&'a Scale, Range<Atom>),
}

fn in_words(axis: &Axis, set: &Set, all: &Set) -> String {
    let (own, others) = (parts(axis, set, all), parts(axis, &all.minus(set), all));
    // "Any other text" says nothing by itself.
    let is_shorter = others.len() < own.len() && !all.has(OTHER);
    let (lead, parts) = if is_shorter || set.has(OTHER) { ("anything but ", others) } else { ("", own) };
    let is_alone = lead.is_empty() && parts.len() == 1;
    let text = |part: &Part| match part {
        Part::Fixed(words) => (*words).to_owned(),
        Part::Word(word) => Value::from(*word).to_string(),
        Part::Stretch(scale, atoms) => stretch_in_words(axis, scale, atoms, is_alone),
    };
    format!("{lead}{}", listed(parts.iter().map(text), parts.len(), "or"))
}

fn parts<'a>(axis: &'a Axis, set: &Set, all: &Set) -> Vec<Part<'a>> {
    let on_scales = Set::of(axis.scales.iter().map(Scale::atoms));
    let words = set.minus(&on_scales).minus(&Set::run(0..FIXED));
    let mut parts: Vec<_> = words.atoms().filter_map(|atom| axis.word_of(atom)).map(Part::Word).collect();
    for scale in &axis.scales {
        parts.extend(stretches(scale, set, all).into_iter().map(|atoms| Part::Stretch(scale, atoms)));
    }
    let containers = match [EMPTY, FILLED].map(|atom| set.has(atom)) {
        [true, true] => (EMPTY, "a list or an object"),
        [true, false] => (EMPTY, "an empty list or object"),
        [false, _] => (FILLED, "a list or an object with something in it"),
    };
    let fixed = [
        (TRUE, "true"),
        (FALSE, "false"),
        (OTHER, "another value"),
        (OTHER_NUMBER, "a number"),
        (OTHER_DATE, "a date"),
        (NULL, "null"),
        (MISSING, "missing"),
        containers,
    ];
    parts.extend(fixed.into_iter().filter(|(atom, _)| set.has(*atom)).map(|(_, words)| Part::Fixed(words)));
    parts
}

fn stretch_in_words(axis: &Axis, scale: &Scale, atoms: &Range<Atom>, is_alone: bool) -> String {
    let [first, last] = [atoms.start, atoms.end - 1].map(|atom| scale.stretch_of(atom));
    let text = |point: &Point| match point {
        Point::Number(date) if scale.kind == Kind::Dates => instant::text(date).unwrap_or_default(),
        Point::Number(number) => number.to_string(),
        Point::Text(text) => Value::from(text.as_str()).to_string(),
    };
    let [low, high] = [scale.around(first)[0], scale.around(last)[1]].map(|point| point.map(text));
    if let Some(word) = axis.word_of(atoms.start).filter(|_| atoms.len() == 1) {
        return Value::from(word).to_string();
    } else if let Some(point) = low.as_ref().filter(|_| first == last && first % 2 == 1) {
        return format!("{}{point}", if is_alone && scale.is_ordered { "exactly " } else { "" });
    }
    // For an end that is left out, and one that is within.
    let [above, below] = match scale.kind {
        Kind::Numbers => [["above", "at least"], ["below", "at most"]],
        Kind::Dates | Kind::Texts => [["after", "from"], ["before", "up to"]],
    };
    let ends = [(above[first % 2], low), (below[last % 2], high)];
    let ends: Vec<_> = ends.into_iter().filter_map(|(words, point)| Some(format!("{words} {}", point?))).collect();
    if ends.is_empty() { scale.kind.name().to_owned() } else { ends.join(" but ") }
}
