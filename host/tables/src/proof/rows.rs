//! The rows that never decide, and those that overlap.

use serde_json::Value;

use super::entries::{Entries, Entry};
use super::region::{Region, Zone};
use super::scopes::Scopes;
use super::search::{Effort, TooHard};
use super::sieve::Sieve;
use super::verdict::{Code, Finding};
use super::words::listed;
use pointsman_base::Hit;
use pointsman_table_lang::set::Set;

/// In rows like `< 1`, `< 2` and so on, each meets all before it. So this many are tried before all are gathered.
const FIRST_BLOCKERS: [usize; 3] = [2, 64, 2_048];

pub(super) struct RowJudge<'a> {
    entries: &'a Entries,
    scopes: &'a Scopes<'a>,
    unbound: &'a Scopes<'a>,
    /// The regions that keep a row from giving its answer, and the place of the entry that each is of.
    blockers: Sieve<'a>,
    owners: Vec<usize>,
    effort: Effort,
}

/// A part of what a row fits, with the places of the blockers that meet it.
struct Part {
    zone: Zone,
    blockers: Vec<usize>,
}

impl<'a> RowJudge<'a> {
    pub(super) fn new(entries: &'a Entries, scopes: &'a Scopes, unbound: &'a Scopes) -> Self {
        let blockers =
            entries.all.iter().map(|entry| if entries.hit == Hit::First { &entry.stops } else { &entry.fails });
        let (owners, regions) =
            blockers.enumerate().flat_map(|(place, own)| own.iter().map(move |region| (place, region))).unzip();
        let effort = Effort::for_rows(entries.all.len());
        Self { entries, scopes, unbound, blockers: Sieve::new(scopes.axes, regions), owners, effort }
    }

    pub(super) fn finding(&self, place: usize) -> Result<Option<Finding>, TooHard> {
        let entry = &self.entries.all[place];
        let is_first_hit = self.entries.hit == Hit::First;
        let all = self.owners.partition_point(|owner| *owner < place || !is_first_hit);
        let zones: Vec<_> = entry.fits.iter().filter_map(|own| own.within(&self.scopes.all)).collect();
        let fires_plainly = first_of(&zones, |zone| self.free_corner(zone, all))?.is_some();
        for count in FIRST_BLOCKERS.into_iter().filter(|count| *count < all).chain([all]) {
            let part = |zone: &Zone| {
                Ok(Part { blockers: self.blockers.meeting(zone, count, &self.effort)?, zone: zone.clone() })
            };
            let parts: Vec<_> = zones.iter().map(part).collect::<Result<_, _>>()?;
            let free = |part: &Part| self.scopes.find(&part.zone, &self.blockers.at(&part.blockers), &self.effort);
            let taken = || first_of(parts.iter().filter(|_| is_first_hit), |part| self.taken_by_an_earlier_row(part));
            let found = |code, message, example| Ok(Some(Finding::new(code, Some(entry.number), message, example)));
            if !fires_plainly && first_of(&parts, free)?.is_none() {
                let (why, example) = self.why_never(&entry.fits, &parts, taken()?.map(|(.., point)| point))?;
                return found(Code::NeverFires, format!("row {} can never fire: {why}", entry.number), example);
            } else if (fires_plainly || count == all)
                && let Some((earlier, zone, point)) = taken()?
            {
                let shared = self.scopes.describe(&zone);
                let message = format!("row {} overlaps row {earlier}, which comes first, {shared}", entry.number);
                return found(Code::Overlap, message, self.scopes.example_if_sure(&point)?);
            }
        }
        Ok(None)
    }

    /// Its highest or lowest point, if that is a scope that none of the first `count` blockers has.
    fn free_corner(&self, zone: &Zone, count: usize) -> Result<Option<Zone>, TooHard> {
        let corner = |is_high: bool| {
            zone.iter().map(Set::hull).map(move |hull| Set::of_atoms([if is_high { hull.end - 1 } else { hull.start }]))
        };
        first_of([true, false].map(|is_high| Vec::from_iter(corner(is_high))), |point| {
            let is_scope = !self.scopes.impossible.iter().any(|region| region.meets(&point));
            Ok((is_scope && self.blockers.meeting(&point, count, &self.effort)?.is_empty()).then_some(point))
        })
    }

    /// That row's number, what the two share, and a point there that gets its answer.
    fn taken_by_an_earlier_row(&self, part: &Part) -> Result<Option<(u32, Zone, Zone)>, TooHard> {
        first_of(&part.blockers, |blocker| {
            let owner = self.owners[*blocker];
            let earlier = &self.entries.all[owner];
            first_of(earlier.fits.iter().filter_map(|own| own.within(&part.zone)), |shared| {
                let before = &part.blockers[..part.blockers.partition_point(|own| self.owners[*own] < owner)];
                let point = self.scopes.find_point(&shared, &self.blockers.at(before), &self.effort)?;
                Ok(point.map(|point| (earlier.number, shared, point)))
            })
        })
    }

    fn why_never(
        &self,
        fits: &[Region],
        parts: &[Part],
        taken: Option<Zone>,
    ) -> Result<(String, Option<Value>), TooHard> {
        let any = |scopes: &Scopes| {
            first_of(fits.iter().filter_map(|own| own.within(&scopes.all)), |zone| {
                scopes.find_point(&zone, &[], &self.effort)
            })
        };
        let Some(point) = taken.map_or_else(|| any(self.scopes), |point| Ok(Some(point)))? else {
            return Ok(match any(self.unbound)? {
                Some(_) if self.entries.follows_others => {
                    ("the earlier sheets never give what it asks for".to_owned(), None)
                }
                Some(point) => (
                    "the schema allows no scope that it fits".to_owned(),
                    self.unbound.example_if_sure(&point)?.filter(|_| !self.scopes.has_unknowns),
                ),
                None => ("its own conditions rule each other out".to_owned(), None),
            });
        };
        let mut owners: Vec<_> =
            parts.iter().flat_map(|part| &part.blockers).map(|blocker| self.owners[*blocker]).collect();
        owners.sort_unstable();
        owners.dedup();
        let mut takers: Vec<_> = owners.into_iter().map(|owner| &self.entries.all[owner]).collect();
        let takes_all = |entry: &&Entry| parts.iter().all(|part| entry.fits.iter().any(|own| own.covers(&part.zone)));
        if let Some(one) = takers.iter().copied().find(takes_all).filter(|_| self.entries.hit == Hit::First) {
            takers = vec![one];
        }
        let fitting: Vec<_> = takers.iter().flat_map(|entry| &entry.fits).collect();
        let ending = match self.entries.hit {
            Hit::First if first_of(parts, |part| self.scopes.find(&part.zone, &fitting, &self.effort))?.is_some() => {
                "take or fail on every scope that it fits, as testing a value that is missing or of another kind is an error"
            }
            Hit::First => "take every scope that it fits",
            _ => "fail on every scope that it fits",
        };
        let rows = listed(takers.iter().map(|entry| entry.number.to_string()), takers.len(), "and");
        let why = format!("row{} {rows} would {ending}", if takers.len() == 1 { "" } else { "s" });
        Ok((why, self.scopes.example_if_sure(&point)?))
    }
}

fn first_of<I: IntoIterator, T>(
    items: I,
    mut find: impl FnMut(I::Item) -> Result<Option<T>, TooHard>,
) -> Result<Option<T>, TooHard> {
    items.into_iter().find_map(|item| find(item).transpose()).transpose()
}
