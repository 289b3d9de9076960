//! What a wait takes as its answer. A signal that it cannot use is refused, and the wait goes on.

use std::collections::{BTreeSet, HashMap};

use pointsman_base::json::{self, excerpt};
use pointsman_base::{Error, ErrorKind, nearest, pace};
use serde_json::{Map, Value, json};

use crate::peers::{Sender, take_tags};
use crate::wait::TIMEOUT;
use crate::{EXCEPTION, Edge, Node, Plan, template};

const SHOWN_NAMES: usize = 20;
/// A signal may name this many tags that no edge has, since each is compared with every tag that an edge does have.
const MOST_UNDRAWN: usize = 16;

/// What a signal's body says. It is read once, for all the waits that are asked about it.
pub struct Said {
    /// The tags that it names, each once, in the order given.
    tags: Option<Vec<String>>,
    has_command: bool,
    is_a_stop: bool,
    has_error: bool,
    sender: Sender,
}

impl Said {
    /// What a signal's body says. One that is no object says nothing.
    pub fn by(sender: &Sender, body: &str) -> Self {
        let mut members = json::parse::<Map<String, Value>>(body).unwrap_or_default();
        let has_command = members.contains_key("_cmd");
        let mut seen = BTreeSet::new();
        let tags =
            take_tags(&mut members).map(|tags| tags.into_iter().filter(|tag| seen.insert(tag.clone())).collect());
        let members = Value::from(members);
        Self {
            tags,
            has_command,
            is_a_stop: members["_cmd"] == "stop",
            has_error: json::error_in(&members).is_some(),
            sender: sender.clone(),
        }
    }
}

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
    /// Who may send it, unless anyone may.
    from: Option<Vec<String>>,
}

fn is_a_choice(tag: &&String) -> bool {
    *tag != TIMEOUT && *tag != EXCEPTION
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.take(SHOWN_NAMES).map(|name| format!("`{name}`")).collect();
    names.join(" or ")
}

