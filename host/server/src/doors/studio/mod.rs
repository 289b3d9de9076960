//! The studio below `/studio/`: its page, and signing in. All else that it does goes through the API.

mod pages;
mod sign_in;

pub(super) use pages::routes;
