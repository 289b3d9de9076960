//! What a changed rule would have done to the past decisions of the live one.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use lru::LruCache;
use pointsman_author::{Built, Comparer, Draft, Effects, Workbench};
use pointsman_base::{Error, ErrorKind, files, json, pace, room};
use pointsman_rules::{Files, ReadOptions, Rule, RuleCode};
use pointsman_runner::Record;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::drafts::workbench;
use crate::access::{Bearer, Role};
use crate::account::{PushWork, Stakes};
use crate::catalog::{Served, Wanted};
use crate::cores::elsewhere;
use crate::history::{HistoryQuery, Past, Search, Walk, recorded_flow};
use crate::host::shared::Shared;
use crate::monitoring::by_tenant::Of;
use crate::registry::{Kind, check_version};
use crate::tenants::Tenant;

/// No rule or flow can have this name, under which the work shares the cores and shows in the metrics.
const EFFECTS: &str = "(effects)";
/// So many bytes of records are read ahead of the work.
const READ_AHEAD: usize = 1 << 20;
const KEPT_FLOWS: NonZeroUsize = NonZeroUsize::new(16).unwrap();
const LOOK_EVERY: Duration = Duration::from_millis(2);
const WAIT_OUT_OUTAGE_FOR: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_millis(250);

/// A draft of a rule, and the past decisions to try it on. Give either `version` or `files`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"version": "2", "since": "30d"}))]
pub(crate) struct Proposal {
    /// A version that is stored, usually one that is held.
    #[schema(pattern = r"^[A-Za-z0-9_.+-]{1,128}$")]
    version: Option<String>,
    /// The draft's files, and any files of scopes.
    #[serde(default)]
    #[schema(value_type = Object, required = false)]
    files: Files,
    /// Which of the files is the rule. It may be left out if that is in no doubt.
    #[serde(default, deserialize_with = "json::one_or_many")]
    #[schema(value_type = Vec<String>)]
    paths: Vec<PathBuf>,
    /// How that rule is read.
    #[serde(default)]
    options: ReadOptions,
    /// Which of the files hold past scopes, as JSON Lines, CSV or workbooks. With none, history is used.
    #[serde(default, deserialize_with = "json::one_or_many")]
    #[schema(value_type = Vec<String>)]
    scopes: Vec<PathBuf>,
    /// What the rules see as `data` beside those scopes; by default `{}`.
    #[schema(value_type = Value, required = false)]
    data: Option<Box<RawValue>>,
    /// Uses only the history from this instant or day on, or from this long ago, such as `30d`.
    since: Option<String>,
    /// Uses only the history before this instant or day, or before this long ago.
    until: Option<String>,
}

/// How far the work has got.
#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub(crate) struct Progress {
    /// How many decisions have been compared.
    decisions: u64,
    /// About what part of history has been read, from 0 to 1. It is `null` for files.
    share: Option<f64>,
}

/// A comparison that was found to be sound and allowed, and has not begun.
pub(crate) struct Comparison {
    host: Arc<Shared>,
    name: String,
    owner: Arc<Tenant>,
    change: Proposal,
    live: Arc<Served>,
    stored: Option<Arc<Served>>,
    search: Option<Search>,
}

/// A past call or run, with its record unless there is none.
type Read = (Past, Option<Vec<u8>>, tokio::sync::OwnedSemaphorePermit);

