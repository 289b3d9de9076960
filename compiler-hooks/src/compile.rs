//! Canvas to flow.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use pointsman_base::json::or_default;
use pointsman_base::{Spelling, misspelt_member, nearest};
use pointsman_flow::subject::{ServiceRegistry, Topic};
use pointsman_flow::{EXCEPTION, Edge, Flow, Node, Plan, Problem, Problems};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::canvas::{self, CanvasEdge};
use crate::drafts::set_drafts_aside;
use crate::form::Complaints;
use crate::palette::Port;
use crate::primitives::{self, form};
use crate::{Canvas, CanvasNode, Error, Palette};

type Hook = Arc<dyn Fn(&CanvasNode) -> Result<Node, String> + Send + Sync>;

/// Turns canvases into flows.
#[must_use]
#[derive(Clone)]
pub struct Compiler {
    palette: Arc<Palette>,
    spelling: Spelling,
    services: ServiceRegistry,
    hooks: BTreeMap<String, Hook>,
    flow_folder: Option<PathBuf>,
}

/// What any node's form may hold.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Common {
    #[serde(deserialize_with = "canvas::text")]
    key: String,
    #[serde(deserialize_with = "canvas::text")]
    scope: String,
    #[serde(deserialize_with = "or_default")]
    meta: Map<String, Value>,
    #[serde(deserialize_with = "or_default")]
    handlers: Vec<Handler>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Handler {
    #[serde(deserialize_with = "canvas::text")]
    id: String,
    #[serde(deserialize_with = "canvas::text")]
    name: String,
    #[serde(deserialize_with = "canvas::tags")]
    tags: Vec<String>,
}

/// A node on its way. With no `ports`, its form was at fault, and its handles cannot be judged.
struct Part {
    node: Node,
    ports: Option<BTreeMap<String, Vec<String>>>,
    complaints: Complaints,
}

impl Compiler {
    /// A compiler for the primitive types and this palette.
    pub fn new(palette: Palette) -> Self {
        let (services, spelling) = Default::default();
        Self { palette: Arc::new(palette), spelling, services, hooks: BTreeMap::new(), flow_folder: None }
    }

    /// Has its messages spell settings in this way.
    pub fn spelled(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// How its messages spell settings.
    pub fn spelling(&self) -> Spelling {
        self.spelling
    }

    /// The kinds of node that it knows besides the primitive ones and its hooks.
    pub fn palette(&self) -> &Palette {
        &self.palette
    }

    /// The same compiler, with another palette.
    pub fn with_palette(self, palette: Palette) -> Self {
        Self { palette: Arc::new(palette), ..self }
    }

    /// The topics of the services that nodes call by name.
    pub fn services(self, services: ServiceRegistry) -> Self {
        Self { services, ..self }
    }

    /// Compiles nodes of this type with a function. Its node gets the canvas node's id and edges,
    /// and also its title, key and scope where the function sets none.
    pub fn hook(
        mut self,
        kind: &str,
        hook: impl Fn(&CanvasNode) -> Result<Node, String> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.insert(kind.to_owned(), Arc::new(hook));
        self
    }

    /// Where the flow will be saved, so that it names a palette's packages relative to that.
    pub fn flow_folder(self, folder: PathBuf) -> Self {
        Self { flow_folder: Some(folder), ..self }
    }

    /// The error holds every problem. Rules are not compiled, and other flows not looked at.
    ///
    /// A broken node that no start leads to is no error. It stays in the flow, and fails if a run gets to it.
    pub fn compile(&self, canvas: &Canvas) -> Result<Flow, Problems> {
        let (flow, refusals) = self.compile_what_is_sound(canvas);
        if refusals.is_empty() && Plan::problems_within(&flow).is_empty() {
            return Ok(flow);
        }
        // The drafts' problems are listed too.
        let (whole, mut problems) = self.assemble(canvas);
        problems.extend(Plan::problems_within(&whole));
        Err(Problems(problems))
    }

    /// A flow in which each node that did not compile is void, and the problems of those that a run can reach.
    pub fn compile_what_is_sound(&self, canvas: &Canvas) -> (Flow, Vec<Problem>) {
        let (flow, problems) = self.assemble(canvas);
        set_drafts_aside(canvas, flow, problems)
    }

    /// The id of each node that is of the palette, with a list of its ports as `{id, title, tags}`.
    pub fn palette_ports<'a>(&self, canvas: &'a Canvas) -> impl Iterator<Item = (&'a str, Value)> {
        let entries = canvas.nodes.iter().filter_map(|node| Some((node, self.palette.entry(&node.kind)?)));
        entries.map(|(node, entry)| (node.id.as_str(), json!(entry.ports_of(node))))
    }

    /// The names of the services that nodes can call by name.
    pub fn service_names(&self) -> impl Iterator<Item = (&str, &Topic)> {
        self.services.iter()
    }

