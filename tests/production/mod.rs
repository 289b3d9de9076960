//! What a host needs in production: HTTPS, CORS, traces and backups.

mod backups;
mod browsers;
mod https;
mod traces;
