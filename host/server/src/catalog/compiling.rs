//! Having a stranger's component compiled by another process, without holding up other tenants.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::pace;
use pointsman_base::room::{self, Loan};
use pointsman_rules::Options;

use crate::account::{Memory, current_purse, refuse_job};
use crate::cores::elsewhere;
use crate::room_to_compile;
use pointsman_base::lock;

/// The process that compiles gives way to all others, so its time costs a tenant less than a rule's does.
const FUEL_PER_SECOND: f64 = 100e6;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(120);
const LOOK_EVERY: Duration = Duration::from_millis(20);

fn await_room(memory: &Arc<Memory>, bytes: usize) -> Result<Loan, String> {
    let started = Instant::now();
    loop {
        match memory.set_aside(bytes) {
            Some(loan) => return Ok(loan),
            None if pace::is_ended() || started.elapsed() > WAIT_FOR_ROOM => {
                return Err(refuse_job(memory.refusal()).message);
            }
            None => elsewhere(|| std::thread::sleep(LOOK_EVERY)),
        }
    }
}

/// Has compiles take turns. A tenant has one at a time, and the host as many as its budget has room for.
pub(super) fn take_turns(options: &mut Options, memory: &Arc<Memory>) {
    let (Some(compile), memory) = (options.compile_apart.take(), Arc::clone(memory)) else { return };
    options.compile_apart = Some(Arc::new(move |bytes| {
        let purse = current_purse();
        let _turn = purse.as_ref().map(|purse| lock(&purse.compiling));
        let _room = await_room(&memory, room_to_compile(memory.budget(), bytes.len()))?;
        let started = Instant::now();
        let compiled = elsewhere(|| compile(bytes));
        room::spend((started.elapsed().as_secs_f64() * FUEL_PER_SECOND) as u64).map_err(|why| why.message).and(compiled)
    }));
}
