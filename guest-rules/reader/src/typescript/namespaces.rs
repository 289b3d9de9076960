//! To `tsc`, a namespace's exported variable is a member of its object, and each block of a namespace sees what the others
//! export. oxc knows neither, so those names are written out as members before it gets the text.

use std::collections::{BTreeMap, BTreeSet};

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    AssignmentTargetPropertyIdentifier, BindingIdentifier, Declaration, IdentifierReference, ObjectProperty, Statement,
    TSNamespaceDeclaration, TSNamespaceDeclarationBody, TSType, VariableDeclaration,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{Scoping, SemanticBuilder, SymbolId};
use oxc_span::{GetSpan, SourceType, Span};
use pointsman_contract::source::Linked;

use super::edits::{self, Edit};
use crate::Failure;
use crate::module::Module;

/// Blocks with the same one are one namespace: the names that lead to it, from the start of the block that holds the first.
type Identity = (u32, Vec<String>);

struct Block {
    identity: Identity,
    /// The block's body. For the `A` of `namespace A.B`, it begins with the dot.
    body: Span,
    is_dotted: bool,
    /// Whether the text refers to its object.
    is_used: bool,
}

struct Survey<'s> {
    scoping: &'s Scoping,
    blocks: Vec<Block>,
    exports: BTreeMap<Identity, BTreeSet<String>>,
    /// Each exported variable's block, and the statement that declares it.
    variables: BTreeMap<SymbolId, (usize, Span)>,
    edits: Vec<Edit>,
    /// Where each function that the visitor is in starts.
    functions: Vec<u32>,
}

pub fn spell_out(module: Module) -> Result<Module, Failure> {
    if !module.source.contains("namespace") && !module.source.contains("module") {
        return Ok(module);
    }
    let allocator = Allocator::default();
    let parsed = module.parse(&allocator, SourceType::ts().with_module(true));
    module.check(&parsed.diagnostics)?;
    let scoping = SemanticBuilder::new().build(&parsed.program).semantic.into_scoping();
    let (blocks, exports, variables, edits, functions) = Default::default();
    let mut survey = Survey { scoping: &scoping, blocks, exports, variables, edits, functions };
    survey.statements(&parsed.program.body, None);
    survey.visit_program(&parsed.program);
    let Some(edits) = Some(survey.finish()).filter(|edits| !edits.is_empty()) else { return Ok(module) };
    let (source, origins) = edits::apply(&module.source, edits);
    let linked = Linked { written: Some(module.source.clone()), origins, ..Linked::default() };
    Ok(Module { name: module.name.clone(), source, linked: Some(linked) })
}

/// The namespace's own name may be hidden within it.
fn object_of(block: usize) -> String {
    format!("$namespace{block}")
}

