//! Looking up in the registry what flows and tests name. Nothing is connected to until a name needs it.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::Path;

use pointsman::canvas::Compiler;
use pointsman::{Error, ErrorKind, FlowFiles};
use pointsman_server::registry::{Kind, Upload, named_rules};

use super::remote::{Registry, WayArgs};
use crate::options::ServerArgs;
use crate::terminal::warn;

pub(crate) struct Names<'a> {
    way: &'a WayArgs,
    server: &'a ServerArgs,
    registry: OnceCell<Result<Registry, Error>>,
}

impl<'a> Names<'a> {
    /// `None` if the user has named no registry.
    pub(crate) fn new(way: &'a WayArgs, server: &'a ServerArgs) -> Option<Self> {
        way.is_given(server).then(|| Self { way, server, registry: OnceCell::new() })
    }

    /// `name` or `name@version`.
    fn download(&self, kind: Kind, reference: &str) -> Result<Upload, Error> {
        let open = || self.way.open(self.server, None).map_err(|why| Error::unavailable(format!("{why:#}")));
        let registry = self.registry.get_or_init(open).as_ref().map_err(Clone::clone)?;
        let (name, version) =
            reference.split_once('@').map_or((reference, None), |(name, version)| (name, Some(version)));
        registry.download(name, kind, version)
    }

    /// A package, or source as JSON.
    pub(crate) fn rule(&self, reference: &str) -> Result<Vec<u8>, Error> {
        self.download(Kind::Rule, reference)?.rule()
    }

    /// With the packages that came with it.
    pub(crate) fn add_flow(&self, files: &mut FlowFiles, reference: &str, compiler: &Compiler) -> Result<(), Error> {
        let upload = self.download(Kind::Flow, reference)?;
        for package in upload.packages() {
            let (digest, bytes) = package?;
            files.add_rule(digest, bytes);
        }
        files.add(Path::new(reference), &format!("`{reference}`"), upload.flow().unwrap_or_default(), compiler)
    }

    /// What the registry lacks is left for whoever loads the flows to report, at its node. NATS may have been named only
    /// for services, so that goes for a registry that is not to be had there too.
    fn unless_absent(&self, why: Error) -> Result<(), Error> {
        match why.kind {
            ErrorKind::NotFound | ErrorKind::NoJetStream => {}
            ErrorKind::Unavailable if self.way.url.is_none() => warn(why.about("the registry cannot be read")),
            _ => return Err(why),
        }
        Ok(())
    }

    /// Adds the flows that these lead to, and the rules that any of them names.
    pub(crate) fn complete(&self, files: &mut FlowFiles, compiler: &Compiler) -> Result<(), Error> {
        let mut tried: HashSet<_> = files.flows().iter().map(|flow| flow.uuid.clone()).collect();
        let mut next = 0;
        while let Some(flow) = files.flows().get(next) {
            let ids: Vec<_> = flow.references().into_iter().map(str::to_owned).collect();
            for id in ids.into_iter().filter(|id| tried.insert(id.clone())) {
                self.add_flow(files, &id, compiler).or_else(|why| self.unless_absent(why))?;
            }
            next += 1;
        }
        let names = files.flows().iter().flat_map(|flow| named_rules(flow).map(move |name| (flow, name)));
        let names = names.filter(|(flow, name)| !name.starts_with("sha256:") && !files.names_a_file(&flow.uuid, name));
        let names: HashSet<_> = names.map(|(_, name)| name.to_owned()).collect();
        for name in names {
            match self.rule(&name) {
                Ok(stored) => files.add_rule(&name, stored),
                Err(why) => self.unless_absent(why)?,
            }
        }
        Ok(())
    }
}
