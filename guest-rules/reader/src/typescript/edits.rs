//! Changes to a module's text that keep the way back to what its author wrote.

use oxc_span::Span;

use crate::module::Module;

/// A part of the text, and what takes its place.
pub type Edit = (Span, String);

/// Returns the new text, and offsets in it, rising, each with the one in the old text that it came from.
pub fn apply(text: &str, mut edits: Vec<Edit>) -> (String, Vec<(u32, u32)>) {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut changed, mut origins, mut copied) = (String::new(), vec![(0, 0)], 0);
    for (span, replacement) in edits {
        changed.push_str(&text[copied..span.start as usize]);
        changed.push_str(&replacement);
        origins.push((changed.len() as u32, span.end));
        copied = span.end as usize;
    }
    (changed + &text[copied..], origins)
}

/// Where an offset of the new text came from. One within a replacement is placed no later than its end.
pub fn origin(origins: &[(u32, u32)], offset: u32) -> u32 {
    let after = origins.partition_point(|(new, _)| *new <= offset);
    let Some((new, old)) = after.checked_sub(1).map(|last| origins[last]) else { return offset };
    (old + offset - new).min(origins.get(after).map_or(u32::MAX, |next| next.1))
}

/// Applies edits to JavaScript that was made from TypeScript.
pub fn apply_to_made(mut module: Module, edits: Vec<Edit>) -> Module {
    let (source, moves) = apply(&module.source, edits);
    for (made, _) in module.linked.iter_mut().flat_map(|linked| &mut linked.origins) {
        let (new, old) = moves[moves.partition_point(|(_, old)| *old <= *made) - 1];
        *made = new + *made - old;
    }
    Module { source, ..module }
}
