//! QuickJS notes a position only at calls, operators and statements that are expressions. So it would put the error of
//! `const net = line.price.net` on some earlier line. These two steps find the right place, and cost a call nothing.

use oxc_allocator::{Allocator, Vec as List};
use oxc_ast::ast::Statement;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use pointsman_contract::source::ModuleKind;

use crate::script::{self, Edit};

/// A package has no marks to end the search.
const SEARCHED_BYTES: usize = 2_000;

/// Puts an expression before each statement. QuickJS notes its position, and then optimises it away.
pub fn before_statements(source: &str, kind: ModuleKind) -> Vec<Edit> {
    let mut marks = Marks(Vec::new());
    marks.visit_program(&script::parse_as(kind, &Allocator::default(), source).program);
    marks.0
}

/// Where in the text from a noted position to the next statement lies the name that an error is about.
pub fn name_at_fault(text: &str, message: &str) -> Option<usize> {
    let member = message.strip_prefix("TypeError: cannot ").and_then(|rest| rest.split('\'').nth(1));
    let variable = message.strip_prefix("ReferenceError: ").and_then(|rest| rest.split(' ').next());
    let name = member.or(variable)?;
    let text = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
    let is_of_a_name = |character: char| character.is_alphanumeric() || "_$".contains(character);
    text.match_indices(name).map(|(at, _)| at).find(|at| {
        let [before, after] = [&text[..*at], &text[at + name.len()..]];
        before.ends_with('.') == member.is_some() && !before.ends_with(is_of_a_name) && !after.starts_with(is_of_a_name)
    })
}

struct Marks(Vec<Edit>);

impl<'a> Visit<'a> for Marks {
    fn visit_statements(&mut self, statements: &List<'a, Statement<'a>>) {
        for statement in statements {
            self.0.push((Span::empty(statement.span().start), "0;".into()));
            walk::walk_statement(self, statement);
        }
    }
}
