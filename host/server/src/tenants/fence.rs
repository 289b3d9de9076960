//! What a tenant's runs may call. The terms are read at each call, so taking a subject away stops a run under way too.

use pointsman_base::{Error, ErrorKind};
use pointsman_flow::run::PeerCall;
use pointsman_flow::subject::RULE_PREFIX;
use pointsman_wire::Fence;

use super::tenant::Tenant;
use super::terms::is_on;

fn check(is_allowed: bool, what: &str, key: &str) -> Result<(), Error> {
    let refusal = || Error::of(ErrorKind::Forbidden, format!("`{what}` is not on the tenant's list (`{key}`)"));
    is_allowed.then_some(()).ok_or_else(refusal)
}

impl Fence for Tenant {
    fn check_call(&self, PeerCall { subject, account, .. }: &PeerCall) -> Result<(), Error> {
        let terms = self.terms();
        check(is_on(&terms.subjects, subject), subject, "allow-subject")?;
        // However wide the operator has made that list.
        let rule = subject.strip_prefix(RULE_PREFIX);
        check(rule.is_none_or(|rule| rule.starts_with(&self.prefix) || self.is_lent(rule)), subject, "shared")?;
        check(account.is_hosts_own() || terms.accounts.contains(&account.account), &account.account, "allow-account")
    }

    fn check_action(&self, call: &PeerCall) -> Result<(), Error> {
        check(is_on(&self.terms().actions, &call.subject), &call.subject, "allow-action")
    }
}
