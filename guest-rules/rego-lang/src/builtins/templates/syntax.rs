//! Reads a template of Go's `text/template`.

use crate::builtins::{Answer, Fault, invalid};

pub enum Piece {
    Text(&'static str),
    Action(Pipeline),
    /// `if`, `with` or `range`, with what it holds before and after its `else`.
    Block(&'static str, Pipeline, [Vec<Piece>; 2]),
    Break,
    Continue,
}

#[derive(Default)]
pub struct Pipeline {
    pub variables: Vec<&'static str>,
    /// Whether they are new, and not just given another value.
    pub declares: bool,
    pub commands: Vec<Vec<Operand>>,
}

/// A term, and the names of the members that are read from it.
pub type Operand = (Term, Vec<&'static str>);

pub enum Term {
    Dot,
    Variable(&'static str),
    /// A function, or `true`, `false` or `nil`.
    Word(&'static str),
    Text(String),
    Integer(i64),
    Group(Pipeline),
}

pub fn unsupported(what: &str) -> Fault {
    Fault::Fatal(format!("a template's {what} is not supported"))
}

fn malformed() -> Fault {
    invalid("the template is malformed")
}

pub fn parse(template: &'static str) -> Answer<Vec<Piece>> {
    let mut parser = Parser { rest: template, loops: 0 };
    match parser.pieces()? {
        (pieces, None) => Ok(pieces),
        _ => Err(malformed()),
    }
}

struct Parser {
    rest: &'static str,
    loops: usize,
}

const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];

impl Parser {
    fn take(&mut self, start: &str) -> bool {
        self.rest.trim_start_matches(SPACES).strip_prefix(start).inspect(|rest| self.rest = rest).is_some()
    }

    fn name(&mut self) -> &'static str {
        let name;
        (name, self.rest) = self
            .rest
            .split_at(self.rest.find(|own: char| !own.is_alphanumeric() && own != '_').unwrap_or(self.rest.len()));
        name
    }

    fn keyword(&mut self, words: &[&'static str]) -> Option<&'static str> {
        let mut ahead = Self { rest: self.rest.trim_start_matches(SPACES), loops: 0 };
        Some(ahead.name()).filter(|name| words.contains(name)).inspect(|_| self.rest = ahead.rest)
    }

    fn close(&mut self) -> Answer<()> {
        if self.rest.starts_with(SPACES) && self.take("-}}") {
            self.rest = self.rest.trim_start_matches(SPACES);
            return Ok(());
        }
        self.take("}}").then_some(()).ok_or_else(malformed)
    }

    /// Parses up to the end of the template, or to the word `end` or `else`.
    fn pieces(&mut self) -> Answer<(Vec<Piece>, Option<&'static str>)> {
        let mut pieces = Vec::new();
        while let Some((text, action)) = self.rest.split_once("{{") {
            let trimmed = action.strip_prefix('-').filter(|rest| rest.starts_with(SPACES));
            pieces.push(Piece::Text(if trimmed.is_some() { text.trim_end_matches(SPACES) } else { text }));
            self.rest = trimmed.unwrap_or(action);
            if self.take("/*") {
                self.rest = self.rest.split_once("*/").ok_or_else(malformed)?.1;
                self.close()?;
                continue;
            }
            let words = ["end", "else", "if", "with", "range", "break", "continue", "define", "template", "block"];
            pieces.push(match self.keyword(&words) {
                end @ Some("end" | "else") => return Ok((pieces, end)),
                Some(word @ ("if" | "with" | "range")) => self.block(word)?,
                Some("break" | "continue") if self.loops == 0 => return Err(malformed()),
                Some("break") => self.close().map(|()| Piece::Break)?,
                Some("continue") => self.close().map(|()| Piece::Continue)?,
                Some(word) => return Err(unsupported(&format!("`{word}`"))),
                None => Piece::Action(self.whole_pipeline()?),
            });
        }
        pieces.push(Piece::Text(std::mem::take(&mut self.rest)));
        Ok((pieces, None))
    }

    fn block(&mut self, word: &'static str) -> Answer<Piece> {
        let pipeline = self.whole_pipeline()?;
        self.loops += usize::from(word == "range");
        let (first, end) = self.pieces()?;
        self.loops -= usize::from(word == "range");
        let second = match end.ok_or_else(malformed)? {
            "end" => self.close().map(|()| Vec::new())?,
            _ if word != "range" && self.keyword(&[word]).is_some() => vec![self.block(word)?],
            _ => match self.close().and_then(|()| self.pieces())? {
                (second, Some("end")) => self.close().map(|()| second)?,
                _ => return Err(malformed()),
            },
        };
        Ok(Piece::Block(word, pipeline, [first, second]))
    }

    fn whole_pipeline(&mut self) -> Answer<Pipeline> {
        let pipeline = self.pipeline()?;
        self.close().map(|()| pipeline)
    }

    fn pipeline(&mut self) -> Answer<Pipeline> {
        let mut pipeline = Pipeline::default();
        let start = self.rest;
        while (pipeline.variables.is_empty() || self.take(",")) && self.take("$") {
            pipeline.variables.push(self.name());
        }
        pipeline.declares = self.take(":=");
        if !pipeline.declares && !self.take("=") {
            (self.rest, pipeline.variables) = (start, Vec::new());
        }
        while pipeline.commands.is_empty() || self.take("|") {
            let command: Vec<_> = std::iter::from_fn(|| self.operand().transpose()).collect::<Answer<_>>()?;
            pipeline.commands.push(Some(command).filter(|command| !command.is_empty()).ok_or_else(malformed)?);
        }
        Ok(pipeline)
    }

    fn operand(&mut self) -> Answer<Option<Operand>> {
        let ahead = self.rest.trim_start_matches(SPACES);
        if ahead.is_empty() || ["}}", "-}}", "|", ")"].iter().any(|end| ahead.starts_with(end)) {
            return Ok(None);
        }
        self.rest = ahead;
        let term = self.term()?;
        let mut names = Vec::new();
        while let Some(rest) = self.rest.strip_prefix('.') {
            self.rest = rest;
            names.extend(Some(self.name()).filter(|name| !name.is_empty()));
        }
        Ok(Some((term, names)))
    }

    fn term(&mut self) -> Answer<Term> {
        if self.rest.trim_start_matches(['-', '+', '.']).starts_with(|own: char| own.is_ascii_digit())
            || self.rest.starts_with('\'')
        {
            let number;
            (number, self.rest) =
                self.rest.split_at(self.rest.find([' ', '\t', '\r', '\n', '}', '|', ')']).ok_or_else(malformed)?);
            let is_decimal =
                |number: &&str| number.trim_start_matches(['-', '+']).strip_prefix('0').is_none_or(str::is_empty);
            let integer = Some(number).filter(is_decimal).and_then(|number| number.parse().ok());
            integer.map(Term::Integer).ok_or_else(|| unsupported(&format!("number `{number}`")))
        } else if self.rest.starts_with('.') {
            Ok(Term::Dot)
        } else if self.take("$") {
            Ok(Term::Variable(self.name()))
        } else if self.take("(") {
            let group = self.pipeline()?;
            self.take(")").then_some(Term::Group(group)).ok_or_else(malformed)
        } else if self.take("`") {
            let text;
            (text, self.rest) = self.rest.split_once('`').ok_or_else(malformed)?;
            Ok(Term::Text(text.to_owned()))
        } else if self.take("\"") {
            self.quoted().map(Term::Text)
        } else {
            Some(self.name()).filter(|name| !name.is_empty()).map(Term::Word).ok_or_else(malformed)
        }
    }

    fn quoted(&mut self) -> Answer<String> {
        let mut text = String::new();
        let mut signs = self.rest.chars();
        loop {
            text.push(match signs.next().filter(|sign| *sign != '\n').ok_or_else(malformed)? {
                '"' => break,
                '\\' => match signs.next().ok_or_else(malformed)? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    sign @ ('"' | '\\') => sign,
                    other => return Err(unsupported(&format!("escape `\\{other}`"))),
                },
                sign => sign,
            });
        }
        self.rest = signs.as_str();
        Ok(text)
    }
}