impl Comparison {
    /// The caller may read and change the name.
    pub(crate) async fn prepare(
        host: &Arc<Shared>,
        bearer: &Bearer,
        name: String,
        body: Vec<u8>,
    ) -> Result<Self, Error> {
        let owner = host.tenants.owner_of(&name)?;
        let parse = move || json::parse::<Proposal>(files::text(&body, "the body")?);
        let change = host.cores.answer(owner.lane(EFFECTS), parse).await?;
        if change.version.is_some() == change.files.iter().any(|(file, _)| !change.scopes.iter().any(|own| own == file))
        {
            return Err(Error::input("give either the `version` of a stored rule, or the `files` of a draft"));
        } else if !change.scopes.is_empty() && change.since.as_ref().or(change.until.as_ref()).is_some() {
            return Err(Error::input("`since` and `until` choose from history, and do not go with `scopes`"));
        } else if change.scopes.is_empty() && change.data.is_some() {
            return Err(Error::input("`data` goes with `scopes`, as each decision in history has its own"));
        }
        let search = if change.scopes.is_empty() {
            bearer.check_has_any(&[Role::View]).map_err(|why| why.about("the examples come from history"))?;
            host.jetstream.facts().await?;
            let query =
                HistoryQuery { since: change.since.clone(), until: change.until.clone(), ..HistoryQuery::default() };
            // Any tenant may have called one of the operator's rules. The rule's own decisions are all that is shown,
            // so it does not matter which flows the token is good for.
            Some(Search::new(host, owner.name().map(|_| &*owner.prefix), &query, &Default::default())?)
        } else {
            None
        };
        let wanted =
            Wanted { kind: Kind::Rule, name: &name, version: None, key: None, may_guess: bearer.names.are_all() };
        let live = host.catalog.pick(&owner, wanted).await?.among;
        let stored = match change.version.as_deref() {
            Some(version) => {
                check_version(version)?;
                Some(host.catalog.pick(&owner, Wanted { version: Some(version), ..wanted }).await?.served)
            }
            None => None,
        };
        Ok(Self { host: Arc::clone(host), name, owner, change, live, stored, search })
    }

    /// Does the work as the tenant's own. It ends early once `abandoned` is cancelled.
    pub(crate) async fn run(
        mut self,
        progress: watch::Sender<Progress>,
        abandoned: CancellationToken,
    ) -> Result<Effects, Error> {
        let (host, owner, search) = (Arc::clone(&self.host), Arc::clone(&self.owner), self.search.take());
        let _turn = abandoned.run_until_cancelled(owner.effects.lock()).await;
        let cost = owner.push_work("for one past decision", abandoned.clone());
        let name = self.name.clone();
        let (sender, records) = mpsc::unbounded_channel();
        let (own_cost, own_progress) = (Arc::clone(&cost), progress.clone());
        let compared = host
            .cores
            .run(owner.lane_for(EFFECTS, Stakes::Push(cost)), move || self.compare(records, &own_cost, &own_progress));
        let read = async {
            let sender = sender;
            if let Some(search) = &search {
                tokio::select! {
                    read = read_history(&host, (search, &name), &sender, &progress) => read.err().into_iter().for_each(|why| _ = sender.send(Err(why))),
                    () = sender.closed() => {}
                }
            }
        };
        let (compared, ()) = tokio::join!(compared, read);
        compared
            .map_err(|why| if host.draining.is_cancelled() { Error::unavailable("the host is draining") } else { why })
    }

    /// This blocks.
    fn rules(&self, bench: &Workbench) -> Result<[Rule; 2], Error> {
        let shelf = self.host.catalog.shelf();
        // These have been trusted already, and need only the tenant's limits.
        let lenient = shelf.unguarded.with_limits(Clone::clone(&*self.owner.terms().limits))?.for_stored_rules();
        let load = |served: &Served| lenient.load_code(&RuleCode::from_stored(served.artifact.bytes()?)?);
        if let Some(stored) = &self.stored {
            return Ok([load(&self.live)?, load(stored)?]);
        }
        let Proposal { files, paths, options, scopes, .. } = &self.change;
        let files = files.only(|file| !scopes.iter().any(|own| own == file));
        let draft = Draft { files, paths: paths.clone(), options: options.clone(), ..Draft::default() };
        let Built::Rule(built) = draft.build(bench.sandbox(), &self.host.catalog.sources.compiler, None)? else {
            return Err(Error::input("the draft must be a rule; to try a changed flow, replay its runs"));
        };
        Ok([load(&self.live)?, bench.sandbox().load_code(&RuleCode::from_stored(built)?)?])
    }

