use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct FlowArgs {
    /// A flow, or a canvas
    #[arg(value_name = "FLOW")]
    main: PathBuf,
    /// A flow that it calls. May be repeated
    #[arg(long, value_name = "OTHER")]
    flow: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct TenantArgs {
    /// Whose rule `{tenant}.policy` stands for in a flow. It is a file of that name beside the flow, or in the registry
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub(crate) tenant: Option<String>,
}

impl FlowArgs {
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        [&self.main].into_iter().chain(&self.flow).cloned().collect()
    }
}
