//! Tenants that share a host, and what keeps each from the others.

mod bounded_work;
mod fairness;
mod isolation;
mod memory;
mod own_rules;
mod pushes;
mod quotas;
mod sharing;
mod storage;
mod terms;
