//! The parser's position among the tokens, and a module's outline.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::ast::{Import, Kind as TermKind, Module};
use super::lexer::{self, Kind, Malformed, Token};
use crate::error::{Error, Place, Problem, Result};
use crate::value::{self, Value};

/// Every later stage recurses as deeply as the tree nests.
const DEEPEST: usize = 500;
const KEYWORDS: [&str; 11] =
    ["as", "default", "else", "false", "import", "not", "null", "package", "some", "true", "with"];
/// Keywords of v1, which a v0 module has only if it imports them.
const NEWER_KEYWORDS: [&str; 4] = ["contains", "every", "if", "in"];
/// For a module without a `package` line; no key of anyone's data is likely to collide with it.
pub const NO_PACKAGE: &str = "__rule__";

/// One value for each text in the program.
#[derive(Default)]
pub struct Strings(BTreeMap<&'static str, Value>);

impl Strings {
    pub fn get(&mut self, text: impl Into<Cow<'static, str>>) -> Value {
        let text = text.into();
        if let Some(value) = self.0.get(&*text) {
            return value;
        }
        let text = match text {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => text.leak(),
        };
        self.0.entry(text).or_insert(value::text(text))
    }
}

pub struct Parser<'a> {
    pub(super) source: &'static str,
    pub(super) token: Token,
    pub(super) strings: &'a mut Strings,
    pub(super) is_v0: bool,
    pub(super) has_newer_not: bool,
    module: u32,
    newer_keywords: Vec<&'static str>,
    metadata: Vec<u32>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'static str, module: u32, is_v0: bool, strings: &'a mut Strings) -> Result<Self> {
        let mut parser = Self {
            source,
            token: Token { kind: Kind::End, text: "", at: 0, follows_space: false, starts_line: true },
            strings,
            is_v0,
            has_newer_not: false,
            module,
            newer_keywords: if is_v0 { Vec::new() } else { NEWER_KEYWORDS.to_vec() },
            metadata: Vec::new(),
            depth: 0,
        };
        parser.advance()?;
        Ok(parser)
    }

    pub fn module(mut self) -> Result<Module> {
        let package_at = self.at();
        let package = if self.take("package")? { self.path()? } else { vec![self.strings.get(NO_PACKAGE)] };
        let mut imports = Vec::new();
        let mut rules = Vec::new();
        while self.token.kind != Kind::End {
            if self.take("import")? {
                imports.extend(self.import()?);
            } else if !self.take(";")? {
                self.rule(&mut rules)?;
            }
        }
        Ok(Module { package, package_at, imports, rules, is_v0: self.is_v0, metadata: self.metadata })
    }

    /// Parses an import. One that only turns on syntax gives `None`.
    fn import(&mut self) -> Result<Option<Import>> {
        let at = self.at();
        let path = self.path()?;
        let names: Vec<_> = path.iter().filter_map(|name| name.as_text()).collect();
        match names[..] {
            ["data" | "input", ..] => {
                let last = names[names.len() - 1];
                let name = if self.take("as")? { self.name()? } else { last };
                return Ok(Some(Import { at, name, path }));
            }
            ["rego", "v1"] => {
                self.is_v0 = false;
                self.newer_keywords = NEWER_KEYWORDS.to_vec();
            }
            ["future", "keywords"] => self.newer_keywords = NEWER_KEYWORDS.to_vec(),
            ["future", "keywords", "not"] => self.has_newer_not = true,
            ["future", "keywords", "every"] => self.newer_keywords.extend(["every", "in"]),
            ["future", "keywords", word] if NEWER_KEYWORDS.contains(&word) => self.newer_keywords.push(word),
            _ => return Err(self.refuse("an import is of `data`, `input`, `rego.v1` or `future.keywords`", at)),
        }
        Ok(None)
    }

    pub(super) fn path(&mut self) -> Result<Vec<Value>> {
        let at = self.at();
        let first = self.word()?;
        let mut path = vec![self.strings.get(first)];
        for key in self.keys()? {
            let TermKind::Constant(key) = key.kind else {
                return Err(self.refuse("a path has only names and strings in it", at));
            };
            path.push(key);
        }
        Ok(path)
    }

    pub(super) fn at(&self) -> u32 {
        self.token.at as u32
    }

    pub(super) fn advance(&mut self) -> Result<()> {
        self.resume_at(self.token.end())
    }

    pub(super) fn resume_at(&mut self, offset: usize) -> Result<()> {
        self.token = lexer::token(self.source, offset, &mut self.metadata).map_err(|fault| self.malformed(fault))?;
        Ok(())
    }

    /// Whether the token is a keyword. Before a dot, any word starts a reference.
    pub(super) fn at_keyword(&self) -> bool {
        let word = &self.token.text;
        self.token.kind == Kind::Word
            && (KEYWORDS.contains(word) || self.newer_keywords.contains(word))
            && !self.is_followed_by('.')
    }

    pub(super) fn is_followed_by(&self, sign: char) -> bool {
        self.source[self.token.end()..].starts_with(sign)
    }

    /// Whether the token is this sign or keyword.
    pub(super) fn is(&self, text: &str) -> bool {
        self.token.text == text && (self.token.kind == Kind::Sign || self.at_keyword())
    }

    /// The same, with no space before it.
    pub(super) fn touches(&self, sign: &str) -> bool {
        !self.token.follows_space && self.is(sign)
    }

    pub(super) fn take(&mut self, text: &str) -> Result<bool> {
        let is_there = self.is(text);
        if is_there {
            self.advance()?;
        }
        Ok(is_there)
    }

    /// `wanted` is the sign or keyword in backticks.
    pub(super) fn expect(&mut self, wanted: &'static str) -> Result<()> {
        if self.take(wanted.trim_matches('`'))? { Ok(()) } else { Err(self.expected(wanted)) }
    }

    pub(super) fn expect_end(&self) -> Result<()> {
        if self.token.kind == Kind::End { Ok(()) } else { Err(self.expected("the end")) }
    }

    pub(super) fn word(&mut self) -> Result<&'static str> {
        let Token { kind: Kind::Word, text, .. } = self.token else { return Err(self.expected("a name")) };
        self.advance()?;
        Ok(text)
    }

    pub(super) fn name(&mut self) -> Result<&'static str> {
        // The builtin of that name is older than the keyword.
        let is_call = self.token.text == "contains" && self.is_followed_by('(');
        if self.at_keyword() && !is_call { Err(self.expected("a name")) } else { self.word() }
    }

    /// Tries one reading, and goes back to where it began if that fails.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let start = self.token;
        read(self).inspect_err(|_| self.token = start)
    }

    /// Runs `read` with the right to call `deepen`.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| read(self));
        self.depth = depth;
        result
    }

    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > DEEPEST { Err(self.problem(Problem::TooDeep(DEEPEST), self.at())) } else { Ok(()) }
    }

    pub(super) fn expected(&self, wanted: &'static str) -> Error {
        let found = match self.token.kind {
            Kind::End => "the end of the file".to_owned(),
            Kind::Quote => "a string".to_owned(),
            _ if self.at_keyword() => format!("the keyword `{}`", self.token.text),
            _ => format!("`{}`", self.token.text),
        };
        self.problem(Problem::Expected { wanted, found }, self.at())
    }

    pub(super) fn refuse(&self, why: &'static str, at: u32) -> Error {
        self.problem(Problem::Syntax(why), at)
    }

    pub(super) fn malformed(&self, (why, at): Malformed) -> Error {
        self.refuse(why, at as u32)
    }

    fn problem(&self, problem: Problem, offset: u32) -> Error {
        problem.at(Place { module: self.module, offset })
    }
}
