//! What an earlier sheet means for the later ones: where it fails, and which of its outputs goes with which scopes.

use std::ops::ControlFlow;

use pointsman_table_lang::atoms::MISSING;
use pointsman_table_lang::set::Set;

use super::region::{Boxes, Region, Zone};
use super::scopes::Scopes;
use super::search::{Effort, TooHard};
use super::sieve::Sieve;
use super::stages::{Stage, atom_of};

/// Each of these is looked at in every later step.
const MOST_REGIONS: usize = 200_000;

#[derive(Default)]
pub(super) struct Links {
    /// Where the sheet fails, and the whole call with it.
    pub(super) fails: Vec<Region>,
    /// The outputs that it does not give, each with the scopes for which it does not.
    pub(super) impossible: Vec<Region>,
}

impl Links {
    pub(super) fn of(stage: &Stage, rows: &[Boxes], scopes: &Scopes) -> Result<Self, TooHard> {
        let (mut links, effort) = (Self::default(), Effort::for_rows(rows.len()));
        if stage.table.takes_all {
            effort.spend(10 * rows.iter().map(Boxes::size_of_fails).sum::<usize>())?;
            return Ok(Self { fails: rows.iter().flat_map(Boxes::fails).collect(), ..links });
        }
        let narrowed =
            |zone: Zone| Region::of(zone.into_iter().enumerate().filter(|(axis, set)| *set != scopes.all[*axis]));
        let outlets = Vec::from_iter(
            stage.outlets.iter().filter_map(|(topic, values)| Some((scopes.axes.get_index_of(topic)?, values))),
        );
        let stops = Sieve::new(scopes.axes, rows.iter().map(|row| &row.stops).collect());
        // The last turn is that of the scopes that no row fits.
        for place in 0..=rows.len() {
            let row = rows.get(place);
            let Some(zone) = row.map_or_else(|| Some(scopes.all.clone()), |row| row.stops.within(&scopes.all)) else {
                continue;
            };
            let earlier = stops.at(&stops.meeting(&zone, place, &effort)?);
            effort.each_uncovered(zone, earlier, |zone| {
                links
                    .fails
                    .extend(row.into_iter().flat_map(Boxes::fails).filter_map(|own| own.within(&zone)).map(narrowed));
                if let Some(decided) = row.map_or(Some(zone.clone()), |row| row.fits.within(&zone)).map(narrowed) {
                    for (axis, values) in &outlets {
                        let given = values.get(place).map_or(MISSING, |value| atom_of(&scopes.axes[*axis], value));
                        links.impossible.extend(
                            decided.and(&Region::of([(*axis, scopes.all[*axis].minus(&Set::of_atoms([given])))])),
                        );
                    }
                }
                if links.fails.len() + links.impossible.len() > MOST_REGIONS {
                    Err(TooHard)
                } else {
                    Ok(ControlFlow::Continue(()))
                }
            })?;
        }
        Ok(links)
    }
}
