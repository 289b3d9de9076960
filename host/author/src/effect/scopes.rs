//! Files of past decisions, which are read one decision at a time.

use std::io::BufReader;
use std::path::Path;
use std::time::SystemTime;

use pointsman_base::{Error, files, json, room};
use pointsman_rules::{Call, Rule, RuleKind, Source};
use pointsman_runner::{Lines, Record, Replayer};
use pointsman_tables::{Wanted, for_each_scope};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::comparer::Comparer;
use crate::Workbench;
use crate::replay::FUEL_PER_RECORD;

/// So that a rule with no clock of its own to go by gives the same report each time.
const SEED: u64 = 0;
const RECORD_STARTS: &[u8] = br#"{"format":1,"pid":"#;

impl Comparer {
    /// Adds each scope in a file. `tell` hears after each how many decisions there have been.
    pub fn add_file(
        &mut self,
        bench: &Workbench,
        path: &Path,
        data: &str,
        tell: &mut dyn FnMut(u64),
    ) -> Result<(), Error> {
        let (name, now) = (path.display().to_string(), SystemTime::now());
        let mut add = |this: &mut Self, place: &str, scope: &str| {
            room::spend(FUEL_PER_RECORD)?;
            this.add((&place, None), scope, &Call::new(scope).data(data).instant(now).seed(SEED), None)?;
            (bench.on_progress)(1);
            tell(this.decisions());
            Ok(())
        };
        if RuleKind::Table.names(path) {
            let limit = files::SizeLimit { bytes: 128 << 20, setting: None };
            let rules = self.rules.clone();
            let take = &mut |row: u32, scope: &str| add(self, &format!("{name}, row {row}"), scope);
            let notes = for_each_scope(&name, bench.files.open(path)?, limit, &wanted_by(&rules), take)?;
            notes.into_iter().for_each(|note| self.warn(note, &name));
            return Ok(());
        } else if files::has_extension(path, &["json"])
            && let text = bench.files.read_text(path, files::DOCUMENT)?
            && let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(&text)
        {
            return (1..).zip(list).try_for_each(|(nth, scope)| add(self, &format!("{name}, item {nth}"), scope.get()));
        }
        let replayer = Replayer::among(&bench.files, &bench.sandbox, &bench.run_limits, Vec::new());
        for line in Lines::new(BufReader::new(bench.files.open(path)?), files::name(path)) {
            let line = line?;
            let place = format!("{name}:{}", line.number);
            let text = files::text(&line.bytes, &place)?.trim();
            if text.as_bytes().starts_with(RECORD_STARTS) || Record::parse(text.as_bytes()).is_ok() {
                bench.make_room_to_run(0)?;
                room::spend(FUEL_PER_RECORD)?;
                match line.parse() {
                    Ok(record) => self.add_record((&place, None), &record, || Ok(replayer.flow_of(path, &record)?))?,
                    Err(why) => self.warn(format!("a line is left out, as {why}"), &place),
                }
                (bench.on_progress)(1);
                continue;
            }
            let hint = "a file of scopes has one on each line, or is a `.csv`, `.tsv` or `.xlsx` file";
            json::parse::<IgnoredAny>(text)
                .map_err(|why| Error::input(format!("{place} is not JSON ({why}); {hint}")))?;
            add(self, &place, text)?;
        }
        Ok(())
    }
}

/// The fields that the rules read. A table finds a field however it is spelt, so another rule's spelling comes first.
fn wanted_by(rules: &[Rule; 2]) -> Wanted<'_> {
    let mut rules = Vec::from_iter(rules);
    rules.sort_by_key(|rule| rule.is_table());
    let reads = Vec::from_iter(rules.iter().map(|rule| rule.reads()));
    Wanted {
        is_complete: reads.iter().all(Option::is_some),
        fields: reads.into_iter().flatten().flatten().collect(),
        shapes: rules.iter().filter_map(|rule| rule.source().and_then(Source::shape)).collect(),
        sources: rules
            .iter()
            .filter_map(|rule| rule.source())
            .flat_map(|source| source.modules().map(|(_, text)| text))
            .collect(),
    }
}
