//! What people read. Colour is dropped where the stream is no terminal.

use std::fmt::Display;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use pointsman::{Error, ErrorKind};

use crate::Exit;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const PLAIN: Style = Style::new();

/// Users' text stays text: a control character in it is shown, not obeyed.
pub(crate) fn paint(style: Style, text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    format!("{style}{shown}{style:#}")
}

/// A line on standard error.
pub(crate) fn say(line: impl Display) {
    _ = writeln!(anstream::stderr(), "{line}");
}

pub(crate) fn warn(message: impl Display) {
    say(format!("{}: {}", paint(WARNING, "warning"), paint(PLAIN, message)));
}

pub(crate) fn error(message: impl Display) {
    message.to_string().lines().for_each(|line| say(format!("{}: {}", paint(BAD, "error"), paint(PLAIN, line))));
}

/// A line of a report on standard output.
pub(crate) fn show(line: impl Display) -> io::Result<()> {
    writeln!(anstream::stdout(), "{line}")
}

/// A result on standard output, byte for byte.
pub(crate) fn print(result: impl Display) -> io::Result<()> {
    io::stdout().write_all(format!("{result}\n").as_bytes())
}

/// A rule that does not load, or that fails. Unless it could not even be read, the command then exits with 1.
#[derive(Debug)]
pub(crate) struct RuleFailure(pub(crate) Error);

impl Display for RuleFailure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for RuleFailure {}

pub(crate) fn report(error: &anyhow::Error) -> Exit {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        // Whoever read the output has had enough.
        return Exit::Passed;
    } else if let Some(RuleFailure(error)) = error.downcast_ref() {
        return report_rule(error);
    }
    self::error(format!("{error:#}"));
    Exit::Unusable
}

pub(crate) fn exit_for(error: &Error) -> Exit {
    if error.kind == ErrorKind::Input { Exit::Unusable } else { Exit::Failed }
}

/// Shows the user's line with a caret, where the error has a place.
pub(crate) fn report_rule(error: &Error) -> Exit {
    let title = Level::ERROR.primary_title(&error.message).id(error.kind.to_string());
    let group = title.elements(error.position().and_then(|place| {
        let (excerpt, before) = (place.excerpt.as_ref()?, place.column?.saturating_sub(1));
        let caret = excerpt.char_indices().map(|(offset, _)| offset).nth(before).unwrap_or(excerpt.len());
        let snippet = Snippet::source(excerpt).path(place.file.as_ref()?).line_start(place.line?);
        Some(snippet.annotation(AnnotationKind::Primary.span(caret..caret)))
    }));
    say(Renderer::styled().render(&[group]));
    exit_for(error)
}
