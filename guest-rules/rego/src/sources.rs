//! The users' modules as regorus gets them, and the way back from its messages to their lines.

use guest_runtime::{Failure, FailureKind, Line, Module, Place};
use regorus::Engine;
use regorus::unstable::Span;

/// For a module without a `package` line; no key of anyone's data is likely to collide with it.
const PACKAGE_LINE: &str = "package __rule__\n";
/// How far regorus's lexer moves for a tab.
const TAB_COLUMNS: usize = 4;

/// regorus knows each by its index, as the file name.
#[derive(Default)]
pub struct Sources(Vec<String>);

/// Where `f(a, out)` has its last comma and closing parenthesis.
pub struct OutputArgument {
    pub module: usize,
    pub comma: usize,
    pub parenthesis: usize,
}

impl Sources {
    pub fn new(modules: Vec<Module>) -> Self {
        let with_package = |Module { source }: Module| {
            let mut code = source.lines().map(str::trim).filter(|line| !line.starts_with('#'));
            let first_word = code.find_map(|line| line.split_whitespace().next());
            if first_word == Some("package") { source } else { format!("{PACKAGE_LINE}{source}") }
        };
        Self(modules.into_iter().map(with_package).collect())
    }

    pub fn add_to(&self, engine: &mut Engine) -> Result<(), Failure> {
        for (index, source) in self.0.iter().enumerate() {
            let added = engine.add_policy(index.to_string(), source.clone());
            added.map_err(|error| self.failure(FailureKind::Compile, &error))?;
        }
        Ok(())
    }

    /// Turns `f(a, out)` into `f(a)= out`, which is as long, so that no later place moves.
    pub fn rewrite(&mut self, calls: &[OutputArgument]) {
        for call in calls {
            let source = &mut self.0[call.module];
            let output = format!(")={}", &source[call.comma + 1..call.parenthesis]);
            source.replace_range(call.comma..=call.parenthesis, &output);
        }
    }

    pub fn refuse(&self, span: &Span, message: &str) -> Failure {
        self.failure(FailureKind::Compile, &span.error(message))
    }

    /// regorus's errors are text: `--> file:line:column`, an excerpt, then `error: message`.
    pub fn failure(&self, kind: FailureKind, error: &anyhow::Error) -> Failure {
        let text = format!("{error:#}");
        let place = text.lines().find_map(|line| self.place(line.strip_prefix("--> ")?));
        let is_excerpt = |line: &str| {
            let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
            line.is_empty() || line.starts_with("--> ") || rest.starts_with('|')
        };
        let words = text.lines().filter(|line| !is_excerpt(line));
        let words: Vec<_> = words.map(|line| line.trim_start_matches("error:").trim()).collect();
        let mut message = words.join(" ").trim().replace("data.__rule__.", "");
        if message.starts_with("recursion detected") {
            message = "the rule depends on itself".to_owned();
        } else if message.contains("keyword is required") {
            message.push_str(": this is Rego v1, so write `allow if { … }` and `tags contains \"a\" if { … }`");
        }
        let too_deep = message.contains("native evaluation nesting exceeds");
        if too_deep {
            message =
                "the policy's rules, functions and expressions nest deeper than regorus's fixed limit of 64".to_owned();
        }
        Failure::new(if too_deep { FailureKind::Stack } else { kind }, message).at(place)
    }

    fn place(&self, position: &str) -> Option<Place> {
        let mut numbers = position.split(':').map(|number| number.parse::<usize>().ok());
        let (module, line, width) = (numbers.next()??, numbers.next()??, numbers.next()??);
        let text = self.0.get(module)?.lines().nth(line.checked_sub(1)?).unwrap_or_default();
        let widths = text.chars().scan(0, |sum, character| {
            *sum += if character == '\t' { TAB_COLUMNS } else { character.len_utf8() };
            Some(*sum)
        });
        let column = widths.take_while(|sum| *sum < width).count() as u32 + 1;
        Some(Place { module: module as u32, line: self.users_line(module, line as u32)?, column })
    }

    fn users_line(&self, module: usize, line: u32) -> Option<u32> {
        Some(line.saturating_sub(self.0.get(module)?.starts_with(PACKAGE_LINE).into()).max(1))
    }

    pub fn lines<'a>(&'a self, file: &'a regorus::coverage::File) -> impl Iterator<Item = Line> + 'a {
        file.covered.union(&file.not_covered).filter_map(move |line| {
            let module = file.path.parse().ok()?;
            let number = self.users_line(module, *line)?;
            Some(Line { module: module as u32, number, reached: !file.not_covered.contains(line) })
        })
    }
}
