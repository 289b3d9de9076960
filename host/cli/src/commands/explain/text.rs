//! An account on the terminal.

use std::io;

use super::account::{Account, Content, Tone};
use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, paint, show};

const WIDEST_PATH: usize = 40;

pub(super) fn show_all(account: &Account) -> io::Result<()> {
    show(format!("{}  {}", paint(BOLD, &account.title), paint(DIM, &account.summary)))?;
    for section in &account.sections {
        let caption = if section.caption.is_empty() { String::new() } else { format!("  ({})", section.caption) };
        show(format!("\n{}{}", paint(BOLD, &section.title), paint(DIM, caption)))?;
        let widths = section.lines.iter().filter_map(|line| match &line.content {
            Content::Value([path, ..]) => Some(path.chars().count().min(WIDEST_PATH)),
            Content::Text(_) => None,
        });
        let width = widths.max().unwrap_or(0);
        for (label, line) in section.labelled() {
            let text = match &line.content {
                // Indented, a log's second line cannot pass for one of ours.
                Content::Text(text) => text.replace('\n', "\n           "),
                Content::Value([path, kind, value]) => format!("{path:width$}  {kind:7}  {value}"),
            };
            let style = match line.tone {
                Tone::Plain => PLAIN,
                Tone::Good => GOOD,
                Tone::Dim => DIM,
                Tone::Warning => WARNING,
                Tone::Bad => BAD,
            };
            show(format!("  {} {}", paint(DIM, format!("{label:8}")), paint(style, text.trim_end())))?;
        }
    }
    Ok(())
}
