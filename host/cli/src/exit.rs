/// How a command ended, as its exit status says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Passed = 0,
    Failed = 1,
    Unusable = 2,
}

impl Exit {
    pub(crate) fn passed_if(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}
