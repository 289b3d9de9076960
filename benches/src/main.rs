//! `make bench`, or `make bench ONLY=rules`. Each side's answer is checked, and the two are timed turn about.

mod api;
mod batches;
mod bindings;
mod canvases;
mod endpoints;
mod first_call;
mod flows;
mod following;
mod history;
mod memory;
mod modules;
mod native;
mod parsers;
mod peers;
mod rego;
mod rules;
mod scaling;
mod servers;
mod serving;
mod studio;
mod tables;
mod tenants;
mod timing;
mod waits;
mod workloads;

use std::process::Command;

use anyhow::{Result, bail, ensure};
use pointsman::Sandbox;

type Group = fn(&Sandbox) -> Result<()>;

const GROUPS: [(&str, Group); 19] = [
    ("rules", rules::bench),
    ("modules", modules::bench),
    ("tables", tables::bench),
    ("bindings", bindings::bench),
    ("rego", rego::bench),
    ("native", native::bench),
    ("first-call", first_call::bench),
    ("batches", batches::bench),
    ("scaling", scaling::bench),
    ("serving", serving::bench),
    ("tenants", tenants::bench),
    ("history", history::bench),
    ("waits", waits::bench),
    ("endpoints", endpoints::bench),
    ("flows", flows::bench),
    ("canvases", canvases::bench),
    ("studio", studio::bench),
    ("following", following::bench),
    ("parsers", parsers::bench),
];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        // What it starts as processes of their own.
        ["group", name] => group_named(name)?(&Sandbox::new()?),
        ["host", url, rules] => serving::host(Sandbox::new()?, url, rules),
        ["api", url, tenants] => api::host(Sandbox::new()?, url, tenants),
        ["waiting", url, folder] => waits::host(Sandbox::new()?, url, folder),
        ["parse", name, small, file] => parsers::measure(name, small, file),
        ["resident", language] => scaling::print_resident(&Sandbox::new()?, language),
        [] => print_table(&GROUPS.map(|group| group.0)),
        chosen => print_table(chosen),
    }
}

fn group_named(name: &str) -> Result<Group> {
    match GROUPS.iter().find(|group| group.0 == name) {
        Some(group) => Ok(group.1),
        None => bail!("the groups are {:?}", GROUPS.map(|group| group.0)),
    }
}

/// Each group has a process of its own, so that what one leaves in memory does not count against the next.
fn print_table(groups: &[&str]) -> Result<()> {
    // A misspelt name is refused before the groups ahead of it take their minutes.
    for name in groups {
        group_named(name)?;
    }
    println!("| Comparison | First | Second | Second ÷ first | Target |\n|---|---|---|---|---|");
    for name in groups {
        let status = Command::new(std::env::current_exe()?).args(["group", name]).status()?;
        ensure!(status.success(), "the group `{name}` failed");
    }
    Ok(())
}
