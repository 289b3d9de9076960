use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in one task must not shut the others out.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
