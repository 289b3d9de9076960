//! Answers `import` and `require` from the modules that came with the rule. There is nothing else to ask.
//!
//! An ES module's names must be known before it runs, and a CommonJS module's are known only after. So one of those runs
//! as soon as it is imported, and an ES module is then made up that exports what it has. What Node would have run before it
//! is listed in `runs_first`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::rc::Rc;

use javy::quickjs::function::This;
use javy::quickjs::loader::{ImportAttributes, Loader, Resolver};
use javy::quickjs::{Ctx, Error, Exception, Function, JsLifetime, Module, Object, Result, Runtime, Value};
use pointsman_contract::source::{Import, ModuleKind};

use super::files::{File, Files, UNWRAPPED, index_of, label};
use crate::{decode, quickjs};

/// What our own importer of a module is called.
const IMPORTER: &str = "<importer>";

struct Linker<'js> {
    files: Rc<Files>,
    /// The `module` of each CommonJS or JSON file that has begun to run, and what `require` gives for each ES module.
    begun: RefCell<BTreeMap<usize, Object<'js>>>,
}

// SAFETY: the two types differ only in the lifetime of their JavaScript values.
unsafe impl<'js> JsLifetime<'js> for Linker<'js> {
    type Changed<'to> = Linker<'to>;
}

/// Loading one module loads others, so all state lies with the context.
struct FromFiles;

pub fn install_loader(runtime: &Runtime) {
    runtime.set_loader(FromFiles, FromFiles);
}

pub fn serve<'js>(ctx: &Ctx<'js>, files: &Rc<Files>) -> Result<()> {
    let linker = Linker::<'js> { files: Rc::clone(files), begun: RefCell::default() };
    ctx.store_userdata(linker).map(drop).map_err(|_| Error::Unknown)
}

/// Compiles an ES module and all that it imports.
pub fn declare_importer<'js>(ctx: &Ctx<'js>, index: usize) -> Result<Module<'js>> {
    Module::declare(ctx.clone(), IMPORTER, format!("export * as all from '{}'", label(index)))
}

/// Runs them, and gives what that module exports.
pub fn run_importer<'js>(ctx: &Ctx<'js>, importer: Module<'js>) -> Result<Object<'js>> {
    let (importer, finished) = importer.eval()?;
    let stuck = || Exception::throw_message(ctx, "the top level awaits a promise that never settles");
    quickjs::settle(ctx, &finished).ok_or_else(stuck)??;
    importer.get("all")
}

fn files(ctx: &Ctx<'_>) -> Option<Rc<Files>> {
    Some(Rc::clone(&ctx.userdata::<Linker>()?.files))
}

fn target(ctx: &Ctx<'_>, from: Option<&File>, specifier: &str) -> Result<usize> {
    let why = match from.and_then(|file| file.linked.imports.get(specifier)) {
        Some(Import::Module(index)) => return Ok(*index),
        Some(Import::Refused(why)) => why.clone(),
        None => format!(
            "`{specifier}` did not come with this rule. Imports are followed only where they are written out, in a \
             file that is evaluated, tested, built or pushed"
        ),
    };
    Err(Exception::throw_message(ctx, &why))
}

impl Resolver for FromFiles {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        if base == IMPORTER {
            return Ok(name.to_owned());
        }
        let files = files(ctx);
        let file = |index| files.as_ref()?.get(index);
        let from = index_of(base).and_then(file);
        let index = target(ctx, from, name)?;
        let is_unwrapped = from.is_some_and(|from| from.name.ends_with(".ts") && !from.linked.imports_as_node)
            && file(index).is_some_and(|file| file.linked.kind == ModuleKind::CommonJs);
        Ok(if is_unwrapped { format!("{UNWRAPPED}{}", label(index)) } else { label(index) })
    }
}

impl Loader for FromFiles {
    fn load<'js>(&mut self, ctx: &Ctx<'js>, name: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        let unwrapped = name.strip_prefix(UNWRAPPED);
        let (files, index) =
            files(ctx).zip(index_of(unwrapped.unwrap_or(name))).ok_or_else(|| Error::new_loading(name))?;
        let file = files.get(index).ok_or_else(|| Error::new_loading(name))?;
        if file.linked.kind == ModuleKind::Es {
            // QuickJS would take a zero for the text's end, and it can only stand where this means the same.
            return Module::declare(ctx.clone(), name, file.script.text().replace('\0', "\\x00"));
        }
        stand_in(ctx, name, run(ctx, index)?, unwrapped.is_some(), file.linked.by_name)
    }
}

