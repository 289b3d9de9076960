//! Files that claim one name, such as `policy.csv` and `policy.xlsx`. Nothing says which of them is meant, so the order
//! of their paths must not decide.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pointsman_base::Error;

use super::sources::Sources;

/// A file with what it holds.
pub(super) type Claim<T> = (PathBuf, T);

/// Gives each name its one file. Of files that differ, one that `was_served` keeps the name, as it does when an edit is
/// broken, and the others are refused.
pub(super) fn settle<N: Ord, T>(
    sources: &Sources,
    claims: impl Iterator<Item = (N, Claim<T>)>,
    are_alike: impl Fn(&Claim<T>, &Claim<T>) -> bool,
    was_served: impl Fn(&N, &Path) -> bool,
) -> impl Iterator<Item = (N, Claim<T>)> {
    let mut by_name: BTreeMap<N, Vec<Claim<T>>> = BTreeMap::new();
    for (name, claim) in claims {
        by_name.entry(name).or_default().push(claim);
    }
    by_name.into_iter().filter_map(move |(name, mut claims)| {
        let are_all_alike = claims.iter().all(|claim| are_alike(claim, &claims[0]));
        let holder = claims.iter().position(|(path, _)| was_served(&name, path)).or(are_all_alike.then_some(0));
        let against = holder.map_or(&claims[..], |holder| &claims[holder..=holder]);
        for claim in &claims {
            if let Some((rival, _)) = against.iter().find(|other| !are_alike(claim, other)) {
                let why = format!("`{}` claims the same name; remove or rename one of the two", rival.display());
                sources.log_refusal(&claim.0.display().to_string(), &Error::input(why));
            }
        }
        Some((name, claims.swap_remove(holder?)))
    })
}
