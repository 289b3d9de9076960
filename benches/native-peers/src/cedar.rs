//! Cedar. The tags are the `@tag` annotations of the policies that permit.
//!
//! It has neither loops nor fractions in its JSON, so it can take only the threshold, and is given only the amount.

use anyhow::{Context as _, Result};
use cedar_policy::{Authorizer, Context, Entities, EntityUid, PolicySet, Request, RestrictedExpression};
use serde::Deserialize;

use crate::{Job, Peer};

#[derive(Deserialize)]
struct Scope {
    amount: i64,
}

pub(crate) fn policies(job: &Job) -> Result<Peer> {
    let policies: PolicySet = job.source.parse()?;
    let anyone: EntityUid = r#"Any::"one""#.parse()?;
    let (authorizer, entities) = (Authorizer::new(), Entities::empty());
    Ok(Box::new(move |scope| {
        let Scope { amount } = serde_json::from_str(scope)?;
        let context = Context::from_pairs([("amount".to_owned(), RestrictedExpression::new_long(amount))])?;
        let request = Request::new(anyone.clone(), anyone.clone(), anyone.clone(), context, None)?;
        let response = authorizer.is_authorized(&request, &policies, &entities);
        let tag = |policy| Ok(policies.annotation(policy, "tag").context("a policy has no tag")?.to_owned());
        response.diagnostics().reason().map(tag).collect()
    }))
}