    pub(crate) fn assemble(&self, canvas: &Canvas) -> (Flow, Vec<Problem>) {
        let mut parts: Vec<_> = canvas.nodes.iter().map(|node| self.part(node)).collect();
        let positions: HashMap<_, _> =
            canvas.nodes.iter().enumerate().map(|(position, node)| (node.id.as_str(), position)).collect();
        let mut problems = Vec::new();
        let mut joined = HashSet::new();
        for edge in &canvas.edges {
            let Some(source) = positions.get(edge.source.as_str()) else {
                let message = format!("the edge `{}` starts at `{}`, which is no node", edge.id, edge.source);
                problems.push(Problem::new("dangling-edge", &canvas.id, message));
                continue;
            };
            parts[*source].connect(edge);
            let join =
                positions.get(edge.target.as_str()).filter(|target| canvas.nodes[**target].kind == primitives::JOIN);
            if let Some(join) = join.filter(|join| joined.insert((*source, **join))) {
                parts[*join].node.depends.push(edge.source.clone());
            }
        }

        let mut flow = Flow::new(&canvas.id);
        flow.info.clone_from(&canvas.ours.info);
        flow.info.extend((!canvas.title.is_empty()).then(|| ("title".to_owned(), canvas.title.as_str().into())));
        flow.info.extend(canvas.info.get("context_schema").map(|schema| ("context_schema".to_owned(), schema.clone())));
        if let [start] = canvas.nodes.iter().filter(|node| node.kind == primitives::START).collect::<Vec<_>>()[..] {
            flow.info.insert("startNode".to_owned(), start.id.as_str().into());
        }
        for Part { node, complaints, .. } in parts {
            problems.extend(
                complaints
                    .into_iter()
                    .map(|(code, why)| Problem::new(code, &canvas.id, why).at(&node.uuid, &node.title)),
            );
            flow.nodes.push(node);
        }
        (flow, problems)
    }

    fn part(&self, given: &CanvasNode) -> Part {
        let mut complaints = Vec::new();
        let common = form::<Common>(&given.data).map_err(|why| complaints.push(("bad-field", why.message))).ok();
        complaints.extend(primitives::misspelt(given).map(|why| ("bad-field", why)));
        let body = self.body(given).map_err(|found| complaints.extend(found)).ok();
        let is_sound = common.is_some() && body.is_some();
        let common = common.unwrap_or_default();
        let (mut node, ports) = body.unwrap_or_else(|| (Node::void(""), Vec::new()));

        node.uuid.clone_from(&given.id);
        node.depends.extend(given.ours.depends.iter().cloned());
        let title = Some(given.title()).filter(|title| !title.is_empty());
        let title = title.or_else(|| Some(self.palette.entry(&given.kind)?.title().to_owned())).unwrap_or_default();
        for (own, common) in [(&mut node.title, title), (&mut node.key, common.key), (&mut node.scope, common.scope)] {
            if own.is_empty() {
                *own = common;
            }
        }
        node.meta = common.meta.into_iter().chain(node.meta).collect();
        let handlers = common.handlers.into_iter().map(|Handler { id, name, tags }| {
            (id, if tags.is_empty() && !name.is_empty() { vec![name] } else { tags })
        });
        let ports = ports.into_iter().map(|port| (port.id, port.tags)).chain(handlers);
        Part { node, ports: is_sound.then(|| ports.collect()), complaints }
    }

    fn body(&self, given: &CanvasNode) -> Result<(Node, Vec<Port>), Complaints> {
        let hooked = self.hooks.get(&given.kind).map(|hook| hook(given).map_err(Error::input));
        if let Some(compiled) = hooked.or_else(|| primitives::compile(given, &self.services)) {
            return compiled.map(|node| (node, Vec::new())).map_err(|why| vec![("bad-field", why.message)]);
        }
        let Some(entry) = self.palette.entry(&given.kind) else {
            let known = self.palette.entries().map(|entry| entry.kind()).chain(self.hooks.keys().map(String::as_str));
            let hint = nearest(&given.kind, primitives::TYPES.into_iter().chain(known));
            let hint = if hint.is_empty() { "; `pointsman palette` lists the types" } else { &hint };
            return Err(vec![("unknown-node-type", format!("the type `{}` is unknown{hint}", given.kind))]);
        };
        entry.compile(given, (&self.services, self.spelling), self.flow_folder.as_deref())
    }
}

impl Part {
    fn connect(&mut self, given: &CanvasEdge) {
        let mut edge = Edge::to(&given.target).in_flow(&given.ours.flow_id);
        (edge.active, edge.meta) = (given.ours.active, given.ours.meta.clone());
        edge.meta.extend(
            [("edgeId", &given.id), ("label", &given.label), ("edgeHandle", &given.source_handle)]
                .map(|(name, text)| (name.to_owned(), json!(text))),
        );
        match self.tags(given) {
            Ok(tags) => edge.tags = tags,
            Err(complaint) => self.complaints.push(complaint),
        }
        self.node.next.push(edge);
    }

    fn tags(&self, edge: &CanvasEdge) -> Result<Vec<String>, (&'static str, String)> {
        let own = canvas::tags(&edge.data["tags"])
            .map_err(|why| ("bad-field", format!("the tags of the edge `{}`: {why}", edge.id)))?;
        let in_data = || misspelt_member(edge.data.as_object()?, &["tags"]);
        if let Some(why) = misspelt_member(&edge.others, &["sourceHandle", "data"]).or_else(in_data) {
            return Err(("bad-field", format!("in the edge `{}`, {why}", edge.id)));
        }
        let handle = &edge.source_handle;
        let ports = self.ports.as_ref().filter(|ports| !ports.is_empty());
        match (ports.and_then(|ports| ports.get(handle)), ports) {
            _ if !own.is_empty() || handle.is_empty() => Ok(own),
            (Some(tags), _) => Ok(tags.clone()),
            _ if handle == EXCEPTION => Ok(vec![EXCEPTION.to_owned()]),
            (None, None) => Ok(own),
            (None, Some(ports)) => {
                let known: Vec<_> = ports.keys().take(20).map(String::as_str).collect();
                let message = format!(
                    "the edge `{}` leaves by the handle `{handle}`, but the node has only `{}`",
                    edge.id,
                    known.join("`, `")
                );
                Err(("unknown-handle", message))
            }
        }
    }
}
