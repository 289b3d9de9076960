//! Who a token says its bearer is, and what they may do.

mod bearer;
mod claims;
mod issuing;
mod keys;
mod provider;
mod roles;
mod signing_in;
mod tokens;

pub(crate) use bearer::{Bearer, Names};
pub(crate) use issuing::check_secret;
pub use issuing::{Grant, id_of_token, issue_token, new_secret};
pub use provider::{Provider, http_agent};
pub use roles::Role;
pub(crate) use tokens::Tokens;
