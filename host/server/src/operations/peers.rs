//! The services and plugins that a caller's flows may reach, for an editor's palette.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use pointsman_base::json::or_default;
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::subject::{self, PLUGIN_PREFIX};
use pointsman_wire::plugin_page;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::host::shared::Shared;
use crate::tenants::Tenant;

const MOST_ACTIONS: usize = 200;
const AT_ONCE: usize = 16;
const LARGEST_FORM: usize = 64 << 10;

/// What the operator has named. NATS has no list of who listens, so there may be more that can be reached.
#[derive(Serialize, ToSchema)]
pub(crate) struct Peers {
    services: Vec<Service>,
    /// The ids of the plugins that the lists of allowed subjects name.
    plugins: BTreeSet<String>,
}

/// One service.
#[derive(Serialize, ToSchema)]
struct Service {
    /// What a node has as its `serviceTopic`.
    name: String,
    /// The parameters of its topic, which the node's `operationData` fills.
    parameters: Vec<String>,
}

/// What a running plugin publishes.
#[derive(Serialize, ToSchema)]
pub(crate) struct Published {
    /// The first 200 of the actions that your flows may call.
    actions: Vec<PublishedAction>,
}

/// One action of a plugin.
#[derive(Default, Serialize, Deserialize, ToSchema)]
struct PublishedAction {
    /// What a node has as its `request`.
    method: String,
    #[serde(default, deserialize_with = "or_default")]
    #[schema(required)]
    title: String,
    #[serde(default, deserialize_with = "or_default")]
    #[schema(required)]
    description: String,
    /// Its ports.
    #[serde(default, deserialize_with = "or_default")]
    #[schema(required)]
    outbound: Vec<PublishedPort>,
    /// The form of a node's `body`, unless the plugin gave none, or one of over 64 KiB.
    #[serde(default, deserialize_with = "ignored")]
    form: Option<PublishedForm>,
}

/// One way out of a plugin's node.
#[derive(Serialize, Deserialize, ToSchema)]
struct PublishedPort {
    #[serde(default, deserialize_with = "or_default")]
    #[schema(required)]
    title: String,
    #[serde(default, deserialize_with = "or_default")]
    #[schema(required)]
    tags: Vec<String>,
}

/// The two schemas of JSON Forms, each as JSON within a string.
#[derive(Serialize, Deserialize, ToSchema)]
struct PublishedForm {
    #[serde(default, deserialize_with = "or_default")]
    #[schema(required)]
    jsonschema: String,
    #[serde(default, deserialize_with = "or_default")]
    #[schema(required)]
    jsonui: String,
}

/// A form is asked for apart, and whatever an action's entry has under that name is of no known shape.
fn ignored<'de, D: serde::Deserializer<'de>>(parser: D) -> Result<Option<PublishedForm>, D::Error> {
    serde::de::IgnoredAny::deserialize(parser).map(|_| None)
}

/// The lists of patterns that a subject must be on, each of them.
fn lists(host: &Shared, caller: &Tenant) -> Vec<Vec<String>> {
    let own = caller.name().map(|_| caller.terms().subjects.clone());
    own.into_iter().chain(host.reach.allowed().subjects.clone()).collect()
}

fn may_call(lists: &[Vec<String>], subject: &str) -> bool {
    lists.iter().all(|patterns| patterns.iter().any(|pattern| subject::matches(pattern, subject)))
}

/// Whether the lists leave any action of a plugin.
fn may_use(lists: &[Vec<String>], plugin: &str) -> bool {
    let prefix = format!("{PLUGIN_PREFIX}{plugin}");
    let leads_there = |pattern: &String| {
        let start = Vec::from_iter(pattern.split('.').take(prefix.split('.').count())).join(".");
        subject::matches(&start, &prefix) && (start.ends_with('>') || start != *pattern)
    };
    lists.iter().all(|patterns| patterns.iter().any(leads_there))
}

pub(crate) fn list_peers(host: &Shared, caller: &Tenant) -> Peers {
    let lists = lists(host, caller);
    let named = host.catalog.sources.compiler.service_names().filter(|(_, topic)| may_call(&lists, &topic.pattern()));
    let mut services = Vec::from_iter(named.map(|(name, topic)| Service {
        name: name.to_owned(),
        parameters: topic.parameters().map(str::to_owned).collect(),
    }));
    let patterns =
        BTreeSet::from_iter(lists.iter().flatten().map(String::as_str).chain(host.config.endpoints.patterns()));
    let subjects = patterns.iter().filter(|own| subject::check_unreserved(own).is_ok() && may_call(&lists, own));
    services.extend(subjects.map(|own| Service { name: (*own).to_owned(), parameters: Vec::new() }));
    let plugins = patterns.iter().filter_map(|own| own.strip_prefix(PLUGIN_PREFIX)?.split('.').next());
    let plugins = plugins.filter(|id| subject::check_token(id).is_ok() && may_use(&lists, id));
    Peers { services, plugins: plugins.map(str::to_owned).collect() }
}

pub(crate) async fn ask_plugin(host: &Shared, caller: &Tenant, plugin: &str) -> Result<Published, Error> {
    subject::check_token(plugin)?;
    let (lists, name) = (lists(host, caller), json::excerpt(plugin));
    if !may_use(&lists, plugin) {
        return Err(Error::of(ErrorKind::Forbidden, format!("your flows may not call the plugin `{name}`")));
    }
    let client = match &host.config.plugins_on {
        Some(server) => server.connect().await?,
        None => host.bus()?.client.clone(),
    };
    let inbox = || host.bus.as_ref().map_or_else(|| client.new_inbox(), |bus| bus.connections.new_inbox());
    let mut actions: Vec<PublishedAction> =
        plugin_page((&client, inbox()), plugin, "@actions").await.map_err(|why| match why.kind {
            ErrorKind::Unavailable => Error::of(ErrorKind::NotFound, format!("no plugin `{name}` answers")),
            _ => why,
        })?;
    actions.retain(|action| may_call(&lists, &format!("{PLUGIN_PREFIX}{plugin}.{}", action.method)));
    actions.truncate(MOST_ACTIONS);
    let with_form = async |action: PublishedAction| {
        let form = plugin_page((&client, inbox()), plugin, &format!("{}.@form", action.method)).await.ok();
        let form = form.filter(|form: &PublishedForm| form.jsonschema.len() + form.jsonui.len() <= LARGEST_FORM);
        PublishedAction { form, ..action }
    };
    Ok(Published { actions: stream::iter(actions).map(with_form).buffered(AT_ONCE).boxed().collect().await })
}
