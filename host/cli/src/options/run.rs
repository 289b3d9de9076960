use std::time::Duration;

use pointsman::Settings;
use pointsman::front_end::milliseconds;

use super::values::{count, size};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits on each run")]
pub(crate) struct RunLimitArgs {
    /// Node visits, so that a runaway loop ends [default: 500]
    #[arg(long, value_name = "N", value_parser = count)]
    node_limit: Option<u64>,
    /// The whole run, but for the time that a durable one only waits [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = pointsman::front_end::parse_duration)]
    run_timeout: Option<Duration>,
    /// How long a request may take, if its node does not say [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = pointsman::front_end::parse_duration)]
    request_timeout: Option<Duration>,
    /// How long one wait may last [default: 366d]
    #[arg(long, value_name = "DURATION", value_parser = pointsman::front_end::parse_duration, hide_short_help = true)]
    max_wait: Option<Duration>,
    /// The most evaluations, requests and jobs together [default: 100,000]
    #[arg(long, value_name = "N", value_parser = count, hide_short_help = true)]
    max_passes: Option<u64>,
    /// The most fuel for all of its rules together [default: 10 billion]
    #[arg(long, value_name = "N", value_parser = count, hide_short_help = true)]
    max_run_fuel: Option<u64>,
    /// The largest context [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_context: Option<usize>,
    /// The most matches of one JSONPath [default: 1 million]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_matches: Option<usize>,
}

impl RunLimitArgs {
    pub(crate) fn settings(&self, limits: &pointsman::Limits) -> Settings {
        let mut settings = pointsman::fresh_settings();
        settings.node_limit = self.node_limit.unwrap_or(settings.node_limit);
        settings.timeout = self.run_timeout.unwrap_or(settings.timeout);
        settings.request_timeout = self.request_timeout.unwrap_or(settings.request_timeout);
        let caps = &mut settings.caps;
        caps.passes = self.max_passes.unwrap_or(caps.passes);
        caps.fuel = self.max_run_fuel.unwrap_or(caps.fuel);
        caps.context_bytes = self.max_context.unwrap_or(caps.context_bytes);
        caps.matches = self.max_matches.unwrap_or(caps.matches);
        caps.wait_ms = self.max_wait.map_or(caps.wait_ms, milliseconds);
        (caps.context_depth, caps.spelling) = (limits.depth, limits.spelling);
        settings
    }
}
