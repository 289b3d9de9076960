//! The tally, for people and for programs.

use std::io;

use pointsman::record::{Decision, Rerouted};
use serde_json::{Value, json};

use super::tally::{Groups, Tally};
use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, paint, say, show, warn};

const FORMAT: u32 = 1;
const SHOWN_GROUPS: usize = 20;

pub(super) fn warn_of_losses(tally: &Tally) {
    for (_, group) in tally.cuts.largest_first() {
        let places: Vec<_> = group.examples.iter().map(|example| example.place.to_string()).collect();
        warn(format!("{} line(s) are cut off, and left out: {}", group.runs, places.join(", ")));
    }
    for (why, group) in tally.faults.largest_first().into_iter().take(SHOWN_GROUPS) {
        let more = if group.runs > 1 { format!(" and {} more", group.runs - 1) } else { String::new() };
        for first in group.examples.iter().take(1) {
            say(format!("{}: {}", paint(BAD, "error"), paint(PLAIN, format!("{}{more}: {why}", first.place))));
        }
    }
}

fn section<K: Ord>(title: &str, groups: &Groups<K>, heading: impl Fn(&K) -> String) -> io::Result<()> {
    let largest_first = groups.largest_first();
    let (shown, rest) = largest_first.split_at(largest_first.len().min(SHOWN_GROUPS));
    if shown.is_empty() {
        return Ok(());
    }
    show(paint(BOLD, title))?;
    for (key, group) in shown {
        show(paint(PLAIN, format!("{:>8}  {}", group.runs, heading(key))))?;
        for example in &group.examples {
            show(paint(DIM, format!("{:12}{}  {}  {}", "", example.place, example.pid, example.note)))?;
        }
    }
    match groups.ungrouped + rest.iter().map(|(_, group)| group.runs).sum::<u64>() {
        0 => show(""),
        others => show(format!("{others:>8}  in smaller groups\n")),
    }
}

pub(super) fn text(tally: &Tally) -> io::Result<()> {
    section("Changed route", &tally.routes, |(flow, cause)| format!("in {flow}, {cause}"))?;
    section("The record cannot answer", &tally.calls, |(flow, call)| format!("in {flow}, {call}"))?;
    section("Same route, other context", &tally.contexts, |(flow, path)| format!("in {flow}, first at {path}"))?;
    section("Same route and context, other fuel", &tally.fuels, |flow| format!("in {flow}"))?;
    let counts = &tally.counts;
    let mut parts = vec![
        paint(if counts.same == counts.replayed { GOOD } else { PLAIN }, format!("{} the same", counts.same)),
        paint(if counts.route_changed > 0 { BAD } else { PLAIN }, format!("{} changed route", counts.route_changed)),
    ];
    let others = [
        (counts.unanswered, BAD, "reached a call that the record cannot answer"),
        (counts.context_changed, WARNING, "changed context only"),
        (counts.fuel_changed, WARNING, "changed fuel only"),
    ];
    parts.extend(
        others.iter().filter(|it| it.0 > 0).map(|(count, style, what)| paint(*style, format!("{count} {what}"))),
    );
    show(format!("{} replayed: {}", counts.replayed, parts.join(", ")))?;
    if counts.other_engine > 0 {
        show(paint(DIM, format!("{} ran on another engine, so their fuel is not compared", counts.other_engine)))?;
    }
    if counts.blanked > 0 {
        let note = format!("{} calls have blanked values, for which a rule gets `null`", counts.blanked);
        show(paint(WARNING, note))?;
    }
    match counts.cut + counts.unusable {
        0 => Ok(()),
        lost => show(paint(WARNING, format!("{lost} could not be replayed"))),
    }
}

/// `note` names what an example's text is.
fn list<K: Ord>(groups: &Groups<K>, note: Option<&str>, members: impl Fn(&K) -> Value) -> Value {
    let listed = groups.largest_first().into_iter().map(|(key, group)| {
        let examples = group.examples.iter().map(|example| {
            let file = example.place.file.to_string_lossy();
            let line = example.place.line;
            let mut shown = json!({"file": file, "line": line, "pid": example.pid});
            note.iter().for_each(|note| shown[note] = example.note.as_str().into());
            shown
        });
        let mut listed = members(key);
        listed["runs"] = group.runs.into();
        listed["examples"] = examples.collect();
        listed
    });
    listed.collect()
}

pub(super) fn json(tally: &Tally) -> Value {
    let side =
        |side: &Option<Decision>| side.as_ref().map(|it| json!({"tags": it.tags, "to": it.to, "failed": it.failed}));
    let route = |(flow, cause): &(String, Rerouted)| match cause {
        Rerouted::Node(old, new) => json!({"flow": flow, "node": cause.node(), "old": side(old), "new": side(new)}),
        Rerouted::Ending(old, new) => {
            json!({"flow": flow, "node": null, "old": {"status": old}, "new": {"status": new}})
        }
    };
    let context = Some("context");
    let change = Some("change");
    json!({
        "format": FORMAT,
        "counts": tally.counts,
        "route_changed": list(&tally.routes, context, route),
        "unanswered": list(&tally.calls, context, |(flow, call)| json!({"flow": flow, "node": call.node, "why": call.why})),
        "context_changed": list(&tally.contexts, change, |(flow, path)| json!({"flow": flow, "path": path})),
        "fuel_changed": list(&tally.fuels, change, |flow| json!({"flow": flow})),
        "cut": list(&tally.cuts, None, |()| json!({})),
        "unusable": list(&tally.faults, None, |why| json!({"why": why})),
    })
}
