//! Checks every call before anything runs. regorus meets an unknown function only if evaluation gets
//! there, and takes a wrong number of arguments for an undefined result.

use std::collections::BTreeMap;

use guest_runtime::Failure;
use regorus::unstable::{BUILTINS, Expr, Module, Ref, Span};

use crate::sources::{OutputArgument, Sources};
use crate::{builtins, syntax};

/// Returns the calls of added builtins that take their result as a last argument, which regorus
/// understands only for its own.
pub fn check(modules: &[Ref<Module>], sources: &Sources) -> Result<Vec<OutputArgument>, Failure> {
    let functions = syntax::rules(modules).filter_map(|(path, rule)| Some((path, syntax::arity(rule)?)));
    let mut checker = Checker { functions: functions.collect(), output_arguments: Vec::new() };
    let mut failure = None;
    for (index, module) in modules.iter().enumerate() {
        for rule in &module.policy {
            syntax::each_expression(rule, &mut |expression, is_statement| {
                if let Expr::Call { span, fcn, params, .. } = expression
                    && failure.is_none()
                {
                    let call = Call { module: index, span, name: syntax::names(fcn), params, is_statement };
                    failure =
                        checker.check(&call, module).err().map(|why| sources.refuse(syntax::root(fcn).span(), &why));
                }
            });
        }
    }
    failure.map_or(Ok(checker.output_arguments), Err)
}

struct Call<'a> {
    module: usize,
    span: &'a Span,
    name: Vec<String>,
    params: &'a [Ref<Expr>],
    is_statement: bool,
}

struct Checker {
    functions: BTreeMap<Vec<String>, usize>,
    output_arguments: Vec<OutputArgument>,
}

impl Checker {
    fn check(&mut self, call: &Call, module: &Module) -> Result<(), String> {
        let name = call.name.join(".");
        let defined = self.defined_arity(&call.name, module);
        let native = BUILTINS.get(name.as_str()).map(|builtin| usize::from(builtin.1));
        let Some(arity) = defined.or(builtins::arity(&name)).or(native) else {
            if name == "print" {
                return Ok(());
            }
            let defined = self.functions.keys().filter_map(|path| path.last()).map(String::as_str);
            let known = BUILTINS.keys().copied().chain(builtins::names()).map(|name| -> &str { name });
            let suggestion = syntax::suggestion(&name, defined.chain(known));
            return Err(format!("the function `{name}` is unknown, or not supported in the sandbox{suggestion}"));
        };
        let given = call.params.len();
        if name == "walk" && defined.is_none() && given == arity {
            // regorus would take the list of all pairs for one pair, and quietly match nothing.
            return Err("`walk` is supported only as a statement: write `walk(x, [path, value])`".to_owned());
        } else if given == arity + 1 && call.is_statement {
            if defined.is_none() && native.is_none() {
                self.output_arguments.extend(output_argument(call));
            }
        } else if given != arity {
            return Err(format!("`{name}` takes {arity} argument(s), but is given {given}"));
        }
        Ok(())
    }

    fn defined_arity(&self, name: &[String], module: &Module) -> Option<usize> {
        let (first, rest) = name.split_first()?;
        let imported = module.imports.iter().find_map(|import| {
            let path = syntax::names(&import.refr);
            let alias = import.r#as.as_ref().map(Span::text).or(path.last().map(String::as_str));
            (alias == Some(first)).then(|| [path.get(1..).unwrap_or_default(), rest].concat())
        });
        let absolute = (first == "data").then(|| rest.to_vec());
        let local = [&syntax::names(&module.package.refr), name].concat();
        [imported, absolute, Some(local)].iter().flatten().find_map(|path| self.functions.get(path).copied())
    }
}

fn output_argument(call: &Call) -> Option<OutputArgument> {
    let source = call.span.source.contents();
    let after_inputs = call.params.iter().nth_back(1)?.span().end as usize;
    let comma = after_inputs + source.get(after_inputs..)?.find(',')?;
    let parenthesis = source.get(..call.span.end as usize)?.rfind(')')?;
    (comma < parenthesis).then_some(OutputArgument { module: call.module, comma, parenthesis })
}
