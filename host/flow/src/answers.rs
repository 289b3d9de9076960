//! What a wait takes as its answer. A signal that it cannot use is refused, and the wait goes on.

use std::collections::BTreeSet;

use pointsman_base::json::{self, excerpt};
use pointsman_base::{Error, nearest};
use serde_json::{Map, Value, json};

use crate::peers::{Signal, take_tags};
use crate::wait::{Outline, TIMEOUT};
use crate::{EXCEPTION, Edge, Node, Plan, template};

const SHOWN_NAMES: usize = 20;

/// The signals that one wait can use.
#[derive(Debug, Clone)]
pub struct Answers {
    node: String,
    /// The tags of its edges and of its palette's ports.
    tags: BTreeSet<String>,
    /// Whether a signal must choose among them.
    has_choices: bool,
    /// Whether an edge takes the tags that are not listed.
    takes_others: bool,
    /// Whether a signal names one of them at most.
    is_exclusive: bool,
}

fn is_a_choice(tag: &&String) -> bool {
    *tag != TIMEOUT && *tag != EXCEPTION
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.take(SHOWN_NAMES).map(|name| format!("`{name}`")).collect();
    names.join(" or ")
}

impl Answers {
    /// The edges are the wait's own, or those of a GoTo that ends with it.
    pub(crate) fn of_edges<'a>(wait: &Node, edges: impl IntoIterator<Item = &'a Edge>) -> Self {
        let edges: Vec<_> = edges.into_iter().filter(|edge| edge.is_active()).collect();
        let palette = wait.meta.get("palette").unwrap_or(&Value::Null);
        let ports = json::from_value::<Vec<Vec<String>>>(&palette["ports"]).unwrap_or_default().concat();
        let drawn = edges.iter().flat_map(|edge| &edge.tags);
        let tags: BTreeSet<_> = drawn.chain(ports.iter().filter(is_a_choice)).cloned().collect();
        let has_choices = tags.iter().any(|tag| is_a_choice(&tag));
        Self {
            node: wait.uuid.clone(),
            takes_others: !has_choices || ports.is_empty() && edges.iter().any(|edge| edge.tags.is_empty()),
            is_exclusive: palette["exclusive"] == true,
            has_choices,
            tags,
        }
    }

    /// The body as the run is to read it, or why the wait cannot use it.
    pub fn admit(&self, body: &str) -> Result<String, Error> {
        let mut members = json::parse::<Map<String, Value>>(body).unwrap_or_default();
        // Where there is nothing to choose, a member `tags` is the sender's own data.
        let tags = (self.has_choices || members.contains_key("_cmd")).then(|| take_tags(&mut members)).flatten();
        if let Some(tags) = tags {
            self.check_tags(&tags)?;
            members.extend([("_cmd".to_owned(), json!("next_tags")), ("_next_filter".to_owned(), json!(tags))]);
            return Ok(Value::from(members).to_string());
        }
        let members = Value::from(members);
        let reports_a_failure = json::error_in(&members).is_some() && self.tags.contains(EXCEPTION);
        if self.has_choices && members["_cmd"] != "stop" && !reports_a_failure {
            return Err(self.refusal("the signal names no tag"));
        }
        Ok(body.to_owned())
    }

    pub(crate) fn check_tags(&self, tags: &[String]) -> Result<(), Error> {
        if tags.is_empty() && !self.takes_others {
            return Err(self.refusal("the signal names no tag"));
        } else if self.is_exclusive && tags.iter().any(|tag| *tag != tags[0]) {
            return Err(self.refusal("the signal names several tags, which exclude each other"));
        }
        // An else is for the tags that were not drawn, and not for a slip of the finger.
        let is_a_slip = |tag: &str| tag == TIMEOUT || !nearest(tag, self.tags.iter().map(String::as_str)).is_empty();
        let is_for_a_failure = |tag: &str| tag == EXCEPTION && !self.has_choices;
        let is_of_use = |tag: &String| {
            self.tags.contains(tag) || is_for_a_failure(tag) || self.takes_others && tag != EXCEPTION && !is_a_slip(tag)
        };
        let stray = tags.iter().find(|tag| !is_of_use(tag));
        stray.map_or(Ok(()), |tag| Err(self.refusal(&format!("no edge takes the tag `{}`", excerpt(tag)))))
    }

    fn refusal(&self, why: &str) -> Error {
        let mut choices = self.tags.iter().filter(is_a_choice).peekable();
        let Some(example) = choices.peek().map(|first| json!({"tags": [first]})) else {
            return Error::input(format!("{why}: the wait `{}` takes a signal with no tags", self.node));
        };
        Error::input(format!("{why}: the wait `{}` takes {}, as in {example}", self.node, listed(choices)))
    }
}

