//! `strings.render_template`. What it lacks of Go's templates is an error, and never undefined.

mod functions;
mod syntax;

use super::arguments::wrong;
use super::{Answer, Builtin, in_calls, invalid};
use crate::value::{Node, Value, boolean, string, text};
use functions::Item;
use syntax::{Operand, Piece, Pipeline, Term};

pub static BUILTINS: &[Builtin] = &[in_calls("strings.render_template", 2, |given| {
    let pieces = syntax::parse(given[0].text()?)?;
    if !matches!(given[1], Node::Object(_)) || !is_json(given[1]) {
        return Err(wrong("an object with no sets in it, and only text for keys", given[1]));
    }
    let mut renderer = Renderer { out: String::new(), variables: vec![("", Item::Data(given[1]))] };
    renderer.pieces(&pieces, Item::Data(given[1]))?;
    Ok(string(renderer.out.replace("<no value>", "<undefined>")))
})];

fn is_json(value: Value) -> bool {
    match value {
        Node::Set(_) => false,
        Node::Object(members) => members.iter().all(|(key, member)| key.as_text().is_some() && is_json(member)),
        _ => value.entries().all(|(_, item)| is_json(item)),
    }
}

#[derive(PartialEq)]
enum Next {
    GoOn,
    Break,
    Continue,
}

struct Renderer {
    out: String,
    /// The variables in scope, with the innermost last.
    variables: Vec<(&'static str, Item)>,
}

impl Renderer {
    fn pieces(&mut self, pieces: &[Piece], dot: Item) -> Answer<Next> {
        for piece in pieces {
            match piece {
                Piece::Text(text) => self.out.push_str(text),
                Piece::Action(pipeline) => match self.pipeline(pipeline, dot)? {
                    _ if !pipeline.variables.is_empty() => {}
                    item if item.is_nothing() => self.out.push_str("<no value>"),
                    item => self.out.push_str(&item.shown()),
                },
                Piece::Block(word, pipeline, parts) => {
                    let outer = self.variables.len();
                    let next = self.block(word, pipeline, parts, dot)?;
                    self.variables.truncate(outer);
                    if next != Next::GoOn {
                        return Ok(next);
                    }
                }
                Piece::Break => return Ok(Next::Break),
                Piece::Continue => return Ok(Next::Continue),
            }
        }
        Ok(Next::GoOn)
    }

    fn block(&mut self, word: &str, pipeline: &Pipeline, [first, second]: &[Vec<Piece>; 2], dot: Item) -> Answer<Next> {
        let item = self.pipeline(pipeline, dot)?;
        let entries: Box<dyn Iterator<Item = [Item; 2]>> = match (word, item) {
            ("if", _) if item.is_true() => return self.pieces(first, dot),
            ("with", _) if item.is_true() => return self.pieces(first, item),
            ("range", Item::Data(Node::Array(items @ [_, ..]))) => {
                Box::new((0..).zip(*items).map(|(index, item)| [Item::Integer(index), Item::Data(item)]))
            }
            ("range", Item::Data(Node::Object(members @ [_, ..]))) => {
                Box::new(members.iter().map(|(key, member)| [Item::Data(key), Item::Data(member)]))
            }
            ("range", Item::Integer(_)) if pipeline.variables.len() > 1 => {
                return Err(invalid("the template's `range` over a number has two variables"));
            }
            ("range", Item::Integer(count @ 1..)) => Box::new((0..count).map(|index| [Item::Integer(index); 2])),
            ("range", Item::Data(other)) if !other.is_collection() && !item.is_nothing() => {
                return Err(invalid("the template's `range` is given no collection"));
            }
            _ => return self.pieces(second, dot),
        };
        let outer = self.variables.len();
        for entry in entries {
            for (name, item) in pipeline.variables.iter().rev().zip(entry.into_iter().rev()) {
                *self.variable(name)? = item;
            }
            if self.pieces(first, entry[1])? == Next::Break {
                break;
            }
            self.variables.truncate(outer);
        }
        Ok(Next::GoOn)
    }

    fn variable(&mut self, name: &str) -> Answer<&mut Item> {
        let found = self.variables.iter_mut().rfind(|(own, _)| *own == name);
        found.map(|(_, item)| item).ok_or_else(|| invalid(format!("the template has no variable `${name}`")))
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: Item) -> Answer<Item> {
        let mut piped = None;
        for command in &pipeline.commands {
            piped = Some(self.command(command, piped, dot)?);
        }
        let item = piped.filter(|item| !item.is_nothing()).unwrap_or(Item::Missing);
        for name in &pipeline.variables {
            match pipeline.declares {
                true => self.variables.push((name, item)),
                false => *self.variable(name)? = item,
            }
        }
        Ok(item)
    }

    fn command(&mut self, command: &[Operand], piped: Option<Item>, dot: Item) -> Answer<Item> {
        match command {
            [(Term::Word("nil"), _)] => Err(invalid("the template has a `nil` that is no argument")),
            [only] if piped.is_none() => self.operand(only, dot),
            [(Term::Word(name), _), arguments @ ..] => {
                let mut items = Vec::new();
                for argument in arguments {
                    let item = self.operand(argument, dot)?;
                    if *name == if item.is_true() { "or" } else { "and" } {
                        return Ok(item);
                    }
                    items.push(item);
                }
                items.extend(piped);
                match (*name, items.last()) {
                    ("and" | "or", Some(last)) => Ok(*last),
                    _ => functions::call(name, &items),
                }
            }
            _ => Err(invalid("the template gives arguments to what is no function")),
        }
    }

    fn operand(&mut self, (term, names): &Operand, dot: Item) -> Answer<Item> {
        let whole = match term {
            Term::Dot => dot,
            Term::Variable(name) => *self.variable(name)?,
            Term::Word(word @ ("true" | "false")) => Item::Data(boolean(*word == "true")),
            Term::Word("nil") => Item::Missing,
            Term::Word(name) => functions::call(name, &[])?,
            Term::Text(own) => Item::Data(string(own)),
            Term::Integer(number) => Item::Integer(*number),
            Term::Group(pipeline) => self.pipeline(pipeline, dot)?,
        };
        names.iter().try_fold(whole, |whole, name| match whole {
            Item::Missing => Ok(Item::Missing),
            Item::Data(object @ Node::Object(_)) => Ok(object.get(text(name)).map_or(Item::Missing, Item::Data)),
            _ => Err(invalid(format!("the template reads `{name}` of what is no object"))),
        })
    }
}
