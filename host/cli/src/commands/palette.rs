use anyhow::Result;
use pointsman::author::{ListPalette, Operation};
use serde_json::Value;

use crate::Exit;
use crate::options::{PaletteArgs, default_sandbox};
use crate::terminal::{BOLD, DIM, PLAIN, paint, print, show};

/// List the palette's nodes, with their fields and ports
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman palette --palette palette/ --json")]
pub(crate) struct Args {
    /// Print a list for a front end, with the JSON Schema of each form
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    palette: PaletteArgs,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn field_in_words(field: &Value) -> String {
    let mut words = format!("{}: {}", text(&field["name"]), text(&field["type"]));
    words.extend(field.get("choices").map(|choices| format!(" of {choices}")));
    words.extend(
        field
            .get("default")
            .map(|default| format!(" = {default}"))
            .or((field["required"] == false).then(|| " (optional)".into())),
    );
    words
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let entries = ListPalette {}.run(&args.palette.bench(&default_sandbox()?)?)?.entries;
    if args.json {
        print(format!("{:#}", Value::from(entries)))?;
        return Ok(Exit::Passed);
    }
    for entry in &entries {
        let all = |name: &str, in_words: fn(&Value) -> String| {
            entry[name].as_array().into_iter().flatten().map(in_words).collect::<Vec<_>>()
        };
        let mut ports = all("ports", |port| text(&port["id"]).to_owned());
        ports.extend(entry.get("ports_from").map(|path| format!("and one for each {}", text(path))));
        show(format!(
            "{}  {}  {}",
            paint(BOLD, text(&entry["type"])),
            paint(PLAIN, text(&entry["title"])),
            paint(DIM, text(&entry["description"]))
        ))?;
        show(paint(
            PLAIN,
            format!("  fields  {}\n  ports   {}", all("fields", field_in_words).join(", "), ports.join(", ")),
        ))?;
    }
    Ok(Exit::Passed)
}
