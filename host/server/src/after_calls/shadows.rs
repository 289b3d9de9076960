//! Gives a shadow the calls that the live rule has answered, and counts where they differ. It blocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pointsman_base::{ErrorKind, json, pace, room};
use pointsman_flow::EXCEPTION;
use pointsman_flow::run::Answer;
use pointsman_rules::{ContextReader, Lookup};
use serde_json::Value;

use super::kept::KeptCall;
use crate::catalog::{Catalog, Trial};
use crate::monitoring::by_tenant::{Of, Usages};
use crate::registry::Difference;
use crate::tenants::Tenant;
use pointsman_base::lock;

/// A shadow that is slower than its calls come gets only some of them.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// A small rule is over before the clock ticks, and so never gives way by itself.
const GIVE_WAY_EVERY: usize = 64;

pub(super) struct Shadowed {
    pub(super) trial: Arc<Trial>,
    pub(super) call: KeptCall,
    pub(super) is_in_a_run: bool,
    pub(super) since: Instant,
}

/// Stands for the context of a run that has gone on, and notes whether it was asked.
#[derive(Default)]
struct Gone(AtomicBool);

impl ContextReader for Gone {
    fn get(&self, _: &str) -> Lookup {
        self.0.store(true, Ordering::Relaxed);
        Lookup::TooCostly(String::new())
    }
}

/// The tags of an outcome, as routing sees them. A value has none.
fn tags_of(outcome: &Result<Answer, ErrorKind>) -> Option<Vec<String>> {
    let mut tags = match outcome {
        Ok(Answer::Tags(tags) | Answer::Outputs(tags, _)) => tags.clone(),
        Ok(_) => return None,
        Err(_) => vec![EXCEPTION.to_owned()],
    };
    tags.sort_unstable();
    tags.dedup();
    Some(tags)
}

fn is_same(old: &Result<Answer, ErrorKind>, new: &Result<Answer, ErrorKind>) -> bool {
    let value = |text| json::parse::<Value>(text).unwrap_or_default();
    match (old, new) {
        _ if old == new => true,
        (Ok(Answer::Value(Some(old))), Ok(Answer::Value(Some(new)))) => json::same(&value(old), &value(new)),
        (Ok(Answer::Outputs(_, Some(old))), Ok(Answer::Outputs(_, Some(new))))
            if old.starts_with('{') || new.starts_with('{') =>
        {
            json::same(&value(old), &value(new))
        }
        _ => tags_of(old).is_some() && tags_of(old) == tags_of(new),
    }
}

pub(super) fn run_all(catalog: &Catalog, usages: &Usages, tenant: &Tenant, batch: &[Shadowed]) {
    for (number, shadowed) in batch.iter().enumerate() {
        if number % GIVE_WAY_EVERY == 0 {
            pace::give_way();
        }
        let (old, new) = (&shadowed.call.outcome, run(catalog, usages, tenant, shadowed));
        let compared = new.map(|new| (is_same(old, &new), new)).filter(|_| !room::is_void());
        let mut counts = lock(&shadowed.trial.counts);
        let Some((is_same, new)) = compared else {
            counts.skipped += 1;
            continue;
        };
        counts.trial.count(new.is_err());
        if !is_same {
            counts.different += 1;
            if let Some((old, new)) = tags_of(old).zip(tags_of(&new)) {
                counts.note(Difference { old, new, calls: 1 });
            }
        }
    }
}

/// Evaluates the shadow of one call. It gives `None` if the call is skipped.
fn run(catalog: &Catalog, usages: &Usages, tenant: &Tenant, shadowed: &Shadowed) -> Option<Result<Answer, ErrorKind>> {
    (shadowed.since.elapsed() < LONGEST_WAIT && tenant.has_shadow_fuel() && !room::is_void()).then_some(())?;
    let rule = catalog.shelf().rule(&shadowed.trial.new.artifact).ok()?;
    let (given, terms, context) = (shadowed.call.given(), tenant.terms(), Arc::<Gone>::default());
    let mut call = given.call().limits(&terms.limits);
    if shadowed.is_in_a_run {
        call = call.context(Arc::clone(&context) as _);
    }
    let started = Instant::now();
    let evaluation = given.ask(&rule, &call);
    tenant.charge_shadow(evaluation.fuel);
    usages.of(tenant, Of::Shadow, &shadowed.trial.name).add(
        evaluation.fuel,
        evaluation.outcome.is_err(),
        started.elapsed(),
    );
    (!context.0.load(Ordering::Relaxed)).then(|| evaluation.outcome.map_err(|why| why.kind))
}