/// An ES module that exports a value as its default, and with `by_name` its members too.
fn stand_in<'js>(ctx: &Ctx<'js>, name: &str, value: Value<'js>, unwraps: bool, by_name: bool) -> Result<Module<'js>> {
    let mut source = "const all = import.meta.all;".to_owned();
    source += if unwraps { "export default all?.__esModule ? all.default : all;" } else { "export default all;" };
    let names = value
        .as_object()
        .filter(|object| by_name && !object.is_array())
        .into_iter()
        .flat_map(|object| object.keys::<String>());
    for (number, member) in names.flatten().filter(|member| member != "default").enumerate() {
        let member = serde_json::Value::from(member);
        source += &format!("const m{number} = all[{member}]; export {{ m{number} as {member} }};");
    }
    let module = Module::declare(ctx.clone(), name, source)?;
    module.meta()?.set("all", value)?;
    Ok(module)
}

/// As in Node, an ES module that has a default export is marked, so that transpiled code finds that.
fn require<'js>(ctx: &Ctx<'js>, index: usize) -> Result<Value<'js>> {
    let linker = ctx.userdata::<Linker<'js>>().ok_or(Error::Unknown)?;
    if linker.files.get(index).is_none_or(|file| file.linked.kind != ModuleKind::Es) {
        return run(ctx, index);
    }
    let known = linker.begun.borrow().get(&index).cloned();
    let mut exports = known.map_or_else(|| run(ctx, index)?.get::<Object>(), Ok)?;
    if exports.contains_key("module.exports")? {
        return exports.get("module.exports");
    } else if exports.contains_key("default")? && !exports.contains_key("__esModule")? {
        let from = format!("from '{}';", label(index));
        let source = format!("export * {from} export {{ default }} {from} export const __esModule = true;");
        let (marked, _) = Module::declare(ctx.clone(), IMPORTER, source)?.eval()?;
        exports = marked.namespace()?;
    }
    linker.begun.borrow_mut().insert(index, exports.clone());
    Ok(exports.into_value())
}

/// Runs a module unless it has begun to, and gives its exports.
pub fn run<'js>(ctx: &Ctx<'js>, index: usize) -> Result<Value<'js>> {
    let linker = ctx.userdata::<Linker<'js>>().ok_or(Error::Unknown)?;
    let file = linker.files.get(index).ok_or_else(|| Error::new_loading(label(index)))?;
    if file.linked.kind == ModuleKind::Es {
        return run_importer(ctx, declare_importer(ctx, index)?).map(Object::into_value);
    }
    let begun = linker.begun.borrow().get(&index).cloned();
    if let Some(module) = begun {
        return module.get("exports");
    }
    let module = Object::new(ctx.clone())?;
    linker.begun.borrow_mut().insert(index, module.clone());
    let ran = match file.linked.kind {
        ModuleKind::Json => decode::json(ctx, &mut file.script.source().to_owned())
            .ok_or(Error::Exception)
            .and_then(|value| module.set("exports", value)),
        _ => run_commonjs(ctx, &linker.files, index, &module),
    };
    // As in Node, one that has thrown is tried again, and never taken half done.
    ran.inspect_err(|_| _ = linker.begun.borrow_mut().remove(&index))?;
    module.get("exports")
}

fn run_commonjs<'js>(ctx: &Ctx<'js>, files: &Rc<Files>, index: usize, module: &Object<'js>) -> Result<()> {
    let text = files.get(index).ok_or(Error::Unknown)?.script.text();
    let compiled = quickjs::compile(ctx, &CString::new(label(index))?, &text).ok_or(Error::Exception)?;
    let function: Function = quickjs::run(ctx, &compiled).ok_or(Error::Exception)?.get()?;
    let files = Rc::clone(files);
    let own_require = move |ctx: Ctx<'js>, name: String| require(&ctx, target(&ctx, files.get(index), &name)?);
    let exports = Object::new(ctx.clone())?;
    module.set("exports", exports.clone())?;
    function.call((
        This(exports.clone()),
        exports,
        Function::new(ctx.clone(), own_require)?.with_name("require")?,
        module.clone(),
    ))
}
