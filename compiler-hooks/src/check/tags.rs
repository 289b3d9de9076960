//! What each decider can say, held against its edges.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use pointsman_base::{Error, Setting, json, nearest};
use pointsman_flow::wait::TIMEOUT;
use pointsman_flow::{Body, EXCEPTION, Node, NodeType, RuleBody};
use pointsman_rules::{Rule, Sandbox, TagSet};
use pointsman_tables::DEFAULT_TAG;

use super::{Report, Severity, forms};
use crate::{RuleKey, load_inline_rule};

/// The tag sets of each node, where they are known. Every list of tags that a node can end with is within one of its
/// sets.
pub(super) type TagSets = Vec<Option<Rc<[TagSet]>>>;

/// A rule, and the sets of tags that its source shows.
struct Known {
    rule: Rule,
    shown: Option<Rc<[TagSet]>>,
}

fn any_of(tags: Vec<String>) -> Rc<[TagSet]> {
    Rc::new([TagSet::new(tags, false)])
}

/// The ports that compiling a palette node left in its `meta`.
fn palette_tag_sets(node: &Node) -> Option<Rc<[TagSet]>> {
    let palette = node.meta.get("palette")?;
    let ports = json::from_value::<Vec<Vec<String>>>(&palette["ports"]).ok().filter(|ports| !ports.is_empty())?;
    Some(match palette["exclusive"] == true {
        true => ports.into_iter().map(|tags| TagSet::new(tags, false)).collect(),
        false => any_of(ports.concat()),
    })
}

/// Compiles each distinct rule once, and reports those that do not compile. Also gives the rule of each node.
pub(super) fn tag_sets(
    report: &mut Report,
    sandbox: &Sandbox,
    package: &mut dyn FnMut(&str, &str) -> Result<Rule, Error>,
    plugin_tags: &HashMap<(String, String), Vec<String>>,
) -> (TagSets, HashMap<usize, Rule>) {
    let mut load = |flow: &str, kind: NodeType, body: &RuleBody| -> Result<Option<Known>, Error> {
        let rule = match load_inline_rule(sandbox, kind, body) {
            Some(loaded) => loaded?,
            None if body.lang == "wasm" => package(flow, &body.logic_rule)?,
            None => return Ok(None),
        };
        Ok(Some(Known { shown: rule.tag_sets().map(Rc::from), rule }))
    };
    let mut rules = HashMap::new();
    let mut all = Vec::new();
    let mut by_node = HashMap::new();
    for (number, (flow, node)) in report.graph.nodes.iter().enumerate() {
        all.push(match node.body() {
            Body::Rule(body) => match rules
                .entry(RuleKey::new(&flow.uuid, node.kind, body))
                .or_insert_with(|| load(&flow.uuid, node.kind, body))
            {
                Ok(known) => {
                    known.iter().for_each(|known| forms::check_fields(report, number, &known.rule, body));
                    by_node.extend(known.as_ref().map(|known| (number, known.rule.clone())));
                    let tag_sets = known.as_ref().and_then(best_known).or_else(|| palette_tag_sets(node));
                    tag_sets.filter(|_| node.kind == NodeType::Contract)
                }
                Err(why) => {
                    report.add(Severity::Error, "rule-does-not-compile", number, why.to_string());
                    None
                }
            },
            Body::Plugin(job) => {
                let declared = plugin_tags.get(&(job.subject_prefix.clone(), job.request.clone()));
                declared.cloned().map(any_of).or_else(|| palette_tag_sets(node))
            }
            _ => palette_tag_sets(node),
        });
    }
    (all, by_node)
}

/// A manifest says which tags there are; the source, where it agrees, says which come together.
fn best_known(Known { rule, shown }: &Known) -> Option<Rc<[TagSet]>> {
    let Some(declared) = rule.manifest().and_then(|manifest| manifest.tags.as_ref()) else { return shown.clone() };
    let agrees = |shown: &Rc<[TagSet]>| possible(shown) == declared.iter().map(String::as_str).collect();
    shown.clone().filter(agrees).or_else(|| Some(any_of(declared.clone())))
}

