//! `make bench`, or `make bench ONLY=rules`. Each side's answer is checked, and the two are timed turn about.

mod bindings;
mod canvases;
mod flows;
mod peers;
mod rego;
mod rules;
mod scaling;
mod serving;
mod timing;
mod workloads;

use anyhow::{Result, ensure};
use pointsman::Sandbox;

type Group = fn(&Sandbox) -> Result<()>;

const GROUPS: [(&str, Group); 7] = [
    ("rules", rules::bench),
    ("bindings", bindings::bench),
    ("rego", rego::bench),
    ("scaling", scaling::bench),
    ("serving", serving::bench),
    ("flows", flows::bench),
    ("canvases", canvases::bench),
];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let sandbox = Sandbox::new()?;
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        // What the groups start as processes of their own.
        ["host", url, rules] => return serving::host(sandbox, url, rules),
        ["resident", language] => return scaling::print_resident(&sandbox, language),
        chosen => ensure!(
            chosen.iter().all(|name| GROUPS.iter().any(|group| group.0 == *name)),
            "the groups are {:?}",
            GROUPS.map(|group| group.0)
        ),
    }
    println!("| Comparison | First | Second | Second ÷ first | Target |\n|---|---|---|---|---|");
    GROUPS
        .iter()
        .filter(|(name, _)| arguments.is_empty() || arguments.contains(&name.to_string()))
        .try_for_each(|(_, bench)| bench(&sandbox))
}
