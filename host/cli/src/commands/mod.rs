pub(crate) mod build;
pub(crate) mod eval;
pub(crate) mod inspect;
pub(crate) mod keygen;
pub(crate) mod run;
pub(crate) mod test;
