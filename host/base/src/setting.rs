//! A message about a limit says which setting changes it. Each front end has its own names for them.

use std::fmt;
use std::sync::OnceLock;

type Namer = fn(Setting) -> Option<&'static str>;

static NAMER: OnceLock<Namer> = OnceLock::new();

macro_rules! settings {
    ($($setting:ident = $name:literal,)*) => {
        /// Something that a user can set, and that a message may point to.
        ///
        /// It shows as its name in the Rust API, unless the program has called [`Setting::name_with`].
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Setting {
            $(#[doc = concat!("`", $name, "`.")] $setting,)*
        }

        impl Setting {
            /// Every setting of this release.
            pub const ALL: &[Self] = &[$(Self::$setting),*];

            fn name_in_rust(self) -> &'static str {
                match self {
                    $(Self::$setting => $name,)*
                }
            }
        }
    };
}

settings! {
    Fuel = "Limits::fuel",
    Memory = "Limits::memory",
    Timeout = "Limits::timeout",
    Stack = "Limits::stack",
    InputSize = "Limits::input",
    Depth = "Limits::depth",
    SourceSize = "Limits::source",
    ProjectSize = "Limits::project",
    ComponentSize = "Limits::component",
    Tags = "Limits::tags",
    TagSize = "Limits::tag_size",
    ValueSize = "Limits::value",
    LogSize = "Limits::logs",
    TrustedKeys = "Options::trusted_keys",
    AllowSource = "Options::allow_source",
    ReadableFolders = "Options::readable_folders",
    Starts = "Settings::starts",
    NodeLimit = "Settings::node_limit",
    RunTimeout = "Settings::timeout",
    Passes = "Caps::passes",
    RunFuel = "Caps::fuel",
    ContextSize = "Caps::context_bytes",
    ContextDepth = "Caps::context_depth",
    Matches = "Caps::matches",
    LongestWait = "Caps::wait_ms",
    OtherFlows = "FlowFiles::read",
    ServiceNames = "Compiler::services",
    PluginTags = "Checker::plugin_tags",
    Replacements = "Replacement::named",
    Accounts = "Connections::with_accounts",
    AllowedSubjects = "AllowLists::subjects",
    AllowedAccounts = "AllowLists::accounts",
    AllowedActions = "AllowLists::plugin_actions",
    AllowedUrls = "AllowLists::urls",
    AllowedReplies = "AllowLists::replies",
    ConcurrentRuns = "Config::concurrent_runs",
    MemoryBudget = "Config::memory_budget",
    TakeoverAfter = "Config::takeover_after",
    KeepResults = "Config::keep_results",
    ShortenSharedSettings = "Config::shorten_shared_settings",
    Replicas = "Config::replicas",
    Tenants = "Config::tenants",
    BodySize = "Config::largest_body",
    JwtSecret = "Config::jwt_secret",
    Registry = "FlowFiles::add_rule",
}

impl Setting {
    /// Has all messages in this process use a program's own names, such as its flags. Only the first call counts.
    pub fn name_with(namer: fn(Self) -> Option<&'static str>) {
        _ = NAMER.set(namer);
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(NAMER.get().and_then(|namer| namer(*self)).unwrap_or(self.name_in_rust()))
    }
}
