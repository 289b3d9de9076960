//! What a `tsconfig.json` says that changes how TypeScript runs.

use oxc_ast::ast::{Class, ClassElement, Program};
use oxc_ast_visit::{Visit, walk};
use oxc_resolver::TsConfig;
use oxc_transformer::TransformOptions;

use crate::Failure;
use crate::module::Module;

pub struct Options {
    /// Whether a class's fields are defined, and not just assigned; or else why that is not known.
    defines_fields: Result<bool, String>,
    keeps_unused_imports: bool,
    /// Whether each file is an ES module or CommonJS as Node would have it.
    pub follows_node: bool,
}

impl Options {
    /// The options of a `tsconfig.json`. With no such file, TypeScript runs as it does when Node removes the types.
    pub fn of(config: Result<Option<&TsConfig>, &String>) -> Self {
        let own = config.ok().flatten().map(|config| &config.compiler_options);
        let follows_node =
            own.and_then(|own| own.module.as_ref()).is_some_and(|module| module.to_lowercase().starts_with("node"));
        let target = own.and_then(|own| own.target.as_ref()).map(|target| target.to_lowercase());
        let is_recent = target.map(|target| target == "esnext" || target.len() == 6 && target.as_str() >= "es2022");
        let defines_fields = match (config, own.and_then(|own| own.use_define_for_class_fields).or(is_recent)) {
            (Err(why), _) => Err(format!("cannot be read: {why}")),
            (_, Some(defines)) => Ok(defines),
            (Ok(Some(_)), None) if !follows_node => {
                Err("states no `target`, whose default differs between releases".to_owned())
            }
            _ => Ok(true),
        };
        let keeps_unused_imports =
            own.is_some_and(|own| own.verbatim_module_syntax.or(own.preserve_value_imports) == Some(true));
        Self { defines_fields, keeps_unused_imports, follows_node }
    }

    pub(super) fn for_oxc(&self, module: &Module, program: &Program) -> Result<TransformOptions, Failure> {
        if let Err(why) = &self.defines_fields {
            let mut fields = FirstFieldOfASubclass(None);
            fields.visit_program(program);
            if let Some(offset) = fields.0 {
                let why =
                    format!("what this field does depends on `useDefineForClassFields`, and the `tsconfig.json` {why}");
                return Err(module.failure(offset as usize, why));
            }
        }
        let mut options = TransformOptions::default();
        // Then `return Tag.Review` shows its tag.
        options.typescript.optimize_enums = true;
        options.typescript.only_remove_type_imports = self.keeps_unused_imports;
        options.assumptions.set_public_class_fields = self.defines_fields == Ok(false);
        options.typescript.remove_class_fields_without_initializer = self.defines_fields == Ok(false);
        Ok(options)
    }
}

/// Defining such a field wipes what the base class set, and passes its setters by.
struct FirstFieldOfASubclass(Option<u32>);

impl<'a> Visit<'a> for FirstFieldOfASubclass {
    fn visit_class(&mut self, class: &Class<'a>) {
        let mut fields = class.body.body.iter().filter_map(|element| match element {
            ClassElement::PropertyDefinition(field) if !field.declare && !field.key.is_private_identifier() => {
                Some(field.span.start)
            }
            _ => None,
        });
        self.0 = self.0.or(fields.next().filter(|_| class.heritage.is_some()));
        walk::walk_class(self, class);
    }
}
