//! A rule written in Rust: it sends heavy parcels by freight.
#![allow(clippy::undocumented_unsafe_blocks, reason = "generated code")]

use serde::Deserialize;

wit_bindgen::generate!({ path: "../../../wit", world: "rule" });

#[derive(Deserialize)]
struct Parcel {
    kilograms: f64,
}

#[derive(Deserialize)]
struct Settings {
    freight_from: f64,
}

struct Shipping;

impl Guest for Shipping {
    fn evaluate(scope: String, data: String) -> Vec<String> {
        match choose(&scope, &data) {
            Ok(tag) => vec![tag.to_owned()],
            Err(error) => {
                // Standard error is the rule's log. Failure is a trap, never a tag.
                eprintln!("{error}");
                std::process::abort()
            }
        }
    }
}

fn choose(scope: &str, data: &str) -> serde_json::Result<&'static str> {
    let parcel: Parcel = serde_json::from_str(scope)?;
    let settings: Settings = serde_json::from_str(data)?;
    Ok(if parcel.kilograms >= settings.freight_from { "freight" } else { "post" })
}

export!(Shipping);
