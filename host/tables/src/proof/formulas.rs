//! A formula as a proof sees it: only whether it is the same as another, and how to show it.

use pointsman_table_lang::book::{Book, Literal};
use pointsman_table_lang::formula::{Id, Node};
use pointsman_table_lang::instant;
use pointsman_table_lang::text::bare_name;

use super::topics::{Identity, identity_of};
use crate::formulas::LEVELS;

/// Cells that refer to each other can stand for a formula of any length.
const MOST_SHOWN: usize = 300;

/// The identity of each part. It does not depend on where a formula stands, or on the cells that it goes through.
pub(super) fn identities(book: &Book) -> Vec<Identity> {
    let mut all: Vec<Identity> = Vec::with_capacity(book.nodes.len());
    for node in &book.nodes {
        let parts = Vec::from_iter(node.parts().iter().map(|part| all[*part]));
        all.push(match node {
            Node::Cell(.., inner) => all[*inner],
            Node::Output(outlet) => identity_of(("output", bare_name(&book.label_of(*outlet)))),
            Node::Field(path) => identity_of(("field", path.bare_keys())),
            Node::Call(function, _) => identity_of(("call", function, parts)),
            Node::Range(width, _) => identity_of(("range", width, parts)),
            Node::Value(_) | Node::Data(_) => identity_of(("leaf", node)),
        });
    }
    all
}

/// A formula with the values of its constants written out, so that a change to one of those shows.
pub(super) fn shown(book: &Book, id: Id) -> String {
    let mut text = String::new();
    write(book, id, 0, &mut text);
    if text.len() > MOST_SHOWN { format!("{}…", &text[..text.floor_char_boundary(MOST_SHOWN)]) } else { text }
}

/// `level` is how much an operator must bind to need no brackets here.
fn write(book: &Book, id: Id, level: usize, text: &mut String) {
    let list = |parts: &[Id], separator: &dyn Fn(usize) -> &'static str, text: &mut String| {
        for (place, part) in parts.iter().enumerate() {
            if text.len() <= MOST_SHOWN {
                *text += if place == 0 { "" } else { separator(place) };
                write(book, *part, 0, text);
            }
        }
    };
    match &book.nodes[id] {
        _ if text.len() > MOST_SHOWN => {}
        Node::Cell(.., inner) => write(book, *inner, level, text),
        Node::Field(path) => *text += &path.to_string(),
        Node::Data(path) => *text += &format!("data.{path}"),
        Node::Output(outlet) => *text += &book.label_of(*outlet),
        Node::Value(Literal::Missing) => {}
        Node::Value(Literal::Null) => *text += "null",
        Node::Value(Literal::Boolean(value)) => *text += &value.to_string().to_uppercase(),
        Node::Value(Literal::Number(number)) => *text += &number.to_string(),
        Node::Value(Literal::Date(date)) => *text += &format!("\"{}\"", instant::text(date).unwrap_or_default()),
        Node::Value(Literal::Text(own) | Literal::Word(own)) => *text += &format!("\"{}\"", own.replace('"', "\"\"")),
        Node::Range(width, items) => {
            text.push('{');
            list(items, &|place| if place % width == 0 { "; " } else { ", " }, text);
            text.push('}');
        }
        Node::Call(function, parts)
            if let Some(own) = LEVELS.iter().position(|signs| signs.contains(&function.name())) =>
        {
            text.extend((own < level).then_some('('));
            write(book, parts[0], own, text);
            text.extend([" ", function.name(), " "]);
            // A sum after `&` needs no brackets, but is read far more easily with them.
            write(book, parts[1], own + 1 + usize::from(function.name() == "&"), text);
            text.extend((own < level).then_some(')'));
        }
        Node::Call(function, parts) => {
            text.extend([function.name(), "("]);
            list(parts, &|_| ", ", text);
            text.push(')');
        }
    }
}
