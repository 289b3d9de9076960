//! How long work on a thread lets others have the core, and learns that it is no longer wanted.
//!
//! Whoever starts the work sets these for the thread. A rule asks at each tick of the clock and a JSONPath every few
//! thousand steps, so nothing between the two has to pass them on.

use std::cell::RefCell;
use std::rc::Rc;
use std::thread::LocalKey;

type Hook<T> = RefCell<Option<Rc<dyn Fn() -> T>>>;

thread_local! {
    static GIVE_WAY: Hook<()> = const { RefCell::new(None) };
    static IS_ENDED: Hook<bool> = const { RefCell::new(None) };
}

/// Puts the earlier hook back, also after a panic.
struct Restore<T: 'static>(&'static LocalKey<Hook<T>>, Option<Rc<dyn Fn() -> T>>);

impl<T> Drop for Restore<T> {
    fn drop(&mut self) {
        self.0.set(self.1.take());
    }
}

/// Does `work`, whose long parts call `give_way` now and then. That may block.
pub fn sharing<T>(give_way: impl Fn() + 'static, work: impl FnOnce() -> T) -> T {
    let _restore = Restore(&GIVE_WAY, GIVE_WAY.replace(Some(Rc::new(give_way))));
    work()
}

/// Does `work`, whose long parts break off once `is_ended` says so.
pub fn endable<T>(is_ended: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    let _restore = Restore(&IS_ENDED, IS_ENDED.replace(Some(Rc::new(is_ended))));
    work()
}

/// Returns when it is this thread's turn again.
pub fn give_way() {
    GIVE_WAY.with_borrow(Clone::clone).inspect(|give_way| give_way());
}

/// Whether the work on this thread was stopped, is out of time, or is [void](crate::room::is_void).
pub fn is_ended() -> bool {
    IS_ENDED.with_borrow(Clone::clone).is_some_and(|is_ended| is_ended()) || crate::room::is_void()
}
