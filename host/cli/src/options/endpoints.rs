use anyhow::{Context, Result};
use pointsman::http::Endpoints;

use super::values::size;

/// Their values are parsed here and not by clap, whose errors would repeat a secret. A variable holds one on each line.
#[derive(clap::Args)]
#[command(next_help_heading = "Services over HTTP")]
pub(crate) struct EndpointArgs {
    /// Call this subject, or all that match a pattern, at this URL. May be repeated, as may the next two
    #[arg(long, value_name = "SUBJECT=URL", env = "POINTSMAN_ENDPOINT", hide_env_values = true)]
    endpoint: Vec<String>,
    /// Send an endpoint this header, whose value is never shown
    #[arg(long, value_name = "SUBJECT=NAME: VALUE", env = "POINTSMAN_ENDPOINT_HEADER", hide_env_values = true)]
    endpoint_header: Vec<String>,
    /// Sign requests with this secret, from `pointsman secret --webhook`. After `SUBJECT=`, it is one endpoint's own
    #[arg(long, value_name = "SECRET", env = "POINTSMAN_WEBHOOK_SECRET", hide_env_values = true)]
    webhook_secret: Vec<String>,
    /// The largest reply of an endpoint [default: 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_reply: Option<usize>,
}

fn lines(values: &[String]) -> impl Iterator<Item = &str> {
    values.iter().flat_map(|value| value.lines()).map(str::trim).filter(|line| !line.is_empty())
}

impl EndpointArgs {
    pub(crate) fn are_given(&self) -> bool {
        !self.endpoint.is_empty()
    }

    pub(crate) fn endpoints(&self) -> Result<Endpoints> {
        let mut endpoints = Endpoints::default();
        endpoints.spelling = pointsman::Spelling::Flags;
        endpoints.largest_reply = self.max_reply.unwrap_or(endpoints.largest_reply);
        for given in lines(&self.endpoint) {
            let (subject, url) = given.split_once('=').context("--endpoint takes `SUBJECT=URL`")?;
            endpoints.map(subject.trim(), url).context("--endpoint")?;
        }
        for given in lines(&self.endpoint_header) {
            let parts = given.split_once('=').and_then(|(subject, header)| Some((subject, header.split_once(':')?)));
            let (subject, (name, value)) = parts.context("--endpoint-header takes `SUBJECT=NAME: VALUE`")?;
            endpoints.add_header(subject.trim(), name, value).context("--endpoint-header")?;
        }
        // A variable that was meant to hold a secret must not leave requests unsigned.
        anyhow::ensure!(self.webhook_secret.iter().all(|given| !given.trim().is_empty()), "--webhook-secret is empty");
        for given in lines(&self.webhook_secret) {
            // Base64 has this sign only at its end.
            let added = match given.trim_end_matches('=').split_once('=') {
                Some((subject, secret)) => {
                    secret.parse().and_then(|secret| endpoints.add_secret(subject.trim(), secret))
                }
                None => given.parse().map(|secret| endpoints.secrets.push(secret)),
            };
            added.context("--webhook-secret")?;
        }
        Ok(endpoints)
    }
}