    /// Has the tenant pay for the work so far, and waits while it is in debt. That is from its second budget, so that no
    /// live call is refused for this. This blocks.
    fn pay(&self, cost: &PushWork) {
        let fuel = cost.fuel.swap(0, Ordering::Relaxed);
        self.owner.charge_shadow(fuel);
        self.host.metrics.usages.of(&self.owner, Of::Push, EFFECTS).add_fuel(fuel);
        while !self.owner.has_shadow_fuel() && !room::is_void() {
            rest();
        }
    }

    /// This blocks.
    fn compare(
        &self,
        mut records: mpsc::UnboundedReceiver<Result<Read, Error>>,
        cost: &PushWork,
        progress: &watch::Sender<Progress>,
    ) -> Result<Effects, Error> {
        let Proposal { files, scopes, data, .. } = &self.change;
        let _held =
            room::borrow(3 * files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>(), room::Purpose::Running(0))?;
        let bench = workbench(&self.host, &self.owner)?.with_files(files);
        let [old, new] = self.rules(&bench)?;
        let mut comparer = Comparer::new(&self.name, old, new);
        let mut tell = |decisions: u64| {
            self.pay(cost);
            progress.send_modify(|progress| progress.decisions = decisions);
        };
        for path in scopes {
            comparer.add_file(&bench, path, data.as_deref().map_or("{}", RawValue::get), &mut tell)?;
        }
        let mut flows = LruCache::new(KEPT_FLOWS);
        while !room::is_void() {
            let (past, record, _room) = match records.try_recv() {
                Ok(read) => read?,
                Err(mpsc::error::TryRecvError::Disconnected) => break,
                Err(mpsc::error::TryRecvError::Empty) => {
                    rest();
                    continue;
                }
            };
            pace::give_way();
            match record.map(|record| Record::parse(&record)) {
                Some(Ok(record)) => {
                    let flow = || {
                        flows
                            .try_get_or_insert_ref(&record.rules, || {
                                recorded_flow(&self.host, &record.rules).map(Arc::new)
                            })
                            .cloned()
                    };
                    comparer.add_record((&past.id, past.heading.reference.as_deref()), &record, flow)?;
                }
                Some(Err(why)) => comparer.warn(format!("an entry is left out, as {why}"), &past.id),
                None => comparer.warn("an entry is left out, as it has no record", &past.id),
            }
            tell(comparer.decisions());
        }
        comparer.finish(if scopes.is_empty() { "in history" } else { "in the files" })
    }
}

/// Lets others have the core for a moment.
fn rest() {
    elsewhere(|| std::thread::sleep(LOOK_EVERY));
    pace::give_way();
}

async fn read_history(
    host: &Arc<Shared>,
    (search, name): (&Search, &str),
    records: &mpsc::UnboundedSender<Result<Read, Error>>,
    progress: &watch::Sender<Progress>,
) -> Result<(), Error> {
    host.history.flush().await;
    let (mut walk, room) = (Walk::new(host, search, None)?.up_to_now().await?, Arc::new(Semaphore::new(READ_AHEAD)));
    let mut last_answer = Instant::now();
    loop {
        let step = match walk.step().await {
            Err(why) if why.kind == ErrorKind::Unavailable && last_answer.elapsed() < WAIT_OUT_OUTAGE_FOR => {
                tokio::time::sleep(RETRY_AFTER).await;
                continue;
            }
            step => step?,
        };
        let Some(found) = step else { return Ok(()) };
        // Any run may have used the rule.
        if let Some(mut past) = found.filter(|past| past.heading.pid.is_some() || past.heading.name == name) {
            let record = past.take_record(host).await?;
            let bytes = record.as_ref().map_or(0, Vec::len).clamp(1 << 10, READ_AHEAD);
            let room = Arc::clone(&room).acquire_many_owned(bytes as u32).await.map_err(Error::unavailable)?;
            _ = records.send(Ok((past, record, room)));
        }
        progress.send_modify(|progress| progress.share = Some(walk.share_done()));
        last_answer = Instant::now();
    }
}
