//! The library's messages name the option that changes a limit. These are the options' names in each language.

use pointsman::Setting;

/// In Python, then in JavaScript.
fn names(setting: Setting) -> Option<[&'static str; 2]> {
    Some(match setting {
        Setting::Fuel => ["limits.fuel"; 2],
        Setting::Memory => ["limits.memory"; 2],
        Setting::Timeout => ["limits.timeout_ms", "limits.timeoutMs"],
        Setting::Stack => ["limits.stack"; 2],
        Setting::InputSize => ["limits.input"; 2],
        Setting::Depth | Setting::ContextDepth => ["limits.depth"; 2],
        Setting::SourceSize => ["limits.source"; 2],
        Setting::ProjectSize => ["limits.project"; 2],
        Setting::ComponentSize => ["limits.component"; 2],
        Setting::Tags => ["limits.tags"; 2],
        Setting::TagSize => ["limits.tag_size", "limits.tagSize"],
        Setting::ValueSize => ["limits.value"; 2],
        Setting::LogSize => ["limits.logs"; 2],
        Setting::TrustedKeys => ["trusted_keys", "trustedKeys"],
        Setting::AllowSource => ["allow_source", "allowSource"],
        Setting::Starts => ["start"; 2],
        Setting::NodeLimit => ["limits.nodes"; 2],
        Setting::RunTimeout => ["limits.run_timeout_ms", "limits.runTimeoutMs"],
        Setting::Passes => ["limits.passes"; 2],
        Setting::RunFuel => ["limits.run_fuel", "limits.runFuel"],
        Setting::ContextSize => ["limits.context"; 2],
        Setting::Matches => ["limits.matches"; 2],
        Setting::OtherFlows => ["flows"; 2],
        Setting::ServiceNames => ["service_names", "serviceNames"],
        _ => return None,
    })
}

/// Has messages name the options as Python spells them.
pub fn use_snake_case_names() {
    Setting::name_with(|setting| names(setting).map(|[snake, _]| snake));
}

/// Has messages name the options as JavaScript spells them.
pub fn use_camel_case_names() {
    Setting::name_with(|setting| names(setting).map(|[_, camel]| camel));
}
