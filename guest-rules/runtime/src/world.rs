//! All that a rule can learn of, or say to, the outside: one instant, one seed and its log.
//!
//! The `wasi_*` functions take the place of the WASI imports of the same name when the engine is
//! finished. Every other WASI import becomes a trap.

use std::cell::RefCell;
use std::rc::Rc;
use std::slice;

use crate::bindings::pointsman::rule::host;
use crate::single_threaded::SingleThreaded;

const KEPT_LOG_BYTES: usize = 64 * 1024;
const SUCCESS: i32 = 0;
const BAD_DESCRIPTOR: i32 = 8;
const REAL_TIME_CLOCK: u32 = 0;

/// Is told what was read.
type TooEarly = Rc<dyn Fn(&'static str)>;

struct World {
    given: Option<(u64, fastrand::Rng)>,
    too_early: Option<TooEarly>,
    unfinished_line: Vec<u8>,
    declined_logs: Vec<String>,
    declined_bytes: usize,
}

static WORLD: SingleThreaded<RefCell<World>> = SingleThreaded(RefCell::new(World {
    given: None,
    too_early: None,
    unfinished_line: Vec::new(),
    declined_logs: Vec::new(),
    declined_bytes: 0,
}));

pub(crate) fn set(instant_and_seed: Option<(u64, u64)>) {
    WORLD.borrow_mut().given = instant_and_seed.map(|(instant, seed)| (instant, fastrand::Rng::with_seed(seed)));
}

/// Runs what all calls will start from. Should that read the clock or a random number, it gets a worthless one, and
/// `too_early` is told, so that the rule can be refused.
pub fn while_loading<T>(too_early: impl Fn(&'static str) + 'static, load: impl FnOnce() -> T) -> T {
    WORLD.borrow_mut().too_early = Some(Rc::new(too_early));
    let loaded = load();
    WORLD.borrow_mut().too_early = None;
    loaded
}

/// Traps if nothing was given: a clock that says 1970 makes date rules quietly wrong.
fn with_given<T>(what: &'static str, read: impl FnOnce(u64, &mut fastrand::Rng) -> T) -> T {
    let too_early = WORLD.borrow().too_early.clone();
    if let Some(too_early) = too_early {
        too_early(what);
        return read(0, &mut fastrand::Rng::with_seed(0));
    }
    match &mut WORLD.borrow_mut().given {
        Some((instant, generator)) => read(*instant, generator),
        None => std::process::abort(),
    }
}

/// Nanoseconds since 1970.
pub fn now() -> u64 {
    with_given("the clock", |instant, _| instant)
}

/// A number from 0 up to, but not including, 1.
pub fn random() -> f64 {
    with_given("a random number", |_, generator| (generator.u64(..) >> 11) as f64 / (1u64 << 53) as f64)
}

pub fn log(line: &str) {
    if host::log(line) {
        return;
    }
    let mut world = WORLD.borrow_mut();
    if world.declined_bytes <= KEPT_LOG_BYTES {
        world.declined_bytes += line.len() + 1;
        let fits = world.declined_bytes <= KEPT_LOG_BYTES;
        world.declined_logs.push(if fits { line } else { "(the log was cut here)" }.to_owned());
    }
}

pub(crate) fn take_declined_logs() -> Vec<String> {
    std::mem::take(&mut WORLD.borrow_mut().declined_logs)
}

#[unsafe(no_mangle)]
extern "C" fn wasi_clock_time_get(clock: u32, _precision: u64, time: &mut u64) -> i32 {
    *time = if clock == REAL_TIME_CLOCK { now() } else { 0 };
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasi_random_get(buffer: *mut u8, length: usize) -> i32 {
    // SAFETY: WASI's caller lends `length` writable bytes.
    let buffer = unsafe { slice::from_raw_parts_mut(buffer, length) };
    with_given("a random number", |_, generator| generator.fill(buffer));
    SUCCESS
}

#[repr(C)]
struct Piece {
    start: *const u8,
    length: usize,
}

/// Rego's `print` and Rust's panics write to standard error.
#[unsafe(no_mangle)]
unsafe extern "C" fn wasi_fd_write(_descriptor: u32, pieces: *const Piece, count: usize, written: &mut usize) -> i32 {
    let mut line = std::mem::take(&mut WORLD.borrow_mut().unfinished_line);
    let before = line.len();
    // SAFETY: WASI's caller lends `count` pieces.
    for piece in unsafe { slice::from_raw_parts(pieces, count) }.iter().filter(|p| p.length > 0) {
        // SAFETY: each piece lends `length` readable bytes.
        line.extend_from_slice(unsafe { slice::from_raw_parts(piece.start, piece.length) });
    }
    *written = line.len() - before;
    match line.strip_suffix(b"\n") {
        Some(whole) => log(&String::from_utf8_lossy(whole)),
        None => WORLD.borrow_mut().unfinished_line = line,
    }
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn wasi_environ_sizes_get(count: &mut usize, bytes: &mut usize) -> i32 {
    *count = 0;
    *bytes = 0;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn wasi_fd_prestat_get(_descriptor: u32, _status: *mut u8) -> i32 {
    BAD_DESCRIPTOR
}
