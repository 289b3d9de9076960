//! The roles that each route needs. They are read from the OpenAPI document, so it cannot say other than the host does.

use std::collections::HashMap;

use axum::http::Method;
use pointsman_base::{Error, json};
use serde_json::Value;

use crate::access::Role;

/// For each path and method, the roles of which a token needs one.
pub(super) struct Roles(HashMap<String, Vec<(Method, Vec<Role>)>>);

impl Roles {
    /// It fails for a route that states none, so that no host starts with such a route.
    pub(super) fn stated_in(document: &Value) -> Result<Self, Error> {
        let mut all: HashMap<String, Vec<_>> = HashMap::new();
        for (path, item) in document["paths"].as_object().into_iter().flatten() {
            for (method, operation) in item.as_object().into_iter().flatten().filter(|(name, _)| *name != "parameters")
            {
                let unstated = || Error::input(format!("the route `{method} {path}` states no role"));
                let ways = operation["security"].as_array().filter(|ways| !ways.is_empty()).ok_or_else(unstated)?;
                let role =
                    |way: &Value| json::from_value(&way["token"]).map(|[role]: [Role; 1]| role).map_err(|_| unstated());
                let method = method.to_uppercase().parse().map_err(Error::input)?;
                all.entry(path.clone()).or_default().push((method, ways.iter().map(role).collect::<Result<_, _>>()?));
            }
        }
        Ok(Self(all))
    }

    /// It gives `None` for a route that the document lacks.
    pub(super) fn of(&self, path: &str, method: &Method) -> Option<&[Role]> {
        let method = if method == Method::HEAD { &Method::GET } else { method };
        self.0.get(path)?.iter().find(|(own, _)| own == method).map(|(_, roles)| &roles[..])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_route_with_no_role_is_refused() {
        let with = |security: Value| Roles::stated_in(&json!({"paths": {"/a": {"get": {"security": security}}}}));
        assert_eq!(with(json!([{"token": ["view"]}])).unwrap().of("/a", &Method::HEAD), Some(&[Role::View][..]));
        for security in [json!(null), json!([]), json!([{}]), json!([{"token": []}]), json!([{"token": ["boss"]}])] {
            assert!(with(security).is_err_and(|why| why.message.contains("`get /a` states no role")));
        }
    }
}
