//! An author's operations on files that she sends. They store nothing, and see no file of the host's.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use pointsman_author::{Registry, StoredFlow, Workbench};
use pointsman_base::{Error, ErrorKind, files, json, room};
use pointsman_rules::Files;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::request::Payload;
use crate::access::Names;
use crate::account::Stakes;
use crate::driver;
use crate::host::shared::Shared;
use crate::monitoring::by_tenant::Of;
use crate::registry::{Form, Kind, Upload, name_and_version};
use crate::tenants::Tenant;

/// No rule or flow can have this name, under which the work shares the cores and shows in the metrics.
const DRAFTS: &str = "(drafts)";
/// A context in a test or a replay may have this part of its tenant's share of memory. Parsed, it takes up to a tenth.
const SHARE_PER_CONTEXT: usize = 512;

/// The names that a caller may download, which are all that its drafts can look up.
struct OwnNames {
    host: Arc<Shared>,
    caller: Arc<Tenant>,
    names: Names,
}

impl OwnNames {
    fn download(&self, kind: Kind, reference: &str) -> Result<Upload, Error> {
        let (name, version) = name_and_version(reference);
        let download = || {
            self.host.tenants.check_may_manage(&self.caller, name)?;
            self.names.check(name)?;
            self.host.jetstream.facts_now()?;
            let make_room = |bytes: usize| room::need(|| 5 * bytes);
            Handle::current().block_on(self.host.registry.download(name, Some(kind), (version, Form::Built), make_room))
        };
        download().map_err(|why| match why.kind {
            ErrorKind::NotFound | ErrorKind::Forbidden | ErrorKind::NoJetStream => {
                let why = format!(
                    "`{}` is not among the files, nor among your names in the registry",
                    json::excerpt(reference)
                );
                Error::of(ErrorKind::NotFound, why)
            }
            _ => why,
        })
    }
}

impl Registry for OwnNames {
    fn rule(&self, reference: &str) -> Result<Vec<u8>, Error> {
        self.download(Kind::Rule, reference)?.rule(&self.host.catalog.shelf().unguarded)
    }

    fn flow(&self, reference: &str) -> Result<StoredFlow, Error> {
        self.download(Kind::Flow, reference)?.stored_flow()
    }
}

/// A workbench with a tenant's limits and trust, and no files.
pub(super) fn workbench(host: &Shared, tenant: &Tenant) -> Result<Workbench, Error> {
    let sandbox = host.catalog.sources.sandbox_for(tenant)?;
    let mut limits = driver::settings(host);
    limits.caps.context_bytes = limits.caps.context_bytes.min(tenant.purse.share() / SHARE_PER_CONTEXT);
    Ok(Workbench::with_compiler(&sandbox, &Files::default(), host.catalog.sources.compiler.clone()).confined_to(limits))
}

/// Does the operation of this name as the caller's own work, and gives its result as JSON. It ends early once
/// `abandoned` is cancelled.
pub(crate) async fn work_on_draft(
    host: &Arc<Shared>,
    (caller, names): (&Arc<Tenant>, &Names),
    operation: &'static str,
    body: impl Payload,
    abandoned: CancellationToken,
) -> Result<String, Error> {
    let _turn = abandoned.run_until_cancelled(caller.drafts.acquire()).await;
    caller.check_fuel()?;
    let own_names = OwnNames { host: Arc::clone(host), caller: Arc::clone(caller), names: names.clone() };
    let bench = workbench(host, caller)?.registry(own_names).for_tenant(caller.name());
    let work = move || {
        // The request is split and parsed, and its files are decoded. They are held until the work ends.
        let _held =
            room::borrow(json::parsed_size(body.as_ref()) + 3 * body.as_ref().len(), room::Purpose::Running(0))?;
        pointsman_author::perform(operation, files::text(body.as_ref(), "the body")?, bench)
    };
    let cost = caller.push_work("for one operation on a draft", abandoned);
    let result = host.cores.run(caller.lane_for(DRAFTS, Stakes::Push(Arc::clone(&cost))), work).await;
    let fuel = cost.fuel.load(Ordering::Relaxed);
    caller.charge(fuel);
    host.metrics.usages.of(caller, Of::Push, DRAFTS).add_fuel(fuel);
    result
}
