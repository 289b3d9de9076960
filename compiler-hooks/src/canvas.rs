//! A Vue Flow export.

use pointsman_base::json::{self, or_default};
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::Error;

/// The member of a canvas, a node or an edge that holds what a flow can say and Vue Flow has no place for.
pub(crate) const OURS: &str = "pointsman";

/// What that member may hold. A canvas has `info`, a node has `depends`, and an edge has the rest.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Ours {
    pub(crate) info: Map<String, Value>,
    pub(crate) depends: Vec<String>,
    pub(crate) flow_id: String,
    pub(crate) active: i64,
    pub(crate) meta: Map<String, Value>,
}

/// What an editor saved: nodes with their forms, and the edges between them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Canvas {
    #[serde(deserialize_with = "text")]
    pub(crate) id: String,
    #[serde(deserialize_with = "text")]
    pub(crate) title: String,
    #[serde(deserialize_with = "or_default")]
    pub(crate) nodes: Vec<CanvasNode>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) edges: Vec<CanvasEdge>,
    /// The canvas's settings, of which only `context_schema` is read.
    pub(crate) info: Value,
    #[serde(rename = "pointsman")]
    pub(crate) ours: Ours,
    view_flow: Option<Box<Canvas>>,
    /// The header of another format that has `nodes` and `edges`.
    flomorphic: Option<IgnoredAny>,
}

/// One node of a canvas.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CanvasNode {
    /// Its id.
    #[serde(deserialize_with = "text")]
    pub id: String,
    /// The node's type, which is a standard one, or that of a palette entry or a hook.
    #[serde(rename = "type", deserialize_with = "text")]
    pub kind: String,
    /// Its form, as it was filled in.
    pub data: Value,
    #[serde(deserialize_with = "text")]
    label: String,
    #[serde(rename = "pointsman")]
    pub(crate) ours: Ours,
    #[serde(rename = "ref")]
    export_ref: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CanvasEdge {
    #[serde(deserialize_with = "text")]
    pub(crate) id: String,
    #[serde(deserialize_with = "text")]
    pub(crate) source: String,
    #[serde(deserialize_with = "text")]
    pub(crate) target: String,
    #[serde(deserialize_with = "text")]
    pub(crate) source_handle: String,
    #[serde(deserialize_with = "text")]
    pub(crate) label: String,
    pub(crate) data: Value,
    #[serde(rename = "pointsman")]
    pub(crate) ours: Ours,
    #[serde(flatten)]
    pub(crate) others: Map<String, Value>,
}

/// Text, which an editor may have saved as a number, a boolean or `null`.
pub(crate) fn text<'de, D: Deserializer<'de>>(parser: D) -> Result<String, D::Error> {
    let value = Value::deserialize(parser)?;
    as_text(&value).ok_or_else(|| D::Error::custom(format!("expected text, not {}", json::type_of(&value))))
}

pub(crate) fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

/// A list of tags, without empty ones.
pub(crate) fn tags<'de, D: Deserializer<'de>>(parser: D) -> Result<Vec<String>, D::Error> {
    let tag = |value: &Value| as_text(value).ok_or_else(|| D::Error::custom("a tag is text"));
    let tags: Result<Vec<_>, _> = or_default::<_, Vec<Value>>(parser)?.iter().map(tag).collect();
    Ok(tags?.into_iter().filter(|tag| !tag.is_empty()).collect())
}

impl Canvas {
    /// Whether a JSON text is a canvas rather than a flow.
    pub fn is_one(text: &str) -> bool {
        #[derive(Deserialize)]
        struct Outline {
            view_flow: Option<IgnoredAny>,
            edges: Option<IgnoredAny>,
            nodes: Option<Vec<Ids>>,
        }
        #[derive(Deserialize)]
        struct Ids {
            id: Option<IgnoredAny>,
            uuid: Option<IgnoredAny>,
        }
        json::parse(text).is_ok_and(|outline: Outline| match outline.nodes.as_deref() {
            Some([first, ..]) => first.uuid.is_none() && (first.id.is_some() || outline.edges.is_some()),
            _ => outline.view_flow.is_some() || outline.edges.is_some(),
        })
    }

    /// Reads `{nodes, edges}`, or that wrapped as `{id, title, view_flow}`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut canvas: Self = json::parse(text)?;
        if canvas.flomorphic.is_some() || canvas.nodes.first().is_some_and(CanvasNode::is_from_export) {
            return Err(Error::input(
                "this is a FloMorphic workflow export, which only FloMorphic's own backend compiles; import it there, \
                 and have that backend run it on `pointsman serve`",
            ));
        }
        Ok(match canvas.view_flow.take() {
            Some(inner) => Self { nodes: inner.nodes, edges: inner.edges, ..canvas },
            None => canvas,
        })
    }

    /// Whether it has an id of its own.
    pub fn has_id(&self) -> bool {
        !self.id.is_empty()
    }

    /// Gives it this id, unless it has one.
    #[must_use]
    pub fn or_id(mut self, id: &str) -> Self {
        if self.id.is_empty() {
            id.clone_into(&mut self.id);
        }
        self
    }
}

impl CanvasNode {
    /// FloMorphic's exports have `ref` and `kind` in place of `id` and `type`.
    fn is_from_export(&self) -> bool {
        self.export_ref.is_some() && self.id.is_empty() && self.kind.is_empty()
    }

    pub(crate) fn title(&self) -> String {
        let given =
            ["title", "label"].into_iter().filter_map(|name| as_text(&self.data[name])).find(|title| !title.is_empty());
        given.unwrap_or_else(|| self.label.clone())
    }
}