fn possible(tag_sets: &[TagSet]) -> BTreeSet<&str> {
    tag_sets.iter().flat_map(|outcome| &outcome.tags).map(String::as_str).collect()
}

/// `without_default` are the tables that are proved to need no edge for their default. They may still have one.
pub(super) fn check(report: &mut Report, tag_sets: &TagSets, without_default: &HashSet<usize>) {
    let graph = report.graph;
    let ends: HashSet<_> = (0..graph.nodes.len()).filter_map(|node| graph.call(node)[1]).collect();
    let broken: HashSet<_> = report
        .findings
        .iter()
        .map(|finding| finding.place.clone())
        .map(|place| (place.flow.unwrap_or_default(), place.node.unwrap_or_default()))
        .collect();
    for (number, (flow, node)) in graph.nodes.iter().enumerate() {
        let decider = graph.decider(number);
        // Its tags go to a GoTo's edges, or only into the context.
        if node.next.is_empty() && (ends.contains(&number) || !node.key.is_empty() || node.kind != NodeType::Contract) {
            continue;
        }
        let why_unknown = match graph.node(decider).kind {
            NodeType::Contract => "neither its source nor a manifest shows all its tags",
            NodeType::Extrinsic if let Some(wait) = graph.node(decider).wait() => match wait.signal {
                Some(_) => "a signal may name any tags",
                None => continue,
            },
            NodeType::Extrinsic => "a service does not declare its tags",
            NodeType::Plugin => {
                &format!("its plugin's tags are not known ({} asks for them)", report.name_of(Setting::PluginTags))
            }
            _ => continue,
        };
        match &tag_sets[decider] {
            Some(tag_sets) => check_edges(report, number, &possible(tag_sets), without_default.contains(&decider)),
            None if node.has_tagged_edges() && !broken.contains(&(flow.uuid.clone(), node.uuid.clone())) => {
                report.add(
                    Severity::Info,
                    "tags-unknown",
                    number,
                    format!("its edges are not checked, as {why_unknown}"),
                );
            }
            None => {}
        }
    }
}

fn check_edges(report: &mut Report, number: usize, possible: &BTreeSet<&str>, is_without_default: bool) {
    let edges: Vec<_> = report.graph.node(number).next.iter().filter(|edge| edge.is_active()).collect();
    let drawn: BTreeSet<&str> = edges.iter().flat_map(|edge| &edge.tags).map(String::as_str).collect();
    if edges.iter().all(|edge| !edge.tags.is_empty()) {
        // A deadline does not end its branch, but fails its node, and has a check of its own.
        let is_wait = report.graph.node(report.graph.decider(number)).wait().is_some();
        let needs_none = |tag: &str| is_wait && tag == TIMEOUT || is_without_default && tag == DEFAULT_TAG;
        for tag in possible.difference(&drawn).filter(|tag| !needs_none(tag)) {
            let message = format!("it can give `{tag}`, and no edge or else takes that, so the branch would end here");
            report.add(Severity::Warning, "tag-without-edge", number, message);
        }
    }
    let can_fire =
        |tags: &[String]| tags.is_empty() || tags.iter().any(|tag| tag == EXCEPTION || possible.contains(tag.as_str()));
    for edge in edges.iter().filter(|edge| !can_fire(&edge.tags)) {
        let mut hints = edge.tags.iter().map(|tag| nearest(tag, possible.iter().copied().chain([EXCEPTION])));
        let hint = hints.find(|hint| !hint.is_empty()).unwrap_or_default();
        let message = format!(
            "the edge to `{}` never fires: the node never gives `{}`{hint}",
            edge.node_id,
            edge.tags.join("` or `")
        );
        report.add(Severity::Warning, "edge-never-fires", number, message);
    }
}
