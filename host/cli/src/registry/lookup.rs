//! The registry as a workbench asks it for rules and flows. Nothing is connected to until a name needs it.

use std::sync::OnceLock;

use pointsman::author::{self, StoredFlow, Workbench};
use pointsman::server::registry::{Form, Kind, Upload, name_and_version};
use pointsman::{Error, ErrorKind, Sandbox};

use super::remote::{Registry, WayArgs};
use crate::options::ServerArgs;
use crate::terminal::warn;

struct Lookup {
    way: WayArgs,
    server: ServerArgs,
    sandbox: Sandbox,
    registry: OnceLock<Result<Registry, Error>>,
}

/// The same workbench, with the registry that the flags name, if they name one.
pub(crate) fn with_registry(bench: Workbench, way: &WayArgs, server: &ServerArgs) -> Workbench {
    if !way.is_given(server) {
        return bench;
    }
    let sandbox = bench.sandbox().clone();
    bench.registry(Lookup { way: way.clone(), server: server.clone(), sandbox, registry: OnceLock::new() })
}

impl Lookup {
    fn download(&self, kind: Kind, reference: &str) -> Result<Upload, Error> {
        let open = || self.way.open(&self.server, None).map_err(|why| Error::unavailable(format!("{why:#}")));
        let (name, version) = name_and_version(reference);
        let registry = self.registry.get_or_init(open).as_ref().map_err(Clone::clone);
        registry.and_then(|registry| registry.download(name, Some(kind), version, Form::Built)).map_err(|why| {
            // NATS may have been named only for services, so a registry that is not to be had there counts as empty.
            if why.kind == ErrorKind::Unavailable && self.way.url.is_none() {
                warn(why.clone().about("the registry cannot be read"));
                return why.with_kind(ErrorKind::NotFound);
            }
            why
        })
    }
}

impl author::Registry for Lookup {
    fn rule(&self, reference: &str) -> Result<Vec<u8>, Error> {
        self.download(Kind::Rule, reference)?.rule(&self.sandbox)
    }

    fn flow(&self, reference: &str) -> Result<StoredFlow, Error> {
        self.download(Kind::Flow, reference)?.stored_flow()
    }
}
