//! From TypeScript to JavaScript. Types are removed, and not checked.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};
use pointsman_source::Linked;

use crate::Failure;
use crate::module::Module;

pub fn transform(module: Module) -> Result<Module, Failure> {
    let allocator = Allocator::default();
    let mut parsed = module.parse(&allocator, SourceType::ts().with_module(true));
    module.check(&parsed.diagnostics)?;
    let checked = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(&parsed.program);
    module.check(&checked.diagnostics)?;
    let scoping = checked.semantic.into_scoping();

    let mut options = TransformOptions::default();
    // Then `return Tag.Review` shows its tag.
    options.typescript.optimize_enums = true;
    let path = Path::new(&module.name);
    module.check(
        &Transformer::new(&allocator, path, &options).build_with_scoping(scoping, &mut parsed.program).diagnostics,
    )?;

    let options = CodegenOptions {
        source_map_path: Some(path.to_owned()),
        comments: CommentOptions::disabled(),
        ..Default::default()
    };
    let printed = Codegen::new().with_options(options).build(&parsed.program);
    let [made, written] = [&printed.code, &module.source].map(|text| Lines::of(text));
    let tokens = printed.map.iter().flat_map(|map| map.get_tokens());
    let origins = tokens.map(|token| {
        (
            made.offset(token.get_dst_line(), token.get_dst_col()),
            written.offset(token.get_src_line(), token.get_src_col()),
        )
    });
    let linked = Linked { origins: origins.collect(), written: Some(module.source.clone()), ..Linked::default() };
    Ok(Module { name: module.name.clone(), source: printed.code, linked: Some(linked) })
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
