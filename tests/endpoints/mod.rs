//! Services that are called over HTTP, and the application that hears of each run's end.

mod on_finish;
mod replies;
mod requests;
