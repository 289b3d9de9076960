//! An explanation as one HTML page. It has no script: a node is a link, and the style shows what it leads to.

use std::collections::BTreeMap;

use pointsman_flow::{Event, Plan};
use pointsman_hooks::Drawing;

use super::steps::{Step, Tone};

const STYLE: &str = include_str!("page.css");

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | '\'' => escaped += &format!("&#{};", u32::from(character)),
            '\n' | '\t' => escaped.push(character),
            _ if character.is_control() => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn visit(step: usize, section: &Step) -> String {
    let rows = section.labelled().map(|(label, line)| {
        let text = escaped(&line.text);
        let cells = match line.path.as_deref().map(escaped).zip(line.kind) {
            Some((path, kind)) => format!(r#"<td>{path}</td><td class="type">{kind}</td><td>{text}</td>"#),
            None => format!(r#"<td colspan="3">{text}</td>"#),
        };
        let tone = match line.tone {
            Tone::Plain => "plain",
            Tone::Good => "good",
            Tone::Dim => "dim",
            Tone::Warning => "warning",
            Tone::Bad => "bad",
        };
        format!("<tr class=\"{tone}\"><th>{label}</th>{cells}</tr>\n")
    });
    let title = escaped(&section.title);
    let caption = escaped(&section.caption);
    let rows = rows.collect::<String>();
    format!("<h2><span>{step}</span> {title} <small>{caption}</small></h2>\n<table>\n{rows}</table>\n")
}

fn route(steps: &[Step]) -> String {
    let steps = steps.iter().map(|section| {
        let said = section.lines.iter().filter_map(|line| match line.label {
            "tags" => Some(format!(r#" <span class="good">{}</span>"#, escaped(&line.text))),
            "error" => Some(r#" <span class="bad">failed</span>"#.to_owned()),
            _ => None,
        });
        let node = section.number;
        let title = escaped(&section.title);
        let said = said.collect::<String>();
        format!("<li><a href=\"#node-{node}\">{title}</a>{said}</li>\n")
    });
    steps.collect()
}

pub(super) fn write(
    [title, summary]: [&str; 2],
    steps: &[Step],
    warnings: &[String],
    plan: &Plan,
    events: &[Event],
) -> String {
    let mut visits = BTreeMap::<usize, String>::new();
    for (step, section) in (1..).zip(steps) {
        *visits.entry(section.number).or_default() += &visit(step, section);
    }
    let mut details = String::new();
    let mut marks = String::new();
    for (number, (_, node)) in plan.nodes().enumerate() {
        let unvisited = || format!("<h2>{}</h2>\n<p>The run did not get here.</p>\n", escaped(node.label()));
        let told = visits.remove(&number).unwrap_or_else(unvisited);
        details += &format!("<section id=\"node-{number}\">\n<a href=\"#route\">All steps</a>\n{told}</section>\n");
        marks +=
            &format!("body:has(#node-{number}:target) #shape-{number} rect {{ stroke: #2563eb; stroke-width: 4 }}\n");
    }
    let link = |number, shape| format!(r##"<a id="shape-{number}" href="#node-{number}">{shape}</a>"##);
    let drawing = Drawing::of_run(plan.flows(), events).unwrap_or_else(|_| Drawing::of_flows(plan.flows()));
    let graph = drawing.svg_with(&link).unwrap_or_else(|why| format!("<p>No graph: {}</p>", escaped(&why.to_string())));
    let warnings = warnings.iter().map(|warning| format!("<p class=\"warning\">{}</p>\n", escaped(warning)));
    let title = escaped(title);
    let summary = escaped(summary);
    let warnings = warnings.collect::<String>();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLE}{marks}</style>
<header>
<h1>{title}</h1>
<p>{summary}</p>
{warnings}</header>
<figure>
{graph}</figure>
<main>
{details}<nav id="route">
<h2>The route</h2>
<p>Click a node to see what it was given, what it decided and what it changed.</p>
<ol>
{}</ol>
</nav>
</main>
</html>
"#,
        route(steps)
    )
}
