//! A name or a pid shows whose it is.

/// The first token of a dotted name.
pub(crate) fn tenant_in(name: &str) -> Option<&str> {
    name.split_once('.').map(|(tenant, _)| tenant)
}

/// That token with its dot. It is empty for a name that has none.
pub(crate) fn prefix_in(name: &str) -> &str {
    name.find('.').map_or("", |dot| &name[..=dot])
}
