//! What requests for rules and for flows have in common.

use std::sync::Arc;

use pointsman_base::Error;
use pointsman_flow::peers::TENANT;
use pointsman_flow::run::Settings;
use pointsman_flow::subject;

use crate::access::Bearer;
use crate::catalog::{Picked, Wanted};
use crate::driver;
use crate::history::Wish;
use crate::host::shared::Shared;
use crate::registry::{Kind, check_version};
use crate::tenants::Tenant;
use crate::traces::{TRACE_PARENT, TRACE_STATE};

pub(super) const REFERENCE: &str = "pointsman-ref";
const LONGEST_TRACE_HEADER: usize = 512;

/// A request's body, which moves to another thread to be parsed.
pub(crate) trait Payload: AsRef<[u8]> + Send + 'static {}

impl<T: AsRef<[u8]> + Send + 'static> Payload for T {}

/// A request's headers.
pub(crate) trait Headers {
    /// A header's value, which in HTTP need not be UTF-8. Give the name in lower case, and it matches in any case.
    fn value(&self, name: &str) -> Option<&[u8]>;
}

/// A request for a name that its caller may use, of which only the headers have been read.
pub(crate) struct Addressed {
    /// The tenant that pays for the work.
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) kind: Kind,
    pub(crate) name: String,
    version: Option<String>,
    key: Option<Vec<u8>>,
    trace: Trace,
    /// Whether history is to keep it.
    pub(super) wish: Option<Wish>,
    /// Who asks, unless that is a client of NATS.
    pub(crate) bearer: Option<Arc<Bearer>>,
    /// A run waits for its tenant's fuel before it calls, and must not be failed for it then.
    is_from_a_run: bool,
}

/// W3C's trace context, as headers.
#[derive(Default)]
pub(super) struct Trace(Vec<(String, String)>);

impl Trace {
    /// A malformed one is dropped, as W3C asks.
    pub(super) fn of(headers: &impl Headers) -> Self {
        let fitting = |name: &str| {
            let value =
                str::from_utf8(headers.value(name)?).ok().filter(|value| value.len() <= LONGEST_TRACE_HEADER)?;
            subject::check_header(name, value).ok().map(|()| (name.to_owned(), value.to_owned()))
        };
        let parent = fitting(TRACE_PARENT).filter(|(_, value)| is_trace_parent(value));
        Self(parent.map(|parent| [parent].into_iter().chain(fitting(TRACE_STATE)).collect()).unwrap_or_default())
    }

    /// Has a run pass it on to every service and plugin, with its tenant's name.
    pub(super) fn stamp(self, settings: &mut Settings, tenant: &Tenant) {
        for (name, value) in self.0.into_iter().chain(tenant.name().map(|name| (TENANT.to_owned(), name.to_owned()))) {
            settings.meta.retain(|other, _| !other.eq_ignore_ascii_case(&name));
            settings.meta.insert(name, value);
        }
    }
}

fn is_trace_parent(text: &str) -> bool {
    let is_hex =
        |part: &str, digits| part.len() == digits && part.bytes().all(|byte| b"0123456789abcdef".contains(&byte));
    let is_id = |part: &str, digits| is_hex(part, digits) && part.bytes().any(|byte| byte != b'0');
    let [version, trace, parent, flags, later @ ..] = &text.split('-').collect::<Vec<_>>()[..] else { return false };
    let has_known_form = *version != "ff" && (later.is_empty() || *version != "00");
    has_known_form && is_hex(version, 2) && is_id(trace, 32) && is_id(parent, 16) && is_hex(flags, 2)
}

impl Addressed {
    /// Refuses what can be refused before the body is read.
    pub(crate) fn new(
        host: &Shared,
        caller: &Arc<Tenant>,
        kind: Kind,
        name: &str,
        headers: &impl Headers,
    ) -> Result<Self, Error> {
        let request = Self::read(host, caller, kind, name, headers)?;
        request.check_fuel().map(|()| request)
    }

    /// Has a tenant pay for a shared rule that one of its runs calls as a service.
    pub(crate) fn from_a_run(
        host: &Shared,
        tenant: &Arc<Tenant>,
        name: &str,
        headers: &impl Headers,
    ) -> Result<Self, Error> {
        Ok(Self { is_from_a_run: true, ..Self::read(host, tenant, Kind::Rule, name, headers)? })
    }

    pub(super) fn check_fuel(&self) -> Result<(), Error> {
        if self.is_from_a_run { Ok(()) } else { self.tenant.check_fuel() }
    }

    fn read(
        host: &Shared,
        caller: &Arc<Tenant>,
        kind: Kind,
        name: &str,
        headers: &impl Headers,
    ) -> Result<Self, Error> {
        subject::check_plain(name)?;
        let tenant = host.tenants.payer(caller, name)?;
        let version = headers.value("pointsman-version").map(|version| String::from_utf8_lossy(version).into_owned());
        let key = headers.value("pointsman-key").map(<[u8]>::to_vec);
        version.as_deref().map_or(Ok(()), check_version)?;
        let trace = if kind == Kind::Flow { Trace::of(headers) } else { Trace::default() };
        let wish = Wish::of(headers.value(REFERENCE), &tenant)?;
        Ok(Self { tenant, kind, name: name.to_owned(), version, key, trace, wish, bearer: None, is_from_a_run: false })
    }

    pub(super) async fn pick(&self, host: &Shared) -> Result<Picked, Error> {
        let may_guess = self.bearer.as_ref().is_none_or(|bearer| bearer.names.are_all());
        let wanted = Wanted {
            kind: self.kind,
            name: &self.name,
            version: self.version.as_deref(),
            key: self.key.as_deref(),
            may_guess,
        };
        if let Some(version) = wanted.version.filter(|_| self.kind == Kind::Flow) {
            host.catalog.may_run(&self.name, version, self.bearer.as_ref().and_then(|bearer| bearer.who()))?;
        }
        host.catalog.pick(&self.tenant, wanted).await
    }

    /// The settings of a new run.
    pub(super) fn settings(&mut self, host: &Shared) -> Settings {
        let mut settings = driver::settings(host);
        settings.pid = self.tenant.new_pid();
        std::mem::take(&mut self.trace).stamp(&mut settings, &self.tenant);
        settings
    }
}
