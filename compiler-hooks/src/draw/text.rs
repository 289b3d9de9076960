//! Mermaid and DOT. Ids are ours, so users' text appears only in quoted labels.

use super::{Drawing, Look, printable};

/// Mermaid reads `#34;` as a character, and has many signs with a meaning even inside quotes.
fn mermaid_text(text: &str) -> String {
    let is_plain =
        |character: char| !character.is_ascii() || character.is_ascii_alphanumeric() || " ?,.-_".contains(character);
    printable(text)
        .map(
            |character| if is_plain(character) { character.to_string() } else { format!("#{};", u32::from(character)) },
        )
        .collect()
}

fn dot_text(text: &str) -> String {
    printable(text).collect::<String>().replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

impl Drawing {
    /// A Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        let mut lines = vec!["flowchart TD".to_owned()];
        let mut styles = Vec::new();
        for (index, shape) in self.shapes.iter().enumerate() {
            let caption = if shape.caption.is_empty() {
                String::new()
            } else {
                format!("<br><small>{}</small>", mermaid_text(&shape.caption))
            };
            let (open, close) = if shape.is_rounded { ("([", "])") } else { ("[", "]") };
            lines.push(format!("  n{index}{open}\"{}{caption} \"{close}", mermaid_text(&shape.title)));
            let [line, fill, text] = shape.look.colours();
            styles.extend(
                (shape.look != Look::Plain).then(|| format!("  style n{index} stroke:{line},fill:{fill},color:{text}")),
            );
        }
        for (index, arrow) in self.arrows.iter().enumerate() {
            let shaft = match arrow.look {
                _ if arrow.is_dashed => "-.->",
                Look::Lit => "==>",
                _ => "-->",
            };
            let label = if arrow.label.trim().is_empty() {
                String::new()
            } else {
                format!("|\"{}\"|", mermaid_text(&arrow.label))
            };
            lines.push(format!("  n{} {shaft}{label} n{}", arrow.from, arrow.to));
            let [line, _, text] = arrow.look.colours();
            let width = arrow.look.line_width();
            styles.extend(
                (arrow.look != Look::Plain)
                    .then(|| format!("  linkStyle {index} stroke:{line},color:{text},stroke-width:{width}px")),
            );
        }
        [lines, styles].concat().join("\n") + "\n"
    }

    /// A Graphviz digraph.
    pub fn dot(&self) -> String {
        let mut lines = vec![
            "digraph flow {".to_owned(),
            "  node [shape=box, fontname=Helvetica]; edge [fontname=Helvetica];".to_owned(),
        ];
        for (index, shape) in self.shapes.iter().enumerate() {
            let label =
                [&shape.title, &shape.caption].into_iter().filter(|part| !part.is_empty()).map(|part| dot_text(part));
            let label = label.collect::<Vec<_>>().join("\\n");
            let [line, fill, text] = shape.look.colours();
            let style = if shape.is_rounded { "filled,rounded" } else { "filled" };
            lines.push(format!(r#"  n{index} [label="{label}", style="{style}", color="{line}", fillcolor="{fill}", fontcolor="{text}"];"#));
        }
        for arrow in &self.arrows {
            let label = dot_text(&arrow.label);
            let [line, _, text] = arrow.look.colours();
            let width = arrow.look.line_width();
            let from = arrow.from;
            let to = arrow.to;
            let style = if arrow.is_dashed { "dashed" } else { "solid" };
            lines.push(format!(r#"  n{from} -> n{to} [label="{label}", style={style}, penwidth={width}, color="{line}", fontcolor="{text}"];"#));
        }
        lines.join("\n") + "\n}\n"
    }
}
