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

impl FlowArgs {
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        [&self.main].into_iter().chain(&self.flow).cloned().collect()
    }
}
