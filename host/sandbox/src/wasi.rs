//! WASI for components from other toolchains, with nothing behind it.
//!
//! The clock stands at the call's instant, randomness comes from its seed, and the standard streams
//! go to its log. Every other function gives the emptiest answer that its type allows: an empty
//! list, nothing, or an error. None of them touches the machine.

use wasmtime::component::types::{ComponentItem, Type};
use wasmtime::component::{Component, Linker, Resource, ResourceAny, ResourceType, Val};
use wasmtime::{Engine, StoreContextMut};

use crate::guest::{self, Guest};
use crate::{Error, ErrorKind};

const CALL_FUEL: u64 = 1_000;
const FUEL_PER_BYTE: u64 = 20;
const LARGEST_TRANSFER: u64 = 64 << 10;

/// Stands for every stream, pollable and socket: there is nothing to tell apart.
struct Handle;

type Caller<'a, 'b> = &'a mut StoreContextMut<'b, Guest>;

pub(crate) fn linker(engine: &Engine, component: &Component) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::<Guest>::new(engine);
    for (interface, import) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(instance) = import.ty else { continue };
        let mut linked = linker.instance(interface)?;
        let unversioned = interface.split('@').next().unwrap_or_default();
        for (name, export) in instance.exports(engine) {
            match export.ty {
                ComponentItem::Resource(_) => linked.resource(name, ResourceType::host::<Handle>(), |_, _| Ok(()))?,
                ComponentItem::ComponentFunc(_) => {
                    let names = (unversioned.to_owned(), name.to_owned());
                    linked.func_new(name, move |mut store, signature, arguments, results| {
                        guest::charge(&mut store, CALL_FUEL)?;
                        arguments.iter().try_for_each(|argument| release(&mut store, argument))?;
                        let special = answer(&mut store, (&names.0, &names.1), arguments)?;
                        if let (Some(result), Some(kind)) = (results.first_mut(), signature.results().next()) {
                            *result = special.map_or_else(|| empty(&mut store, &kind), Ok)?;
                        }
                        Ok(())
                    })?;
                }
                _ => {}
            }
        }
    }
    Ok(linker)
}

fn release(store: Caller, argument: &Val) -> wasmtime::Result<()> {
    match argument {
        Val::Resource(handle) => handle.resource_drop(store),
        Val::List(items) => {
            guest::charge(store, FUEL_PER_BYTE * items.len() as u64)?;
            items.iter().try_for_each(|item| release(store, item))
        }
        _ => Ok(()),
    }
}

fn answer(store: Caller, function: (&str, &str), arguments: &[Val]) -> wasmtime::Result<Option<Val>> {
    let guest = store.data_mut();
    let done = |value: Option<Val>| Val::Result(Ok(value.map(Box::new)));
    Ok(Some(match (function, arguments) {
        (("wasi:clocks/wall-clock", "now"), _) => Val::Record(vec![
            ("seconds".into(), Val::U64(guest.instant / 1_000_000_000)),
            ("nanoseconds".into(), Val::U32((guest.instant % 1_000_000_000) as u32)),
        ]),
        ((_, "get-random-u64" | "get-insecure-random-u64"), _) => Val::U64(guest.random.u64(..)),
        ((_, "get-random-bytes" | "get-insecure-random-bytes"), [Val::U64(count)]) => {
            if *count > LARGEST_TRANSFER {
                let message = format!("the rule asks for more than {LARGEST_TRANSFER} random bytes at once");
                return Err(Error::of(ErrorKind::Limit, message).into());
            }
            let bytes = (0..*count).map(|_| Val::U8(guest.random.u8(..))).collect();
            guest::charge(store, FUEL_PER_BYTE * count)?;
            Val::List(bytes)
        }
        ((_, "[method]output-stream.check-write"), _) => done(Some(Val::U64(LARGEST_TRANSFER))),
        (
            (_, "[method]output-stream.write" | "[method]output-stream.blocking-write-and-flush"),
            [_, Val::List(bytes)],
        ) => {
            guest.log.write(bytes.iter().filter_map(|byte| if let Val::U8(byte) = byte { Some(*byte) } else { None }));
            done(None)
        }
        ((_, "[method]output-stream.flush" | "[method]output-stream.blocking-flush"), _) => done(None),
        ((_, "[method]pollable.ready"), _) => Val::Bool(true),
        (("wasi:io/poll", "poll"), [Val::List(pollables)]) => {
            Val::List((0..).zip(pollables).map(|(index, _)| Val::U32(index)).collect())
        }
        (("wasi:cli/exit", _), _) => return Err(Error::of(ErrorKind::Trap, "the rule called `exit`").into()),
        _ => return Ok(None),
    }))
}

fn empty(store: Caller, kind: &Type) -> wasmtime::Result<Val> {
    let unavailable = || Error::of(ErrorKind::Trap, "the rule called a WASI function that has no answer here");
    Ok(match kind {
        Type::Bool => Val::Bool(false),
        Type::U32 => Val::U32(0),
        Type::U64 => Val::U64(0),
        Type::String => Val::String(String::new()),
        Type::List(_) => Val::List(Vec::new()),
        Type::Option(_) => Val::Option(None),
        Type::Own(_) => Val::Resource(ResourceAny::try_from_resource(Resource::<Handle>::new_own(0), store)?),
        Type::Tuple(tuple) => Val::Tuple(tuple.types().map(|kind| empty(store, &kind)).collect::<Result<_, _>>()?),
        Type::Record(record) => {
            let fields = record.fields().map(|field| Ok((field.name.to_owned(), empty(store, &field.ty)?)));
            Val::Record(fields.collect::<wasmtime::Result<_>>()?)
        }
        Type::Result(result) => {
            Val::Result(Err(result.err().map(|kind| empty(store, &kind)).transpose()?.map(Box::new)))
        }
        Type::Enum(cases) => {
            let denied = cases.names().find(|name| name.starts_with("access"));
            Val::Enum(denied.or(cases.names().next()).ok_or_else(unavailable)?.to_owned())
        }
        Type::Variant(variant) => {
            let bare = variant.cases().find(|case| case.ty.is_none());
            Val::Variant(bare.ok_or_else(unavailable)?.name.to_owned(), None)
        }
        _ => return Err(unavailable().into()),
    })
}
