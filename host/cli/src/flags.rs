//! The flag for each of the library's settings, so that its messages name what a user of the command can change.

use pointsman::Setting;

pub(crate) fn for_setting(setting: Setting) -> Option<&'static str> {
    Some(match setting {
        Setting::Fuel => "--fuel",
        Setting::Memory => "--memory",
        Setting::Timeout => "--timeout",
        Setting::Stack => "--stack",
        Setting::InputSize => "--max-input",
        Setting::Depth => "--max-depth",
        Setting::SourceSize => "--max-source",
        Setting::ProjectSize => "--max-project",
        Setting::ComponentSize => "--max-component",
        Setting::Tags => "--max-tags",
        Setting::TagSize => "--max-tag-size",
        Setting::ValueSize => "--max-value",
        Setting::LogSize => "--max-logs",
        Setting::TrustedKeys => "--trust",
        Setting::AllowSource => "--allow-source",
        Setting::ReadableFolders => "--allow-read",
        Setting::MemoryBudget => "--memory-budget",
        Setting::Starts => "--start",
        Setting::NodeLimit => "--node-limit",
        Setting::RunTimeout => "--run-timeout",
        Setting::Passes => "--max-passes",
        Setting::RunFuel => "--max-run-fuel",
        Setting::ContextSize => "--max-context",
        Setting::ContextDepth => "--max-depth",
        Setting::Matches => "--max-matches",
        Setting::LongestWait => "--max-wait",
        Setting::OtherFlows => "--flow",
        Setting::ServiceNames => "--services",
        Setting::PluginTags => "--nats",
        Setting::Replacements => "--with",
        Setting::Accounts => "--account",
        Setting::AllowedSubjects => "--allow-subject",
        Setting::AllowedAccounts => "--allow-account",
        Setting::AllowedActions => "--allow-action",
        Setting::AllowedUrls => "--allow-url",
        Setting::AllowedReplies => "--allow-reply",
        Setting::ConcurrentRuns => "--max-runs",
        Setting::TakeoverAfter => "--takeover-after",
        Setting::KeepResults => "--keep-results",
        Setting::ShortenSharedSettings => "--shorten-shared-settings",
        Setting::Replicas => "--replicas",
        Setting::Tenants => "--tenants",
        Setting::BodySize => "--max-body",
        Setting::JwtSecret => "--jwt-secret",
        Setting::Registry => "--url",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_setting_has_a_flag_that_some_command_takes() {
        let cli = crate::Cli::command();
        let flags: Vec<_> = cli.get_subcommands().flat_map(|command| command.get_arguments()).collect();
        for setting in Setting::ALL {
            let name = for_setting(*setting).and_then(|flag| flag.strip_prefix("--"));
            assert!(name.is_some() && flags.iter().any(|flag| flag.get_long() == name), "{setting:?}");
        }
    }
}
