//! One file of a rule, as a source's JSON has it.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_span::SourceType;
use pointsman_contract::source::{Linked, ModuleKind, line_and_column};
use serde::{Deserialize, Serialize};

use crate::Failure;

#[derive(Serialize, Deserialize)]
pub struct Module {
    pub name: String,
    pub source: String,
    /// What is known of its imports. A plain script has none.
    pub linked: Option<Linked>,
}

/// What a file's extension says of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    TypeScript,
    Known(ModuleKind),
    /// It is an ES module if it has an `import` or `export` statement.
    JavaScript,
}

impl Syntax {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "ts" | "mts" => Self::TypeScript,
            "mjs" => Self::Known(ModuleKind::Es),
            "cjs" => Self::Known(ModuleKind::CommonJs),
            "json" => Self::Known(ModuleKind::Json),
            "js" => Self::JavaScript,
            _ => return None,
        })
    }
}

impl Module {
    pub fn parse<'a>(&'a self, allocator: &'a Allocator, source_type: SourceType) -> ParserReturn<'a> {
        let options =
            ParseOptions { allow_return_outside_function: !source_type.is_module(), ..ParseOptions::default() };
        Parser::new(allocator, &self.source, source_type).with_options(options).parse()
    }

    /// A failure at this offset of its source, placed where the author wrote that.
    pub fn failure(&self, offset: usize, message: String) -> Failure {
        let (text, offset) =
            self.linked.as_ref().map_or((&*self.source, offset), |own| own.origin(&self.source, offset));
        let (line, column) = line_and_column(text, offset);
        let excerpt = text.lines().nth(line as usize - 1).unwrap_or_default().to_owned();
        Failure { message, file: self.name.clone(), line, column, excerpt }
    }

    /// Fails on the first of a parser's or a transformer's errors.
    pub fn check(&self, diagnostics: &oxc_diagnostics::Diagnostics) -> Result<(), Failure> {
        let Some(error) = diagnostics.iter().find(|own| own.severity == oxc_diagnostics::Severity::Error) else {
            return Ok(());
        };
        let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
        Err(self.failure(offset, format!("SyntaxError: {}", error.message)))
    }
}