impl Survey<'_> {
    fn statements(&mut self, statements: &[Statement], block: Option<usize>) {
        for statement in statements {
            let exported =
                if let Statement::ExportDeclaration(export) = statement { Some(&export.declaration) } else { None };
            let Some(declaration) = exported.or(statement.as_declaration()) else { continue };
            if let Declaration::TSNamespaceDeclaration(namespace) = declaration {
                self.namespace(namespace, block, exported.is_some());
            }
            match (block.filter(|_| exported.is_some()), declaration) {
                (Some(block), Declaration::VariableDeclaration(variables)) => {
                    self.variables(block, statement.span(), variables)
                }
                (Some(block), other) => other.id().into_iter().for_each(|name| self.export(block, name)),
                (None, _) => {}
            }
        }
    }

    fn namespace(&mut self, namespace: &TSNamespaceDeclaration, outer: Option<usize>, is_exported: bool) {
        if namespace.declare {
            return;
        }
        let mut identity = match outer.map(|outer| &self.blocks[outer]) {
            Some(outer) if is_exported => outer.identity.clone(),
            outer => (outer.map_or(0, |outer| outer.body.start), Vec::new()),
        };
        identity.1.push(namespace.id.name.to_string());
        outer.filter(|_| is_exported).into_iter().for_each(|outer| self.export(outer, &namespace.id));
        let block = self.blocks.len();
        match &namespace.body {
            TSNamespaceDeclarationBody::TSModuleBlock(body) => {
                self.blocks.push(Block { identity, body: body.span, is_dotted: false, is_used: false });
                self.statements(&body.body, Some(block));
            }
            TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                let body = Span::new(namespace.id.span.end, namespace.span.end);
                self.blocks.push(Block { identity, body, is_dotted: true, is_used: false });
                self.namespace(inner, Some(block), true);
                self.edits.push((Span::new(body.start, inner.id.span.start), " export namespace ".to_owned()));
            }
        }
    }

    fn export(&mut self, block: usize, name: &BindingIdentifier) {
        if name.symbol_id.get().is_some_and(|symbol| self.scoping.symbol_flags(symbol).is_value()) {
            self.exports.entry(self.blocks[block].identity.clone()).or_default().insert(name.name.to_string());
        }
    }

    /// `export let a = 1` becomes `let a = 1; $namespace.a = a;`, and all other mentions of `a` are of the member.
    fn variables(&mut self, block: usize, statement: Span, variables: &VariableDeclaration) {
        let mut assignments = ";".to_owned();
        for declarator in &variables.declarations {
            for name in declarator.id.get_binding_identifiers() {
                self.export(block, name);
                self.variables.extend(name.symbol_id.get().map(|symbol| (symbol, (block, statement))));
                assignments
                    .extend(declarator.init.as_ref().map(|_| format!("{0}.{1} = {1};", object_of(block), name.name)));
            }
        }
        self.blocks[block].is_used = true;
        self.edits.push((Span::new(statement.start, variables.span.start), String::new()));
        self.edits.push((Span::empty(statement.end), assignments));
    }

    /// What to write for a name that is a member of a namespace.
    fn member(&mut self, name: &IdentifierReference) -> Option<String> {
        let symbol = name.reference_id.get().and_then(|reference| self.scoping.get_reference(reference).symbol_id());
        let declared = symbol.map(|symbol| self.scoping.symbol_span(symbol));
        let is_exported_there = |block: &Block| {
            block.body.contains_inclusive(name.span)
                && !declared.is_some_and(|declared| block.body.contains_inclusive(declared))
                && self.exports.get(&block.identity).is_some_and(|names| names.contains(name.name.as_str()))
        };
        let block = self.blocks.iter().rposition(is_exported_there).or_else(|| {
            let (block, statement) = self.variables.get(&symbol?)?;
            let is_in_a_function = self.functions.last().is_some_and(|start| *start > statement.start);
            (!statement.contains_inclusive(name.span) || is_in_a_function).then_some(*block)
        })?;
        self.blocks[block].is_used = true;
        Some(format!("{}.{}", object_of(block), name.name))
    }

    /// oxc makes a function of each block, whose first argument is the namespace's object.
    fn finish(mut self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (number, Block { body, is_dotted, is_used, .. }) in self.blocks.iter().enumerate() {
            let object = if *is_used { format!("const {} = arguments[0];", object_of(number)) } else { String::new() };
            if *is_dotted {
                edits.push((Span::empty(body.start), format!(" {{{object}")));
                self.edits.push((Span::empty(body.end), "}".to_owned()));
            } else if *is_used {
                edits.push((Span::empty(body.start + 1), object));
            }
        }
        edits.append(&mut self.edits);
        edits
    }

    fn spell_out_short(&mut self, name: &IdentifierReference) {
        let member = self.member(name);
        self.edits.extend(member.map(|member| (name.span, format!("{}: {member}", name.name))));
    }
}

impl<'a> Visit<'a> for Survey<'_> {
    fn enter_node(&mut self, node: oxc_ast::AstKind<'a>) {
        self.functions.extend(is_run_later(node).then(|| node.span().start));
    }

    fn leave_node(&mut self, node: oxc_ast::AstKind<'a>) {
        self.functions.pop_if(|_| is_run_later(node));
    }

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}

    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'a>) {
        let member = self.member(name);
        self.edits.extend(member.map(|member| (name.span, member)));
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        match property.value.get_identifier_reference().filter(|_| property.shorthand) {
            Some(name) => self.spell_out_short(name),
            None => walk::walk_object_property(self, property),
        }
    }

    fn visit_assignment_target_property_identifier(&mut self, target: &AssignmentTargetPropertyIdentifier<'a>) {
        self.spell_out_short(&target.binding);
        target.init.iter().for_each(|init| self.visit_expression(init));
    }
}

fn is_run_later(node: oxc_ast::AstKind) -> bool {
    node.is_function_like() || matches!(node, oxc_ast::AstKind::ClassBody(_))
}
