//! The engine for decision tables: `table-lang` behind the component's exports.

use guest_runtime::{Answer, Failure, FailureKind, Language, Outcome, Place, Program, Want};
use pointsman_table_lang::Decider;
use pointsman_table_lang::book::Book;
use pointsman_table_lang::formula::Fault;

#[derive(Default)]
struct Tables {
    decider: Option<Decider>,
    /// With `coverage` in the program, a call's value is the account of how it was decided.
    gives_account: bool,
}

#[unsafe(no_mangle)]
extern "C" fn initialize() {
    guest_runtime::install(|| {
        // The first hash map draws the keys for all, and no random number is to be had later.
        _ = std::hash::RandomState::new();
        Tables::default()
    });
}

/// A cell's sheet stands for the module, its row for the line, and its column is counted from 1.
fn failure(fault: Fault) -> Failure {
    let place = fault.spot.map(|spot| Place {
        module: spot.sheet as u32,
        line: spot.row,
        column: spot.column.saturating_add(1),
    });
    Failure::new(FailureKind::Exception, fault.to_string()).at(place)
}

fn unusable(why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Compile, format!("the stored table is damaged, or is from a later release: {why}"))
}

impl Language for Tables {
    fn compile(&mut self, mut program: Program) -> Result<(), Failure> {
        let text = program.modules.pop().map(|module| module.source).unwrap_or_default();
        let mut book: Book = serde_json::from_str(&text).map_err(unusable)?;
        drop(text);
        if let Some((last, hit)) = book.tables.last_mut().zip(program.hit) {
            last.takes_all = hit == "all";
        }
        self.decider = Some(Decider::new(book).ok_or_else(|| unusable("its parts do not fit together"))?);
        self.gives_account = program.coverage;
        Ok(())
    }

    fn evaluate(&mut self, scope: String, data: String, want: Want) -> Result<Answer, Failure> {
        let decider = self.decider.as_ref().ok_or_else(|| unusable("it was not compiled"))?;
        let decision = decider.decide(&scope, &data, &guest_runtime::now).map_err(failure)?;
        match want {
            Want::Tags => decision.tags().map(Answer::Tags),
            Want::Value if self.gives_account => {
                decision.tags().map(|_| Answer::Value(serde_json::to_string(&decision.account()).ok()))
            }
            Want::Value => decision.value().map(|json| Answer::Value(Some(json))),
        }
        .map_err(failure)
    }

    fn objection(&self) -> Option<Failure> {
        None
    }

    /// The host reads a table's tags from its source.
    fn outcomes(&mut self) -> Option<Vec<Outcome>> {
        None
    }

    /// A scope may spell these keys in other ways, which the host allows for.
    fn reads(&mut self) -> Option<Vec<Vec<String>>> {
        Some(self.decider.as_ref()?.book().fields().map(|path| path.0.clone()).collect())
    }
}
