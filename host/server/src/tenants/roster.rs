//! The tenants that are listed, and who may use which name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pointsman_base::{Error, ErrorKind, Setting, json};
use pointsman_rules::Limits;

use super::file::read_terms;
use super::names::{prefix_in, tenant_in};
use super::tenant::Tenant;
use super::terms::Terms;
use crate::account::Memory;
use pointsman_base::lock;

pub(crate) struct Tenants {
    pub(crate) operator: Arc<Tenant>,
    /// The tenants' file. Without one, every name is the operator's.
    file: Option<PathBuf>,
    listed: Mutex<HashMap<String, Arc<Tenant>>>,
}

fn forbidden(name: &str) -> Error {
    Error::of(ErrorKind::Forbidden, format!("`{}` is not this tenant's", json::excerpt(name)))
}

impl Tenants {
    pub(crate) fn read(file: Option<&Path>, limits: &Limits, memory: &Arc<Memory>) -> Result<Self, Error> {
        let operator = Tenant::new("", Terms { limits: Arc::new(limits.clone()), ..Terms::default() }, memory);
        let tenants = Self { operator, file: file.map(Path::to_owned), listed: Mutex::default() };
        tenants.read_again().map(|_| tenants)
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Changes nothing if the file is broken. Returns the prefix of each tenant whose names must be judged anew.
    pub(crate) fn read_again(&self) -> Result<Vec<String>, Error> {
        let Some(file) = &self.file else { return Ok(Vec::new()) };
        let all = read_terms(file, &self.operator.terms().limits)?;
        let mut listed = lock(&self.listed);
        let mut changed = Vec::new();
        for (_, gone) in listed.extract_if(|name, _| !all.contains_key(name)) {
            // Its runs under way may call nothing more.
            gone.set_terms(Terms { limits: Arc::clone(&gone.terms().limits), ..Terms::default() });
            changed.push(gone.prefix.clone());
        }
        for (name, terms) in all {
            let is_same = |before: Arc<Terms>| before.keys == terms.keys && before.shared == terms.shared;
            if !listed.get(&name).is_some_and(|known| is_same(known.set_terms(terms.clone()))) {
                let tenant = listed
                    .entry(name)
                    .or_insert_with_key(|name| Tenant::new(name, terms, self.operator.purse.memory()));
                changed.push(tenant.prefix.clone());
            }
        }
        Ok(changed)
    }

    pub(crate) fn all(&self) -> Vec<Arc<Tenant>> {
        lock(&self.listed).values().cloned().collect()
    }

    pub(crate) fn named(&self, tenant: &str) -> Result<Arc<Tenant>, Error> {
        lock(&self.listed).get(tenant).cloned().ok_or_else(|| {
            let tenant = json::excerpt(tenant);
            Error::of(ErrorKind::NotFound, format!("no tenant `{tenant}` is listed ({})", Setting::Tenants.flag()))
        })
    }

    /// The tenant that a name or a pid belongs to.
    pub(crate) fn owner_of(&self, name: &str) -> Result<Arc<Tenant>, Error> {
        match tenant_in(name).filter(|_| self.file.is_some()) {
            Some(tenant) => self.named(tenant),
            None => Ok(Arc::clone(&self.operator)),
        }
    }

    /// The owner of a name, or else the operator. This is for sharing room and cores before anything is checked.
    pub(crate) fn owner_or_operator(&self, name: &str) -> Arc<Tenant> {
        self.owner_of(name).unwrap_or_else(|_| Arc::clone(&self.operator))
    }

    /// The prefix of whoever a name or a pid belongs to, even if that tenant is no longer listed.
    pub(crate) fn prefix_of<'a>(&self, name: &'a str) -> &'a str {
        if self.file.is_some() { prefix_in(name) } else { "" }
    }

    /// Whether a name is this one's own.
    pub(crate) fn owns(&self, owner: &Tenant, name: &str) -> bool {
        self.file.is_none() || tenant_in(name) == owner.name()
    }

    /// Refuses a name that the caller may not read or change. The refusal is the same whether or not it exists.
    pub(crate) fn check_may_manage(&self, caller: &Tenant, name: &str) -> Result<(), Error> {
        name.starts_with(&caller.prefix).then_some(()).ok_or_else(|| forbidden(name))
    }

    /// Who pays for a call: the name's owner, or the tenant that it is shared with.
    pub(crate) fn payer(&self, caller: &Arc<Tenant>, name: &str) -> Result<Arc<Tenant>, Error> {
        match caller.name() {
            None => self.owner_of(name),
            Some(_) => self.check_in_reach(caller, name).map(|()| Arc::clone(caller)),
        }
    }

    /// Refuses a name that this one's flows may not use. Not even the operator's run a tenant's work with its rights.
    pub(crate) fn check_in_reach(&self, owner: &Tenant, name: &str) -> Result<(), Error> {
        match owner.name() {
            _ if self.owns(owner, name) || owner.is_lent(name) => Ok(()),
            Some(_) => Err(forbidden(name)),
            None => Err(Error::of(
                ErrorKind::Forbidden,
                format!("`{name}` is a tenant's, so the operator's flows can only call it as a service"),
            )),
        }
    }
}