/// The name of the signal that a node waits for, with its placeholders.
fn written_name(node: &Node) -> Option<String> {
    Outline::of(node)?.signal.map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned))
}

/// Whether some values of its placeholders would make this the name.
fn may_become(written: &str, name: &str) -> bool {
    let Some((before, _, mut after)) = template::split(written) else { return written == name };
    while let Some((_, _, rest)) = template::split(after) {
        after = rest;
    }
    name.strip_prefix(before).is_some_and(|rest| rest.ends_with(after))
}

impl Plan {
    /// What the wait with this number takes, by its own edges or by those of any GoTo that ends with it.
    fn answers(&self, wait: usize) -> Answers {
        let ends_with_it = |goto: &usize| {
            let ends = std::iter::successors(Some(*goto), |node| self.nodes[*node].jump?.end);
            ends.take(self.nodes.len()).any(|end| end == wait)
        };
        let routed = self.gotos().map(|(goto, _)| goto).filter(ends_with_it).chain([wait]);
        Answers::of_edges(self.node(wait), routed.flat_map(|node| &self.node(node).next))
    }

    /// Fails unless some wait of these flows could use the signal. Returns whether each that has its name could.
    pub fn check_signal(&self, signal: &Signal) -> Result<bool, Error> {
        let names = || self.nodes().enumerate().filter_map(|(number, (_, node))| Some((number, written_name(node)?)));
        let waits = names().filter(|(_, written)| may_become(written, &signal.name));
        let (admitted, refused): (Vec<_>, Vec<_>) =
            waits.map(|(wait, _)| self.answers(wait).admit(&signal.body)).partition(Result::is_ok);
        match (admitted.is_empty(), refused.into_iter().find_map(Result::err)) {
            (false, refusal) => Ok(refusal.is_none()),
            (true, Some(refusal)) => Err(refusal),
            (true, None) => {
                let names: BTreeSet<_> = names().map(|(_, name)| name).collect();
                let known = if names.is_empty() { "none".to_owned() } else { listed(names.iter()) };
                Err(Error::input(format!("the flow waits for no signal `{}`; it waits for {known}", signal.name)))
            }
        }
    }

    /// Whether one of a run's open waits takes the signal. Fails if some have its name, and none can use it.
    pub fn is_awaited(&self, signal: &Signal, open: &[(usize, String)]) -> Result<bool, Error> {
        let waits = open.iter().filter(|(wait, name)| *name == signal.name && *wait < self.nodes.len());
        Answers::any_admits(waits.map(|(wait, _)| self.answers(*wait)), &signal.body)
    }
}

impl Answers {
    /// False if there are no waits. Fails with the first one's refusal if none can use the body.
    pub fn any_admits(waits: impl Iterator<Item = impl std::borrow::Borrow<Self>>, body: &str) -> Result<bool, Error> {
        let mut refusal = None;
        for wait in waits {
            match wait.borrow().admit(body) {
                Ok(_) => return Ok(true),
                Err(why) => _ = refusal.get_or_insert(why),
            }
        }
        refusal.map_or(Ok(false), Err)
    }
}
