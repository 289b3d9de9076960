//! What a module asks of others, and what it offers them.

use std::collections::BTreeSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{AssignmentTarget, Expression};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::ParserReturn;
use oxc_span::{GetSpan, Span};
use oxc_syntax::module_record::{ExportExportName, ExportImportName, ImportImportName};

const NODE_ENV: &str = "process.env.NODE_ENV";

#[derive(Default)]
pub struct Outline {
    /// Its imports, in the order of the source.
    pub requests: Vec<Request>,
    pub wanted: Vec<Wanted>,
    pub exports: BTreeSet<String>,
    /// The modules that it takes all the exports of.
    pub takes_whole: Vec<String>,
    /// The modules that it has an `export * from` for.
    pub passes_on: Vec<String>,
    /// Where it reads `process.env.NODE_ENV`.
    node_env: Vec<Span>,
    /// How many `try` statements the visitor is in.
    tries: usize,
    has_require: bool,
}

pub struct Request {
    pub specifier: String,
    pub offset: usize,
    pub is_require: bool,
    /// Whether it is made only when it is run, and whether a failure is then caught.
    pub is_late: bool,
    pub is_guarded: bool,
}

/// A name that another module must export.
pub struct Wanted {
    pub specifier: String,
    pub name: String,
    pub offset: usize,
}

impl Outline {
    pub fn of(parsed: &ParserReturn, has_require: bool) -> Self {
        let record = &parsed.module_record;
        let mut outline = Self { has_require, ..Self::default() };
        for (specifier, first) in
            record.requested_modules.iter().filter_map(|(specifier, all)| Some((specifier, all.first()?)))
        {
            let offset = first.span.start as usize;
            outline.requests.push(Request {
                specifier: specifier.to_string(),
                offset,
                is_require: false,
                is_late: false,
                is_guarded: false,
            });
        }
        for import in &record.import_entries {
            match &import.import_name {
                ImportImportName::Name(name) => outline.want(&import.module_request.name, &name.name, name.span),
                ImportImportName::Default(span) => outline.want(&import.module_request.name, "default", *span),
                ImportImportName::NamespaceObject => outline.takes_whole.push(import.module_request.name.to_string()),
            }
        }
        for export in record.local_export_entries.iter().chain(&record.indirect_export_entries) {
            let name =
                if let ExportExportName::Name(name) = &export.export_name { name.name.as_str() } else { "default" };
            outline.exports.insert(name.to_owned());
            if let (Some(from), ExportImportName::Name(name)) = (&export.module_request, &export.import_name)
                && !record.import_entries.iter().any(|import| import.statement_span == export.statement_span)
            {
                outline.want(&from.name, &name.name, name.span);
            }
        }
        let passed_on = record.star_export_entries.iter().filter_map(|export| export.module_request.as_ref());
        outline.passes_on = passed_on.map(|from| from.name.to_string()).collect();
        let exports = record.indirect_export_entries.iter().chain(&record.star_export_entries);
        let whole = exports.filter(|export| !matches!(export.import_name, ExportImportName::Name(_)));
        outline.takes_whole.extend(whole.filter_map(|export| Some(export.module_request.as_ref()?.name.to_string())));
        outline.visit_program(&parsed.program);
        outline.requests.sort_by_key(|request| request.offset);
        outline
    }

    /// Packages count on a bundler to fill that in. No other text moves.
    pub fn set_node_env(&self, source: &mut String) {
        for span in &self.node_env {
            source.replace_range(
                span.start as usize..span.end as usize,
                &format!("{:1$}", "\"production\"", NODE_ENV.len()),
            );
        }
    }

    fn want(&mut self, specifier: &str, name: &str, span: Span) {
        self.wanted.push(Wanted {
            specifier: specifier.to_owned(),
            name: name.to_owned(),
            offset: span.start as usize,
        });
    }

    fn request_late(&mut self, argument: &Expression, is_require: bool) {
        let specifier = match argument {
            Expression::StringLiteral(text) => Some(text.value),
            Expression::TemplateLiteral(template) => template.single_quasi(),
            _ => None,
        };
        let offset = argument.span().start as usize;
        let is_guarded = self.tries > 0;
        self.takes_whole.extend(specifier.filter(|_| !is_require).map(|own| own.to_string()));
        self.requests.extend(specifier.map(|own| Request {
            specifier: own.to_string(),
            offset,
            is_require,
            is_late: true,
            is_guarded,
        }));
    }
}

impl<'a> Visit<'a> for Outline {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::TryStatement(_) => self.tries += 1,
            AstKind::ImportExpression(import) => self.request_late(&import.source, false),
            AstKind::CallExpression(call) if self.has_require && call.callee.is_specific_id("require") => {
                let first = call.arguments.first().and_then(|first| first.as_expression());
                first.into_iter().for_each(|argument| self.request_late(argument, true));
            }
            AstKind::StaticMemberExpression(member)
                if member.span.size() as usize == NODE_ENV.len()
                    && member.property.name == "NODE_ENV"
                    && member.object.is_specific_member_access("process", "env") =>
            {
                self.node_env.push(member.span);
            }
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if let AstKind::TryStatement(_) = node {
            self.tries -= 1;
        }
    }

    fn visit_assignment_target(&mut self, target: &AssignmentTarget<'a>) {
        walk::walk_assignment_target(self, target);
        self.node_env.pop_if(|last| *last == target.span());
    }
}
