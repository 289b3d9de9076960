//! A message about a limit names the setting that changes it, in the words of whoever will read the message.

/// Whose names for the settings a message uses. Limits carry one, so that two programs in a process can differ.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// The fields and functions of the Rust API, such as `Limits::tag_size`.
    #[default]
    Rust,
    /// The flags of the command, such as `--max-tag-size`. A serving host always uses these.
    Flags,
    /// The options of the Python package, such as `limits.tag_size`.
    Python,
    /// The options of the Node package, such as `limits.tagSize`.
    JavaScript,
}

/// Each row has a setting's name in Rust and its flag, and then its names in Python and Node if it has any there.
macro_rules! settings {
    ($($setting:ident: $rust:literal $flag:literal $($python:literal $node:literal)?,)*) => {
        /// Something that a user can set, and that a message may point to.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Setting {
            $(#[doc = concat!("`", $rust, "`.")] $setting,)*
        }

        impl Setting {
            /// Every setting of this release.
            pub const ALL: &[Self] = &[$(Self::$setting),*];

            /// Its name in this spelling, or in Rust's if that has none.
            pub fn name(self, spelling: Spelling) -> &'static str {
                match (self, spelling) {
                    $(
                        (Self::$setting, Spelling::Flags) => concat!("--", $flag),
                        $((Self::$setting, Spelling::Python) => $python, (Self::$setting, Spelling::JavaScript) => $node,)?
                        (Self::$setting, _) => $rust,
                    )*
                }
            }
        }
    };
}

settings! {
    Fuel: "Limits::fuel" "fuel" "limits.fuel" "limits.fuel",
    Memory: "Limits::memory" "memory" "limits.memory" "limits.memory",
    Timeout: "Limits::timeout" "timeout" "limits.timeout_ms" "limits.timeoutMs",
    Stack: "Limits::stack" "stack" "limits.stack" "limits.stack",
    InputSize: "Limits::input" "max-input" "limits.input" "limits.input",
    Depth: "Limits::depth" "max-depth" "limits.depth" "limits.depth",
    SourceSize: "Limits::source" "max-source" "limits.source" "limits.source",
    ProjectSize: "Limits::project" "max-project" "limits.project" "limits.project",
    ComponentSize: "Limits::component" "max-component" "limits.component" "limits.component",
    Tags: "Limits::tags" "max-tags" "limits.tags" "limits.tags",
    TagSize: "Limits::tag_size" "max-tag-size" "limits.tag_size" "limits.tagSize",
    ValueSize: "Limits::value" "max-value" "limits.value" "limits.value",
    LogSize: "Limits::logs" "max-logs" "limits.logs" "limits.logs",
    TrustedKeys: "Options::trusted_keys" "trust" "trusted_keys" "trustedKeys",
    AllowSource: "Options::allow_source" "allow-source" "allow_source" "allowSource",
    ReadableFolders: "Options::readable_folders" "allow-read",
    RegoResult: "ReadOptions::result" "result" "result" "result",
    StrictBuiltins: "ReadOptions::strict" "strict" "strict" "strict",
    OlderRego: "ReadOptions::v0_compatible" "v0-compatible" "v0_compatible" "v0Compatible",
    HitPolicy: "ReadOptions::hit" "hit" "hit" "hit",
    ScopeSchema: "ReadOptions::scope_schema" "scope-schema" "scope_schema" "scopeSchema",
    Starts: "Settings::starts" "start" "start" "start",
    NodeLimit: "Settings::node_limit" "node-limit" "limits.nodes" "limits.nodes",
    RunTimeout: "Settings::timeout" "run-timeout" "limits.run_timeout_ms" "limits.runTimeoutMs",
    Passes: "Caps::passes" "max-passes" "limits.passes" "limits.passes",
    RunFuel: "Caps::fuel" "max-run-fuel" "limits.run_fuel" "limits.runFuel",
    ContextSize: "Caps::context_bytes" "max-context" "limits.context" "limits.context",
    ContextDepth: "Caps::context_depth" "max-depth" "limits.depth" "limits.depth",
    Matches: "Caps::matches" "max-matches" "limits.matches" "limits.matches",
    LongestWait: "Caps::wait_ms" "max-wait",
    OtherFlows: "FlowFiles::read" "flow" "flows" "flows",
    ServiceNames: "Compiler::services" "services" "service_names" "serviceNames",
    PluginTags: "Workbench::plugins" "nats",
    Registry: "Workbench::registry" "url",
    Replacements: "Replay::changes" "with" "changes" "changes",
    FullDetail: "Explain::full" "full" "full" "full",
    Selection: "Selection::pid" "pid" "pid" "pid",
    Accounts: "Connections::with_accounts" "account",
    AllowedSubjects: "AllowLists::subjects" "allow-subject",
    AllowedAccounts: "AllowLists::accounts" "allow-account",
    AllowedActions: "AllowLists::plugin_actions" "allow-action",
    AllowedUrls: "AllowLists::urls" "allow-url",
    AllowedReplies: "AllowLists::replies" "allow-reply",
    Endpoints: "Endpoints::map" "endpoint",
    ReplySize: "Endpoints::largest_reply" "max-reply",
    OnFinish: "Config::on_finish" "on-finish",
    Certificate: "Config::https" "https-cert",
    Origins: "Config::cors_origins" "cors-origin",
    FrameOrigins: "Config::frame_origins" "frame-origin",
    StudioClient: "Provider::studio_client" "studio-client",
    Tenant: "Workbench::for_tenant" "tenant",
    ConcurrentRuns: "Config::concurrent_runs" "max-runs",
    MemoryBudget: "Config::memory_budget" "memory-budget",
    TakeoverAfter: "Config::takeover_after" "takeover-after",
    KeepResults: "Config::keep_results" "keep-results",
    ShortenSharedSettings: "Config::shorten_shared_settings" "shorten-shared-settings",
    Replicas: "Config::replicas" "replicas",
    Tenants: "Config::tenants" "tenants",
    BodySize: "Config::largest_body" "max-body",
    JwtSecret: "Config::jwt_secret" "jwt-secret",
    Jwks: "Provider::jwks" "jwks",
    KeepHistory: "Config::keep_history" "keep-history",
}

impl Setting {
    /// The flag of the command that sets it.
    pub fn flag(self) -> &'static str {
        self.name(Spelling::Flags)
    }
}
