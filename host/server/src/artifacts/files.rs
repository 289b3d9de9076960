//! What an artifact holds, if it is no package.

use pointsman_base::{Error, json};
use pointsman_flow::Flow;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// One flow as it was pushed, or a *bundle*: a flow with those that it calls, in which each rule is named by its digest.
#[derive(Serialize, Deserialize)]
pub(crate) struct FlowsFile<F = Flow> {
    format: u32,
    pub(crate) flows: Vec<F>,
    /// A bundle that has a signed flow, or a tenant's key, behind it. The host that made it has checked those.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_vouched_for: bool,
}

impl<F: Serialize> FlowsFile<F> {
    pub(crate) fn new(flows: Vec<F>) -> Self {
        Self { format: FORMAT, flows, is_vouched_for: false }
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(self).map_err(Error::input)
    }
}

impl FlowsFile {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let file: Self = json::parse(str::from_utf8(bytes).map_err(Error::input)?)?;
        match file.format {
            FORMAT => Ok(file),
            other => Err(Error::input(format!("format {other} needs a newer Pointsman"))),
        }
    }

    /// Every digest that a bundle has for a rule. It builds no flow, as that could take a hundred times the text.
    pub(crate) fn rules_named_in(bundle: &[u8]) -> Result<Vec<String>, Error> {
        let texts = str::from_utf8(bundle).map_err(Error::input)?.split('"');
        Ok(texts.filter(|text| text.starts_with("sha256:")).map(str::to_owned).collect())
    }

    /// The id of the first flow, if these are the bytes of such a file.
    pub(crate) fn first_id_in(bytes: &[u8]) -> Option<String> {
        #[derive(Deserialize)]
        struct Outline {
            uuid: String,
        }
        Some(serde_json::from_slice::<FlowsFile<Outline>>(bytes).ok()?.flows.into_iter().next()?.uuid)
    }

    /// What its `wasm` nodes name.
    pub(crate) fn named_rules(&self) -> impl Iterator<Item = &str> {
        self.flows.iter().flat_map(Flow::named_rules)
    }
}
