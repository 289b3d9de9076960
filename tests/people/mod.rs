//! Who may do what, and who did what.

mod approvals;
mod approvers;
mod audit;
mod provider;
mod review;
mod revocations;
mod roles;
