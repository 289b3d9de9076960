use std::ops::Deref;

#[cfg(any(not(target_arch = "wasm32"), target_feature = "atomics"))]
compile_error!("the engines are built for single-threaded wasm only");

/// Lets a static hold a cell.
pub struct SingleThreaded<T>(pub T);

// SAFETY: the check above rules out a second thread.
unsafe impl<T> Sync for SingleThreaded<T> {}

impl<T> Deref for SingleThreaded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
