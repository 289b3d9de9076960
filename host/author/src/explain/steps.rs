//! What there is to say of each visit to a node, whether that goes to a terminal, a page or a program.

use pointsman_base::json;
use pointsman_flow::{Level, Node, Plan};
use pointsman_rules::{CellAccount, SheetAccount};
use pointsman_runner::{Detail, Pass, Rows, Visit};
use serde::Serialize;

use crate::words;

/// Of a node with many locations, this many are shown, and then the last, which is the one that decides.
const FIRST_PASSES: usize = 5;
pub(super) const MOST_CHANGES: usize = 24;

/// One visit to a node.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Step {
    /// The id of the node's flow.
    pub flow: String,
    /// The node's id.
    pub node: String,
    /// The node's title, or else its id.
    pub title: String,
    /// Its id, if the title is not that, and what kind of node it is.
    pub caption: String,
    /// The name of its rule, if a host found that by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// That rule's version, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Who sent the signal that ended its wait, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_by: Option<String>,
    /// The tags that it decided on, if it is a decider and did not fail.
    pub tags: Option<Vec<String>>,
    /// What it was given, what it decided and what it changed, in order.
    pub lines: Vec<Line>,
    /// The node's place in the plan.
    #[serde(skip)]
    pub(super) number: usize,
}

/// One thing that there is to say of a visit.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Line {
    /// What it is about, such as `given`, `decided`, `tags`, `taken`, `pruned`, `changed` or `error`.
    pub label: &'static str,
    /// How it should look.
    pub tone: Tone,
    /// What it says. For a value that was given, this is the value's JSON.
    pub text: String,
    /// For a value that was given, its path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// For a value that was given, its type, or `missing`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
}

/// How a line should look.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    /// It is an ordinary fact.
    Plain,
    /// It is a part of the route.
    Good,
    /// It is of less interest, such as an edge that was not taken.
    Dim,
    /// It may be a mistake.
    Warning,
    /// It is a failure.
    Bad,
}

/// A step that is being written.
struct Section<'a> {
    lines: Vec<Line>,
    /// The name of the setting that shows what is left out.
    full: &'a str,
}

pub(super) fn of(plan: &Plan, visits: &[Visit], detail: Detail, full: &str) -> Vec<Step> {
    let (flows, nodes): (Vec<_>, Vec<_>) = plan.nodes().unzip();
    let step = |visit: &Visit| {
        let node = nodes[visit.node];
        let title = node.label().to_owned();
        let caption = [if title == node.uuid { "" } else { &node.uuid }, words::kind_of(node)];
        Step {
            flow: flows[visit.node].to_owned(),
            node: node.uuid.clone(),
            caption: caption.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", "),
            title,
            rule: node.rule_origin().map(|(name, _)| name.to_owned()),
            version: node.rule_origin().and_then(|(_, version)| version.map(str::to_owned)),
            answered_by: visit.passes.iter().rev().find_map(|pass| pass.answered_by.clone()),
            tags: visit.tags.clone(),
            lines: Section::new(visit, &nodes, detail, full).lines,
            number: visit.node,
        }
    };
    visits.iter().map(step).collect()
}

fn list(tags: &[String]) -> String {
    format!("[{}]", tags.join(", "))
}

impl<'a> Section<'a> {
    fn new(visit: &Visit, nodes: &[&Node], detail: Detail, full: &'a str) -> Self {
        let mut section = Self { lines: Vec::new(), full };
        if let Some((name, version)) = nodes[visit.node].rule_origin() {
            section.say(
                "rule",
                Tone::Plain,
                version.map_or_else(|| name.to_owned(), |version| format!("{name}, version {version}")),
            );
        }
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
            pass.sheets.iter().for_each(|sheet| self.add_sheet(sheet, pass.sheets.len() > 1, detail));
            pass.answers.iter().for_each(|answer| self.say("answer", Tone::Plain, answer));
            pass.answered_by.iter().for_each(|who| self.say("by", Tone::Plain, who));
            pass.waited.iter().for_each(|waited| self.say("waited", Tone::Plain, waited));
            pass.fuel.iter().for_each(|fuel| self.say("fuel", Tone::Plain, fuel));
        }
    }

    fn add_sheet(
        &mut self,
        SheetAccount { sheet, rows, cells }: &SheetAccount,
        is_one_of_several: bool,
        detail: Detail,
    ) {
        let of_sheet =
            sheet.as_ref().filter(|_| is_one_of_several).map(|name| format!(" of `{name}`")).unwrap_or_default();
        self.say("decided", Tone::Good, format!("{}{of_sheet}", words::rows(rows)));
        let show = |json: &str| detail.show(json::parse(json).ok().as_ref());
        for CellAccount { row, heading, written, value, against } in cells {
            let lead = if rows.len() > 1 { format!("row {row}: ") } else { String::new() };
            let value = value.as_deref().map_or_else(|| "missing".to_owned(), show);
            let why = match (written, against) {
                (Some(written), Some(against)) => format!(", which fits `{written}` ({})", show(against)),
                (Some(written), _) if heading.starts_with("then ") => format!(", from `{written}`"),
                (Some(written), _) => format!(", which fits `{written}`"),
                (None, _) => String::new(),
            };
            self.say("cell", Tone::Plain, format!("{lead}`{heading}` is {value}{why}"));
        }
    }

    fn add_rows(&mut self, rows: &Rows) {
        self.lines.extend(rows.rows.iter().map(|row| Line {
            label: "given",
            tone: if row.kind == "missing" { Tone::Warning } else { Tone::Plain },
            text: row.value.clone(),
            path: Some(row.path.clone()),
            kind: Some(row.kind),
        }));
        self.say_left_out("given", rows.left_out);
    }

    fn say_left_out(&mut self, label: &'static str, count: usize) {
        if count > 0 {
            let how = if self.full.is_empty() { String::new() } else { format!(" ({})", self.full) };
            self.say(label, Tone::Dim, format!("{count} more{how}"));
        }
    }

    fn say(&mut self, label: &'static str, tone: Tone, text: impl ToString) {
        self.lines.push(Line { label, tone, text: text.to_string(), path: None, kind: None });
    }
}

impl Step {
    /// Leaves only its route and what it changed, for a reader who may call its rule or its flow but not read it.
    pub fn conceal(&mut self) {
        const SHOWN: [&str; 9] = ["rule", "scope", "by", "waited", "tags", "taken", "pruned", "changed", "error"];
        self.lines.retain(|line| SHOWN.contains(&line.label));
    }
    /// Each line, with its label unless the line before has the same.
    pub fn labelled(&self) -> impl Iterator<Item = (&'static str, &Line)> {
        let runs = self.lines.chunk_by(|left, right| left.label == right.label);
        runs.flat_map(|run| run.iter().enumerate().map(|(at, line)| (if at == 0 { line.label } else { "" }, line)))
    }
}
