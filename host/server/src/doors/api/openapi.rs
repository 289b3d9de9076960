//! What the OpenAPI document says beyond each route's own declaration: all that `door` and `refusal` do for every route.

use pointsman_base::Error;
use serde_json::{Map, Value, json};
use utoipa::OpenApi;

use super::refusal::{Failure, STATUSES};

const NAME: &str = r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$";

const ROLES: &str = "Each route lists the roles of which a token needs one. A token that is signed with the host's secret, and \
                     has no `roles`, has them all.";

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Pointsman",
        description = "Call rules and run flows, check and test drafts of both, push and release them, and find out who did what and why a run went where it did. A tenant's names start with its own and a dot.",
    ),
    components(schemas(Failure))
)]
struct Outline;

pub(super) fn outline() -> utoipa::openapi::OpenApi {
    Outline::openapi()
}

fn path_parameter(path: &str, name: &str) -> Value {
    let (description, schema) = match name {
        "name" if path.contains("/signals/") => {
            ("As in the wait's `op.signal`", json!({"type": "string", "pattern": "^[A-Za-z0-9_-]+$", "maxLength": 128}))
        }
        "name" if path.contains("/tenants/") => {
            ("The tenant's", json!({"type": "string", "pattern": "^[A-Za-z0-9_-]+$"}))
        }
        "id" if path.contains("/history/") => {
            ("A run's pid, or an id that history lists", json!({"type": "string", "pattern": NAME}))
        }
        "name" => {
            ("With its tenant's and a dot before it", json!({"type": "string", "pattern": NAME, "maxLength": 128}))
        }
        "id" => ("A flow's, with its tenant's name and a dot before it", json!({"type": "string", "pattern": NAME})),
        _ => ("As a submit gave it", json!({"type": "string", "pattern": NAME})),
    };
    json!({"name": name, "in": "path", "required": true, "description": description, "schema": schema})
}

/// `paths` and `schemas` describe the routes that are not declared one by one.
pub(super) fn complete(
    described: &utoipa::openapi::OpenApi,
    paths: Map<String, Value>,
    schemas: Map<String, Value>,
) -> Result<Value, Error> {
    let mut document = serde_json::to_value(described).map_err(Error::input)?;
    paths.into_iter().for_each(|(path, item)| document["paths"][path] = item);
    for (name, schema) in schemas {
        let known = &mut document["components"]["schemas"][&name];
        if !known.is_null() && *known != schema {
            return Err(Error::input(format!("two types of the API are named `{name}`")));
        }
        *known = schema;
    }

    let components = &mut document["components"];
    components["securitySchemes"]["token"] =
        json!({"type": "http", "scheme": "bearer", "bearerFormat": "JWT", "description": ROLES});
    let upload = &mut components["schemas"]["Upload"];
    upload["anyOf"] =
        ["files", "js", "rego", "source", "package", "flow"].map(|member| json!({"required": [member]})).into();
    // The crates below cannot name these two schemas, so they describe such a member only as an object.
    for schema in components["schemas"].as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
        for (member, name) in [("files", "Files"), ("was", "Files"), ("error", "Cause")] {
            if let Some(own) =
                schema.pointer_mut(&format!("/properties/{member}")).filter(|own| own["type"] == "object")
            {
                *own = json!({"$ref": format!("#/components/schemas/{name}"), "description": own["description"].as_str().unwrap_or_default()});
            }
        }
    }
    for (status, description) in STATUSES {
        let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}});
        components["responses"][format!("Refused{status}")] = json!({"description": description, "content": content});
    }
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in item.as_object_mut().into_iter().flat_map(|item| item.values_mut()) {
            for (status, _) in STATUSES {
                operation["responses"][status.to_string()] =
                    json!({"$ref": format!("#/components/responses/Refused{status}")});
            }
        }
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        item["parameters"] = names.map(|name| path_parameter(path, name)).collect();
    }
    Ok(document)
}
