//! Integers beyond 2^53, which a double would round. A rule gets them as `BigInt`.

use std::sync::atomic::{AtomicBool, Ordering};

use oxc_ast::ast::{BinaryExpression, Expression, NumericLiteral, Program, SwitchCase};
use oxc_ast_visit::{Visit, walk};
use oxc_span::Span;

const LARGEST_SAFE: u64 = (1 << 53) - 1;
/// A literal with fewer, such as `1e18`, is meant as a magnitude.
const DIGITS_OF_AN_ID: usize = 14;

/// A line of the module that stored tables hold. It takes doubles, and asks for the digits where those leave a doubt.
pub const OF_TABLES: &str = "const exact = isInDoubt ? _exact().input : scope;";

/// For a table, and for a rule that was stored with a literal that only a double equals.
static ROUNDS: AtomicBool = AtomicBool::new(false);

pub fn use_doubles() {
    ROUNDS.store(true, Ordering::Relaxed);
}

/// The sign and digits of a number of JSON that is to be a `BigInt`. A database's decimal may end in `.00`.
pub fn long(number: &str) -> Option<&str> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    let is_long = !ROUNDS.load(Ordering::Relaxed)
        && digits.starts_with(|first: char| matches!(first, '1'..='9'))
        && digits.bytes().all(|digit| digit.is_ascii_digit())
        && fraction.starts_with('0')
        && fraction.bytes().all(|digit| digit == b'0')
        && !digits.parse::<u64>().is_ok_and(|size| size <= LARGEST_SAFE);
    is_long.then_some(whole)
}

/// Whether JSON may hold an integer beyond 2^53. It can be wrong only by saying yes.
pub fn may_hold_long(json: &str) -> bool {
    !ROUNDS.load(Ordering::Relaxed)
        && json.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() > 15)
}

/// The first literal that has lost digits, or that stands where it could never equal a `BigInt`.
pub fn doubtful_literal(program: &Program) -> Option<Span> {
    let mut literals = Literals(None);
    literals.visit_program(program);
    literals.0
}

pub fn objection(literal: &str) -> String {
    let is_plain = literal.bytes().all(|digit| digit.is_ascii_digit() || digit == b'_') || literal.starts_with("0x");
    let exact = if is_plain { format!("`{literal}n`") } else { "its digits and an `n`".to_owned() };
    format!(
        "{literal} is beyond 2^53, where a JavaScript number loses digits. Write {exact}: \
         a `BigInt` keeps them, and such integers reach the rule as that"
    )
}

struct Literals(Option<Span>);

fn long_literal<'a>(expression: &'a Expression<'a>) -> Option<&'a NumericLiteral<'a>> {
    match expression.without_parentheses() {
        Expression::NumericLiteral(literal) if literal.value > LARGEST_SAFE as f64 => Some(literal),
        Expression::UnaryExpression(signed) if signed.operator.is_arithmetic() => long_literal(&signed.argument),
        _ => None,
    }
}

fn raw<'a>(literal: &NumericLiteral<'a>) -> &'a str {
    literal.raw.map_or("", |raw| raw.as_str())
}

impl<'a> Visit<'a> for Literals {
    fn visit_numeric_literal(&mut self, literal: &NumericLiteral<'a>) {
        let digits = raw(literal).bytes().filter(u8::is_ascii_hexdigit).count();
        if literal.value > LARGEST_SAFE as f64 && digits >= DIGITS_OF_AN_ID && !raw(literal).contains('.') {
            self.0.get_or_insert(literal.span);
        }
    }

    fn visit_binary_expression(&mut self, operation: &BinaryExpression<'a>) {
        for side in [&operation.left, &operation.right] {
            match long_literal(side) {
                Some(literal) if matches!(operation.operator.as_str(), "===" | "!==") => {
                    _ = self.0.get_or_insert(literal.span)
                }
                // A number and a `BigInt` are ordered exactly.
                Some(literal)
                    if operation.operator.is_compare()
                        && raw(literal).replace('_', "") == format!("{:.0}", literal.value) => {}
                _ => self.visit_expression(side),
            }
        }
    }

    fn visit_switch_case(&mut self, case: &SwitchCase<'a>) {
        self.0 = self.0.or(case.test.as_ref().and_then(long_literal).map(|literal| literal.span));
        walk::walk_switch_case(self, case);
    }
}
