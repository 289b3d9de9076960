//! From a formula's tokens to its parts, with a spreadsheet's order of operations.

use std::iter::Peekable;
use std::vec::IntoIter;

use pointsman_base::nearest;
use pointsman_table_lang::book::Literal;
use pointsman_table_lang::formula::{Function, Id, Node};
use pointsman_table_lang::number::Number;
use pointsman_table_lang::path::FieldPath;

use super::references::Area;
use super::tokens::Token;
use crate::mistake::Mistake;

/// The operators between two values, from those that bind least to those that bind most.
pub(crate) const LEVELS: [&[&str]; 5] = [&["=", "<>", "<", "<=", ">", ">="], &["&"], &["+", "-"], &["*", "/"], &["^"]];
/// A spreadsheet allows so many levels of brackets.
const DEEPEST: usize = 64;
/// The result that a workbook holds for one of these is not the one that a call would get.
const UNSTEADY: [&str; 8] = ["RAND", "RANDBETWEEN", "RANDARRAY", "INDIRECT", "OFFSET", "CELL", "INFO", "WEBSERVICE"];

/// Keeps a formula's parts, and knows what its names and references mean.
pub(super) trait Builder {
    fn add(&mut self, node: Node) -> Result<Id, Mistake>;

    fn name(&mut self, sheet: Option<&str>, path: FieldPath, depth: usize) -> Result<Id, Mistake>;

    fn cells(&mut self, sheet: Option<&str>, area: Area, written: &str, depth: usize) -> Result<Id, Mistake>;
}

pub(super) struct Parsed {
    pub(super) id: Id,
    /// The mistake of its first function that is not known. Such a call stands for a list of its arguments.
    pub(super) unknown: Option<Mistake>,
}

/// `depth` is how deep the formulas that refer to this one are nested already.
pub(super) fn parse(tokens: Vec<Token>, builder: &mut dyn Builder, depth: usize) -> Result<Parsed, Mistake> {
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), builder, depth, unknown: None };
    let id = parser.nested()?;
    match parser.tokens.next() {
        None => Ok(Parsed { id, unknown: parser.unknown }),
        Some(Token::Sign(sign)) => Err(Mistake::Syntax(format!("its `{sign}` is out of place"))),
        Some(_) => Err(Mistake::Syntax(
            "two values follow each other; write a name without spaces, and text in quotes".to_owned(),
        )),
    }
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<Token>>,
    builder: &'a mut dyn Builder,
    depth: usize,
    unknown: Option<Mistake>,
}

impl Parser<'_> {
    fn take(&mut self, signs: &[&str]) -> Option<&'static str> {
        match self.tokens.next_if(|own| matches!(own, Token::Sign(sign) if signs.contains(sign)))? {
            Token::Sign(sign) => Some(sign),
            _ => None,
        }
    }

    fn close(&mut self, sign: &str) -> Result<(), Mistake> {
        self.take(&[sign])
            .map(drop)
            .ok_or_else(|| Mistake::Syntax(format!("it lacks a `{sign}`, or a sign between two values")))
    }

    fn whole(&mut self, value: i64) -> Result<Id, Mistake> {
        self.builder.add(Node::Value(Literal::Number(Number::whole(value))))
    }

    fn nested(&mut self) -> Result<Id, Mistake> {
        if self.depth > DEEPEST {
            return Err(Mistake::TooDeep);
        }
        self.depth += 1;
        let id = self.binary(0);
        self.depth -= 1;
        id
    }

    fn binary(&mut self, level: usize) -> Result<Id, Mistake> {
        let Some(signs) = LEVELS.get(level) else { return self.signed() };
        let mut left = self.binary(level + 1)?;
        while let Some(sign) = self.take(signs) {
            let right = self.binary(level + 1)?;
            left = self.call(sign, vec![left, right])?;
        }
        Ok(left)
    }

    /// A minus binds more than any other sign, so `-2^2` is 4.
    fn signed(&mut self) -> Result<Id, Mistake> {
        let minuses = std::iter::from_fn(|| self.take(&["+", "-"])).filter(|sign| *sign == "-").count();
        let mut id = self.single()?;
        if minuses > 0 {
            let factor = self.whole(if minuses % 2 == 1 { -1 } else { 1 })?;
            id = self.call("*", vec![factor, id])?;
        }
        while self.take(&["%"]).is_some() {
            let hundred = self.whole(100)?;
            id = self.call("/", vec![id, hundred])?;
        }
        Ok(id)
    }

    fn single(&mut self) -> Result<Id, Mistake> {
        match self.tokens.next() {
            Some(Token::Number(number)) => {
                let power = if self.take(&["%"]).is_some() { -2 } else { 0 };
                self.builder.add(Node::Value(Literal::Number(number.times_ten_to(power))))
            }
            Some(Token::Text(text)) => self.builder.add(Node::Value(Literal::Text(text))),
            Some(Token::Name(sheet, path)) => match path.to_string().to_lowercase().parse() {
                Ok(value) => self.builder.add(Node::Value(Literal::Boolean(value))),
                Err(_) => self.builder.name(sheet.as_deref(), path, self.depth),
            },
            Some(Token::Cells(sheet, area, written)) => {
                self.builder.cells(sheet.as_deref(), area, &written, self.depth)
            }
            Some(Token::Function(name)) => self.arguments().and_then(|arguments| self.call(&name, arguments)),
            Some(Token::Sign("(")) => self.nested().and_then(|id| self.close(")").map(|()| id)),
            Some(Token::Sign("{")) => self.array(),
            Some(Token::Sign(sign)) => Err(Mistake::Syntax(format!("a value is lacking before `{sign}`"))),
            None => Err(Mistake::Syntax("a value is lacking at its end".to_owned())),
        }
    }

    fn arguments(&mut self) -> Result<Vec<Id>, Mistake> {
        let mut arguments = Vec::new();
        if self.take(&[")"]).is_some() {
            return Ok(arguments);
        }
        loop {
            let is_left_out = matches!(self.tokens.peek(), Some(Token::Sign("," | ")")));
            arguments.push(if is_left_out { self.builder.add(Node::Value(Literal::Missing)) } else { self.nested() }?);
            if self.take(&[","]).is_none() {
                return self.close(")").map(|()| arguments);
            }
        }
    }

    fn array(&mut self) -> Result<Id, Mistake> {
        let mut rows = vec![Vec::new()];
        loop {
            let item = self.nested()?;
            rows.last_mut().into_iter().for_each(|row| row.push(item));
            match self.take(&[",", ";"]) {
                Some(";") => rows.push(Vec::new()),
                Some(_) => {}
                None => break,
            }
        }
        self.close("}")?;
        match rows.iter().all(|row| row.len() == rows[0].len()) {
            true => self.builder.add(Node::Range(rows[0].len(), rows.concat())),
            false => Err(Mistake::Syntax("the rows between its braces differ in length".to_owned())),
        }
    }

    fn call(&mut self, name: &str, arguments: Vec<Id>) -> Result<Id, Mistake> {
        match Function::named(name) {
            Some(function) if function.takes(arguments.len()) => self.builder.add(Node::Call(function, arguments)),
            Some(function) => Err(Mistake::Arguments(function.name())),
            None => {
                let why = Mistake::UnknownFunction(name.to_owned(), nearest(name, Function::all().map(Function::name)));
                if UNSTEADY.contains(&name) {
                    return Err(why);
                }
                self.unknown.get_or_insert(why);
                self.builder.add(Node::Range(1, arguments))
            }
        }
    }
}
