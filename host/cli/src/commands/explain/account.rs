//! What there is to say of a run, whether it goes to a terminal or a page.

use pointsman::Level;
use pointsman::document::Node;
use pointsman::record::{Comparison, Detail, Pass, Record, RecordedFlow, Replayed, Rows, Visit};
use serde_json::Value;

use crate::narrate::{kind_of, rows_in_words};

/// Of a node with many locations, these and the last, which is the one that decides.
const FIRST_PASSES: usize = 5;
const MOST_CHANGES: usize = 24;

pub(super) struct Account {
    pub(super) title: String,
    pub(super) summary: String,
    pub(super) sections: Vec<Section>,
    pub(super) warnings: Vec<String>,
    /// Whether the replay went as the run did.
    pub(super) is_faithful: bool,
}

/// One visit.
pub(super) struct Section {
    pub(super) node: usize,
    pub(super) title: String,
    pub(super) caption: String,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    pub(super) label: &'static str,
    pub(super) tone: Tone,
    pub(super) content: Content,
}

pub(super) enum Content {
    Text(String),
    /// A path, a type and a value.
    Value([String; 3]),
}

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Good,
    Dim,
    Warning,
    Bad,
}

impl Account {
    pub(super) fn new(
        record: &Record,
        loaded: &RecordedFlow,
        replayed: &Replayed,
        comparison: &Comparison,
        detail: Detail,
    ) -> Self {
        let nodes: Vec<_> = loaded.flow.plan().nodes().map(|(_, node)| node).collect();
        let sections = replayed.visits.iter().map(|visit| Section::new(visit, &nodes, detail)).collect();

        let mut differences: Vec<_> = comparison.rerouted.iter().map(ToString::to_string).collect();
        differences
            .extend(comparison.context.iter().map(|change| format!("the last context differs at {}", change.path)));
        differences.extend(comparison.fuel.map(|(old, new)| format!("the fuel was {old}, and is now {new}")));
        differences.extend(replayed.unanswered.iter().map(|call| format!("it ends at {call}")));
        let lead = if loaded.is_changed { "with the change" } else { "this is not how the run went" };
        let mut warnings: Vec<_> = differences.iter().map(|difference| format!("{lead}: {difference}")).collect();
        if !loaded.is_same_engine {
            warnings.push("the run was made on another engine, and the fuel shown is this one's".to_owned());
        }

        if record.is_blanked() {
            warnings.push("some of the call's values were blanked, and show as `null`".to_owned());
        }

        let ending = replayed.events.last().filter(|_| replayed.unanswered.is_none()).map(|finish| {
            let words = [&finish.detail["status"], &finish.detail["error"]].map(Value::as_str);
            words.into_iter().flatten().collect::<Vec<_>>().join(": ")
        });
        let instant = humantime::format_rfc3339_seconds(record.instant);
        Self {
            title: format!("{} {} of {}", if record.is_call() { "Call" } else { "Run" }, record.pid, record.flow),
            summary: format!("{instant}, {}", ending.as_deref().unwrap_or("not replayed to its end")),
            sections,
            warnings,
            is_faithful: differences.is_empty(),
        }
    }
}

fn list(tags: &[String]) -> String {
    format!("[{}]", tags.join(", "))
}

impl Section {
    fn new(visit: &Visit, nodes: &[&Node], detail: Detail) -> Self {
        let node = nodes[visit.node];
        let title = nodes[visit.node].label().to_owned();
        let caption = [if title == node.uuid { "" } else { &node.uuid }, kind_of(node)];
        let caption = caption.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
        let mut section = Self { node: visit.node, title, caption, lines: Vec::new() };
        section.add_passes(visit, detail);
        for (level, message) in &visit.logs {
            let (label, tone) = if *level == Level::Warn { ("warning", Tone::Warning) } else { ("log", Tone::Plain) };
            section.say(label, tone, message);
        }
        visit.error.iter().for_each(|error| section.say("error", Tone::Bad, error));
        visit.tags.iter().for_each(|tags| section.say("tags", Tone::Good, list(tags)));
        for edge in &visit.edges {
            let why = match (edge.tags.is_empty(), &visit.tags) {
                (false, _) => format!("  on {}", list(&edge.tags)),
                (true, Some(_)) => "  else".to_owned(),
                (true, None) => String::new(),
            };
            let (label, tone) = if edge.is_taken { ("taken", Tone::Good) } else { ("pruned", Tone::Dim) };
            section.say(label, tone, format!("{}{why}", nodes[edge.to].label()));
        }
        let shown = if detail == Detail::Full { usize::MAX } else { MOST_CHANGES };
        for change in visit.changes.iter().take(shown) {
            let [old, new] = [&change.old, &change.new].map(|value| detail.show(value.as_ref()));
            section.say("changed", Tone::Plain, format!("{}: {old} → {new}", change.path));
        }
        section.say_left_out("changed", visit.changes.len().saturating_sub(shown));
        section
    }

    fn add_passes(&mut self, visit: &Visit, detail: Detail) {
        let left_out = if detail == Detail::Full { 0 } else { visit.passes.len().saturating_sub(FIRST_PASSES + 1) };
        for (index, pass) in visit.passes.iter().enumerate() {
            let label = match pass {
                Pass { is_wait: true, .. } => "waits",
                Pass { fuel: Some(_), .. } => "scope",
                _ => "asked",
            };
            if (FIRST_PASSES..FIRST_PASSES + left_out).contains(&index) {
                self.say_left_out(label, if index == FIRST_PASSES { left_out } else { 0 });
                continue;
            }
            let attempt = pass.attempt.map(|attempt| format!(", attempt {attempt}")).unwrap_or_default();
            self.say(label, Tone::Plain, format!("{}{attempt}", pass.place));
            [&pass.given, &pass.extra].into_iter().for_each(|rows| self.add_rows(rows));
            pass.table_rows.iter().for_each(|rows| self.say("decided", Tone::Good, rows_in_words(rows)));
            pass.answers.iter().for_each(|answer| self.say("answer", Tone::Plain, answer));
            pass.waited.iter().for_each(|waited| self.say("waited", Tone::Plain, waited));
            pass.fuel.iter().for_each(|fuel| self.say("fuel", Tone::Plain, fuel));
        }
    }

    fn add_rows(&mut self, rows: &Rows) {
        self.lines.extend(rows.rows.iter().map(|row| Line {
            label: "given",
            tone: if row.kind == "missing" { Tone::Warning } else { Tone::Plain },
            content: Content::Value([row.path.clone(), row.kind.to_owned(), row.value.clone()]),
        }));
        self.say_left_out("given", rows.left_out);
    }

    fn say_left_out(&mut self, label: &'static str, count: usize) {
        if count > 0 {
            self.say(label, Tone::Dim, format!("{count} more (--full)"));
        }
    }

    fn say(&mut self, label: &'static str, tone: Tone, text: impl ToString) {
        self.lines.push(Line { label, tone, content: Content::Text(text.to_string()) });
    }

    /// Each line, with its label unless the line before has the same.
    pub(super) fn labelled(&self) -> impl Iterator<Item = (&'static str, &Line)> {
        let runs = self.lines.chunk_by(|left, right| left.label == right.label);
        runs.flat_map(|run| run.iter().enumerate().map(|(at, line)| (if at == 0 { line.label } else { "" }, line)))
    }
}
