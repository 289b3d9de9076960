//! One rule at a time: evaluating, packaging and testing it, in each of its kinds.

mod beside_node;
mod beside_tsc;
mod eval;
mod fields;
mod files_outside;
mod integers;
mod modules;
mod other_toolchains;
mod packages;
mod parser_limits;
mod rego_projects;
mod rego_tests;
mod schemas;
mod seeds;
mod tables;
mod test_command;
mod workbook_edits;
mod workbooks;
