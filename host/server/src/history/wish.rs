//! Whether history is to keep a call or a run.

use pointsman_base::Error;

use super::subjects::{NO_REFERENCE, key_of};
use crate::tenants::Tenant;

const LONGEST_REFERENCE: usize = 256;

/// Says that it is to be kept.
#[derive(Clone)]
pub(crate) struct Wish {
    pub(super) reference: Option<String>,
}

impl Wish {
    /// What has a reference is kept, and so is the tenant's share of the rest. `header` is the request's `Pointsman-Ref`.
    pub(crate) fn of(header: Option<&[u8]>, tenant: &Tenant) -> Result<Option<Self>, Error> {
        if let Some(header) = header.filter(|header| !header.trim_ascii().is_empty()) {
            let text = str::from_utf8(header).map_err(|_| Error::input("`Pointsman-Ref` must be UTF-8 text"))?;
            return Ok(Some(Self { reference: Some(Self::reference(text)?.to_owned()) }));
        }
        let share = tenant.terms().kept_calls;
        Ok((share > 0.0 && 100.0 * fastrand::f64() < share).then_some(Self { reference: None }))
    }

    /// The reference that it was asked for with, unless it was drawn.
    pub(crate) fn given(&self) -> Option<&str> {
        self.reference.as_deref()
    }

    /// A reference as it is kept and looked for. HTTP drops the spaces around a header, so those never count.
    pub(crate) fn reference(given: &str) -> Result<&str, Error> {
        let is_sound = |text: &&str| (1..=LONGEST_REFERENCE).contains(&text.len()) && !text.contains(char::is_control);
        let why = || Error::input(format!("a reference has 1 to {LONGEST_REFERENCE} bytes, and no control character"));
        Some(given.trim()).filter(is_sound).ok_or_else(why)
    }

    /// The key in its entry's subject. A run with no reference has one of its own, so that it is quick to erase.
    pub(crate) fn key(&self, pid: Option<&str>) -> String {
        match (&self.reference, pid) {
            (Some(reference), _) => key_of(reference),
            // No reference has a line break.
            (None, Some(pid)) => key_of(&format!("\n{pid}")),
            (None, None) => NO_REFERENCE.to_owned(),
        }
    }
}
