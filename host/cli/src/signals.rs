//! Ctrl-C and SIGTERM.

use std::io;

use crate::Exit;

/// Completes at the first signal. Whoever sends a second will not wait, so that one ends the process.
#[cfg(unix)]
pub(crate) fn first() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        tokio::spawn(async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            std::process::exit(Exit::Failed as i32);
        });
    })
}

#[cfg(not(unix))]
pub(crate) fn first() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        tokio::spawn(async move { interrupt.recv().await.map(|()| std::process::exit(Exit::Failed as i32)) });
    })
}
