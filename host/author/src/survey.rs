//! What an editor must know of a canvas, and cannot see in its file.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use pointsman_base::{Error, files, json};
use pointsman_flow::{Body, Flow, NodeType, drafts};
use pointsman_hooks::{Canvas, RuleKey, form_schema, load_inline_rule};
use pointsman_rules::{ReadOptions, Rule};
use pointsman_runner::FlowFiles;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Operation, Workbench};

/// Find the ports and the forms of a canvas's nodes, or draw a flow as a canvas
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SurveyCanvas {
    /// The canvas or the flow, and then the flows that it calls. It may be left out if there is only one file.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
}

/// A canvas as an editor needs it.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Surveyed {
    /// If the file is a flow, a canvas of it. Its nodes have no positions.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub canvas: Option<Value>,
    /// This is false if that canvas would not do what the flow does, and so must not be saved in its place.
    pub exact: bool,
    /// By their ids, the nodes that have a rule or a palette's entry.
    pub nodes: BTreeMap<String, SurveyedNode>,
}

/// What one node's rule or entry says.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct SurveyedNode {
    /// Its ports, unless they cannot be known. A rule has one for each tag that it can give.
    pub ports: Option<Vec<SurveyedPort>>,
    /// The JSON Schema of its `conditions`, if it names a package that declares fields.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub form: Option<Value>,
}

/// One way out of a node.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct SurveyedPort {
    /// What an edge has as its `sourceHandle`.
    pub id: String,
    /// What people call it.
    pub title: String,
    /// The tags of the edges that leave by it.
    pub tags: Vec<String>,
}

impl SurveyedNode {
    fn of_rule(rule: &Rule) -> Self {
        let port = |tag: String| SurveyedPort { id: tag.clone(), title: tag.clone(), tags: vec![tag] };
        let manifest = rule.manifest().filter(|manifest| !manifest.fields.is_empty());
        Self {
            ports: rule.possible_tags().map(|tags| tags.into_iter().map(port).collect()),
            form: manifest.map(|manifest| form_schema(&manifest.name, &manifest.fields)),
        }
    }
}

/// The rule of each contract of the first flow. One that does not load is for a check to report.
pub(crate) fn contracts<'a>(bench: &Workbench, flows: &'a FlowFiles) -> Vec<(&'a pointsman_flow::Node, Rule)> {
    let (flow, mut loaded) = (&flows.flows()[0], HashMap::new());
    let own = flow.nodes.iter().filter(|node| node.kind == NodeType::Contract);
    let with_rules = own.filter_map(|node| {
        let Body::Rule(body) = node.body() else { return None };
        let load = || match load_inline_rule(&bench.sandbox, node.kind, body) {
            Some(inline) => inline.ok(),
            None => flows.rule(&bench.sandbox, &flow.uuid, &body.logic_rule).ok(),
        };
        Some((node, loaded.entry(RuleKey::new(&flow.uuid, node.kind, body)).or_insert_with(load).clone()?))
    });
    with_rules.collect()
}

impl Operation for SurveyCanvas {
    const NAME: &str = "canvas";
    type Output = Surveyed;

    fn run(&self, bench: &Workbench) -> Result<Surveyed, Error> {
        let paths = bench.subject(&self.paths, &ReadOptions::default())?;
        let text = bench.files.read_text(&paths[0], files::DOCUMENT)?;
        let in_file = |why: Error| why.about(files::name(&paths[0]));
        let (canvas, exact) = match Canvas::is_one(&text) {
            true => (None, true),
            false => {
                let sound = Flow::parse(&text);
                let redrawn = bench.compiler.redraw(&sound.clone().or_else(|_| drafts::parse(&text)).map_err(in_file)?);
                (Some(redrawn.canvas), redrawn.is_exact && sound.is_ok())
            }
        };
        let drawn = Canvas::parse(&canvas.as_ref().map_or(text, Value::to_string)).map_err(in_file)?;
        let mut nodes = BTreeMap::new();
        if let Ok(flows) = bench.read_flows(&paths) {
            let rules = contracts(bench, &flows).into_iter();
            nodes.extend(rules.map(|(node, rule)| (node.uuid.clone(), SurveyedNode::of_rule(&rule))));
        }
        for (id, ports) in bench.compiler.palette_ports(&drawn) {
            nodes.insert(id.to_owned(), SurveyedNode { ports: Some(json::from_value(&ports)?), form: None });
        }
        Ok(Surveyed { canvas, exact, nodes })
    }
}
