//! From TypeScript to JavaScript that runs as `tsc`'s would. Types are removed, and not checked.

mod edits;
mod enums;
mod namespaces;
mod options;

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_ast::ast::Statement;
use oxc_codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc_semantic::SemanticBuilder;
use oxc_span::{GetSpan, SourceType};
use oxc_transformer::Transformer;
use pointsman_contract::source::Linked;

use crate::Failure;
use crate::module::Module;
pub use options::Options;

pub fn transform(module: Module, options: &Options) -> Result<Module, Failure> {
    let module = namespaces::spell_out(module)?;
    let allocator = Allocator::default();
    let mut parsed = module.parse(&allocator, SourceType::ts().with_module(true));
    module.check(&parsed.diagnostics)?;
    let checked = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(&parsed.program);
    module.check(&checked.diagnostics)?;
    let scoping = checked.semantic.into_scoping();

    if let Some(statement) = parsed.program.body.iter().find(|own| matches!(own, Statement::TSExportAssignment(_))) {
        return Err(module.failure(
            statement.span().start as usize,
            "`export =` is not supported; write `export default`".to_owned(),
        ));
    }

    let path = Path::new(&module.name);
    let transformer = Transformer::new(&allocator, path, &options.for_oxc(&module, &parsed.program)?);
    // It only warns of what it leaves out or gets wrong.
    if let Some(warning) = transformer.build_with_scoping(scoping, &mut parsed.program).diagnostics.first() {
        let offset = warning.labels.first().map_or(0, |label| label.offset() as usize);
        return Err(module.failure(offset, format!("this TypeScript is not supported: {}", warning.message)));
    }

    let options = CodegenOptions {
        source_map_path: Some(path.to_owned()),
        comments: CommentOptions::disabled(),
        ..Default::default()
    };
    let printed = Codegen::new().with_options(options).build(&parsed.program);
    let [made, written] = [&printed.code, &module.source].map(|text| Lines::of(text));
    let tokens = printed.map.iter().flat_map(|map| map.get_tokens());
    let earlier = module.linked.clone().unwrap_or_default();
    let origins = tokens.map(|token| {
        let offset = written.offset(token.get_src_line(), token.get_src_col());
        (made.offset(token.get_dst_line(), token.get_dst_col()), edits::origin(&earlier.origins, offset))
    });
    let origins = origins.collect();
    let has_enums = module.source.contains("enum");
    let linked = Linked { origins, written: earlier.written.or(Some(module.source.clone())), ..Linked::default() };
    let module = Module { name: module.name.clone(), source: printed.code, linked: Some(linked) };
    Ok(if has_enums { enums::without_reversed_text(module) } else { module })
}

/// A source map counts lines as JavaScript ends them, and columns in UTF-16.
struct Lines<'a>(Vec<(usize, &'a str, bool)>);

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let lines = text.split(['\n', '\r', '\u{2028}', '\u{2029}']);
        Self(lines.map(|line| (line.as_ptr().addr() - text.as_ptr().addr(), line, line.is_ascii())).collect())
    }

    fn offset(&self, line: u32, column: u32) -> u32 {
        let Some(&(start, text, is_ascii)) = self.0.get(line as usize) else { return 0 };
        if is_ascii {
            return start as u32 + column;
        }
        let mut units = 0;
        let before = text.chars().take_while(|character| {
            units += character.len_utf16();
            units <= column as usize
        });
        (start + before.map(char::len_utf8).sum::<usize>()) as u32
    }
}