impl Answers {
    /// The answers that a wait's edges offer. Those are its own, or those of a GoTo that ends with it.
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
            from: None,
        }
    }

    pub(crate) fn only_from(self, from: Option<Vec<String>>) -> Self {
        Self { from, ..self }
    }

    /// The tags that a signal can choose among.
    pub fn choices(&self) -> impl Iterator<Item = String> {
        self.tags.iter().filter(is_a_choice).cloned()
    }

    /// Whether a signal may choose none of them, and so take the else.
    pub fn has_else(&self) -> bool {
        self.has_choices && self.takes_others
    }

    /// A mock's body as the run is to read it, or why the wait cannot use it. A mock stands for whoever may answer.
    pub fn admit(&self, body: &str) -> Result<String, Error> {
        self.check_content(&Said::by(&Sender::default(), body)).map(|()| self.as_read(body))
    }

    /// Whether a member `tags` names tags. Where the edges offer no choice, it is the sender's own data.
    fn reads_tags(&self, has_command: bool) -> bool {
        self.has_choices || has_command
    }

    /// Fails if the wait cannot use the signal. It may pause for other work, so no lock should be held.
    pub fn check(&self, said: &Said) -> Result<(), Error> {
        let Some(allowed) = self.from.as_ref().filter(|allowed| !said.sender.is_among(allowed)) else {
            return self.check_content(said);
        };
        let who = match &said.sender.sub {
            Some(sub) => format!("`{}` is none of them", excerpt(sub)),
            None => "this signal came with no token that says who sent it".to_owned(),
        };
        let why = format!("only {} may answer the wait `{}`, and {who}", listed(allowed.iter()), self.node);
        Err(Error::of(ErrorKind::Forbidden, why))
    }

    fn check_content(&self, said: &Said) -> Result<(), Error> {
        pace::give_way();
        if let Some(tags) = said.tags.as_ref().filter(|_| self.reads_tags(said.has_command)) {
            return self.check_tags(tags);
        }
        let reports_a_failure = said.has_error && self.tags.contains(EXCEPTION);
        if self.has_choices && !said.is_a_stop && !reports_a_failure {
            return Err(self.refusal("the signal names no tag"));
        }
        Ok(())
    }

    /// A body that the wait can use, in the form in which the run is to read it.
    pub fn as_read(&self, body: &str) -> String {
        let mut members = json::parse::<Map<String, Value>>(body).unwrap_or_default();
        let tags = self.reads_tags(members.contains_key("_cmd")).then(|| take_tags(&mut members)).flatten();
        let Some(tags) = tags else { return body.to_owned() };
        members.extend([("_cmd".to_owned(), json!("next_tags")), ("_next_filter".to_owned(), json!(tags))]);
        Value::from(members).to_string()
    }

    pub(crate) fn check_tags(&self, tags: &[String]) -> Result<(), Error> {
        if tags.is_empty() && !self.takes_others {
            return Err(self.refusal("the signal names no tag"));
        } else if self.is_exclusive && tags.iter().any(|tag| *tag != tags[0]) {
            return Err(self.refusal("the signal names several tags, which exclude each other"));
        }
        if tags.iter().filter(|tag| !self.tags.contains(*tag)).nth(MOST_UNDRAWN).is_some() {
            return Err(self.refusal(&format!("the signal names over {MOST_UNDRAWN} tags that no edge has")));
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
    node.wait()?.signal.map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned))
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
    /// The GoTos that name each node as their end. Each GoTo has one end, so no way back from a wait goes in a circle.
    fn gotos_by_end(&self) -> HashMap<usize, Vec<usize>> {
        let mut by_end: HashMap<usize, Vec<usize>> = HashMap::new();
        for (goto, _) in self.gotos() {
            if let Some(end) = self.nodes[goto].jump.and_then(|jump| jump.end) {
                by_end.entry(end).or_default().push(goto);
            }
        }
        by_end
    }

    /// What the wait with this number takes, by its own edges or by those of any GoTo that ends with it.
    fn answers(&self, wait: usize, gotos_by_end: &HashMap<usize, Vec<usize>>) -> Answers {
        let (mut routed, mut done) = (vec![wait], 0);
        while let Some(end) = routed.get(done) {
            routed.extend(gotos_by_end.get(end).into_iter().flatten());
            done += 1;
        }
        Answers::of_edges(self.node(wait), routed.into_iter().flat_map(|node| &self.node(node).next))
    }

    /// Fails unless some wait of these flows could use the signal. Returns whether each that has its name surely could.
    pub fn check_signal(&self, signal: &str, said: &Said) -> Result<bool, Error> {
        let names = || self.nodes().enumerate().filter_map(|(number, (_, node))| Some((number, written_name(node)?)));
        let waits = names().filter(|(_, written)| may_become(written, signal));
        let gotos = self.gotos_by_end();
        let (mut is_of_use, mut is_in_doubt, mut refusal) = (false, false, None);
        for (wait, written) in waits.filter_map(|(wait, _)| Some((wait, self.node(wait).wait()?))) {
            let is_open_question = written.takes_senders_from_the_context();
            is_in_doubt |= is_open_question;
            let from = if is_open_question { None } else { written.senders()? };
            match self.answers(wait, &gotos).only_from(from).check(said) {
                Ok(()) => is_of_use = true,
                Err(why) => _ = refusal.get_or_insert(why),
            }
        }
        match (is_of_use, refusal) {
            (true, refusal) => Ok(refusal.is_none() && !is_in_doubt),
            (false, Some(refusal)) => Err(refusal),
            (false, None) => {
                let names: BTreeSet<_> = names().map(|(_, name)| name).collect();
                let known = if names.is_empty() { "none".to_owned() } else { listed(names.iter()) };
                Err(Error::input(format!("the flow waits for no signal `{signal}`; it waits for {known}")))
            }
        }
    }

    /// Whether one of a run's open waits with the signal's name takes it. Fails if there are some, and none can use it.
    ///
    /// Each of the `open` waits has its node's number, and who may answer it.
    pub fn is_awaited(
        &self,
        said: &Said,
        open: impl Iterator<Item = (usize, Option<Vec<String>>)>,
    ) -> Result<bool, Error> {
        let gotos = self.gotos_by_end();
        let waits = open.filter(|(wait, _)| *wait < self.nodes.len());
        Answers::any_admits(waits.map(|(wait, from)| self.answers(wait, &gotos).only_from(from)), said)
    }
}

impl Answers {
    /// Whether any of these waits can use the body. With no waits that is false, and if all refuse it, the first
    /// refusal is the error.
    pub fn any_admits(waits: impl Iterator<Item = impl std::borrow::Borrow<Self>>, said: &Said) -> Result<bool, Error> {
        let mut refusal = None;
        for wait in waits {
            match wait.borrow().check(said) {
                Ok(()) => return Ok(true),
                Err(why) => _ = refusal.get_or_insert(why),
            }
        }
        refusal.map_or(Ok(false), Err)
    }
}
