//! The commands that are about runs, whichever way they go.

use anyhow::Result;
use pointsman::nats::Signal;
use pointsman::server::{RunPage, RunQuery, list_stored_runs};

use serde::de::IgnoredAny;
use serde_json::json;

use super::http::{Route, escaped};
use super::remote::{RegistryArgs, connect};

impl RegistryArgs {
    pub(crate) fn signal(&self, pid: &str, signal: &Signal) -> Result<()> {
        if let Some(http) = self.way.http(None)? {
            let action = format!("/signals/{}", escaped(&signal.name));
            let route = Route { key: signal.id.as_deref(), name: Some(pid), action: &action, ..Route::below("runs") };
            return Ok(http.post_text::<IgnoredAny>(&route, &signal.body).map(drop)?);
        }
        let (client, runtime) = connect(&self.server)?;
        Ok(runtime.block_on(pointsman::nats::send_signal(&client, pid, signal))?)
    }

    pub(crate) fn runs(&self, query: &RunQuery) -> Result<RunPage> {
        let Some(http) = self.way.http(None)? else {
            let (client, runtime) = connect(&self.server)?;
            return Ok(runtime.block_on(list_stored_runs(&client, self.way.js_domain.as_deref(), query))?);
        };
        let pairs = [
            ("flow", query.flow.clone()),
            ("status", json!(query.status).as_str().map(str::to_owned)),
            ("after", query.after.clone()),
            ("limit", query.limit.map(|limit| limit.to_string())),
        ];
        Ok(http.get(&Route { query: &pairs, ..Route::below("runs") })?)
    }
}
