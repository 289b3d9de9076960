//! What a rule's own JavaScript reads of its scope: through variables, patterns, loops, the callbacks of lists, and calls
//! of its functions, in other modules too. What it hands to anything else is taken to be read whole.

mod calls;
mod tracer;

use oxc_allocator::Allocator;
use oxc_ast_visit::Visit;
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use pointsman_contract::source::{Mentions, ModuleKind, Trace};

use crate::module::Module;
use calls::{Calls, Name};
use tracer::Tracer;

pub fn of(modules: &[Module]) -> Mentions {
    let mut trace = Trace::default();
    let mut calls = Calls::default();
    for (index, module) in modules.iter().enumerate() {
        let source_type = match &module.linked {
            None => SourceType::script(),
            Some(linked) if linked.kind == ModuleKind::Es && !linked.vendored => SourceType::mjs(),
            Some(_) => continue,
        };
        let allocator = Allocator::default();
        let parsed = module.parse(&allocator, source_type);
        let scoping = SemanticBuilder::new().build(&parsed.program).semantic.into_scoping();
        module.linked.iter().for_each(|linked| calls.add_module(index, linked, &parsed.module_record, &scoping));
        let is_script = module.linked.is_none();
        Tracer::new(&mut trace, &mut calls, &scoping, index, is_script).visit_program(&parsed.program);
    }
    if modules.first().is_some_and(|first| first.linked.is_some()) {
        calls.call(Name::Export(0, "default".to_owned()), vec![Trace::SCOPE, Trace::OTHER]);
    }
    calls.connect(&mut trace);
    trace.finish()
}
