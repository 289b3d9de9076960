//! A second person for releases: where a tenant has `review`, nobody gives live traffic to what they stored themselves.

use pointsman_base::{Error, ErrorKind};

use crate::registry::{Kind, Ledger, Reference, Version};
use crate::tenants::prefix_in;

fn refusal(why: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::Forbidden, format!("{why}, as the tenant has `review = true`"))
}

fn check_is_known(who: Option<&str>) -> Result<(), Error> {
    who.map(drop).ok_or_else(|| refusal("this needs a token whose `sub` says who it is"))
}

fn check_is_another(version: &Version, who: Option<&str>) -> Result<(), Error> {
    check_is_known(who)?;
    let refused =
        || refusal(format!("`{}` gets live traffic only from someone other than who stored it", version.reference()));
    (version.pushed.who.as_deref() != who).then_some(()).ok_or_else(refused)
}

pub(super) fn check_push(version: &Version) -> Result<(), Error> {
    version
        .is_held
        .then_some(())
        .ok_or_else(|| refusal("a version must be stored with `hold`, for someone else to release"))?;
    check_is_known(version.pushed.who.as_deref())
}

/// A run of a version that is asked for by name calls real services, and so is live traffic.
pub(super) fn check_use(ledger: &Ledger, version: &Version, who: Option<&str>) -> Result<(), Error> {
    let was_released = ledger.named(version.kind, &version.name).is_some_and(|named| named.was_released(version));
    if was_released { Ok(()) } else { check_is_another(version, who) }
}

/// Releasing a flow also gives traffic to the versions of rules that it names. `prefix` is its tenant's.
pub(super) fn check_release(ledger: &Ledger, prefix: &str, version: &Version, who: Option<&str>) -> Result<(), Error> {
    check_is_another(version, who)?;
    for reference in version.uses.iter().flat_map(|uses| &uses.rules) {
        let rule = match Reference::of(reference) {
            Reference::Pinned(name, pinned) if name.starts_with(prefix) => {
                ledger.named(Kind::Rule, name).and_then(|named| named.version(pinned))
            }
            Reference::Digest(digest) => {
                let in_reach = ledger
                    .below("")
                    .filter(|(kind, name, _)| *kind == Kind::Rule && [prefix, ""].contains(&prefix_in(name)));
                in_reach.flat_map(|(.., named)| named.stored()).find(|rule| rule.digest == digest)
            }
            Reference::Pinned(..) | Reference::Bare(_) => continue,
        };
        // It would get traffic as soon as it was stored.
        let lacking = || refusal(format!("`{reference}` must be stored before a flow that names it is released"));
        check_use(ledger, rule.ok_or_else(lacking)?, who)?;
    }
    Ok(())
}
