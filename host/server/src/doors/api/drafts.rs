//! The routes of an author's operations. Each that the library lists gets one, and its part of the OpenAPI document.

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::post;
use pointsman_author::{EditSheets, ListPalette, Operation, SurveyCanvas, Visitor, for_each_operation};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::body::Largest;
use super::door::{Asked, Door};
use super::refusal::Reply;
use crate::access::Role;
use crate::operations;

/// The routes, with the `paths` and the `schemas` that describe them.
#[derive(Default)]
pub(super) struct Routes {
    pub(super) router: Router<Arc<Door>>,
    pub(super) paths: Map<String, Value>,
    pub(super) schemas: Map<String, Value>,
}

impl Routes {
    pub(super) fn of_all_operations() -> Self {
        let mut routes = Self::default();
        for_each_operation(&mut routes);
        let content = json!({"oneOf": [
            {"type": "string", "description": "The file's text"},
            {"type": "object", "required": ["base64"], "properties": {"base64": {"type": "string"}}, "additionalProperties": false},
            {"type": "object", "required": ["link"], "properties": {"link": {"type": "string"}}, "additionalProperties": false},
        ]});
        let description = "Files by their relative paths, such as `lib/rates.ts`. A `link` names another of them.";
        routes.schemas.insert(
            "Files".to_owned(),
            json!({"type": "object", "description": description, "additionalProperties": content}),
        );
        routes
    }

    /// Adds a type's schema with those that it refers to, and gives a JSON body of that type.
    fn body_of<T: ToSchema>(&mut self) -> Value {
        let mut schemas = vec![(T::name().into_owned(), T::schema())];
        T::schemas(&mut schemas);
        self.schemas.extend(schemas.into_iter().map(|(name, schema)| (name, json!(schema))));
        json!({"application/json": {"schema": {"$ref": format!("#/components/schemas/{}", T::name())}}})
    }
}

impl Visitor for Routes {
    fn visit<O: Operation<Output: ToSchema> + ToSchema>(&mut self) {
        let (path, name) = (format!("/v1/author/{}", O::NAME), O::NAME);
        self.router = std::mem::take(&mut self.router).route(&path, post(move |asked| work_on_draft(asked, name)));
        let (request, result) = (self.body_of::<O>(), self.body_of::<O::Output>());
        let schema = &mut self.schemas[&*O::name()];
        schema["properties"]["files"] = json!({"oneOf": [{"$ref": "#/components/schemas/Files"}, {"type": "null"}]});
        schema["properties"]["palettes"] = json!({"type": ["array", "null"], "items": {"type": "string"}, "description": "Folders among the files, in place of the host's palette"});
        schema["properties"]["services"] = json!({"type": ["string", "null"], "description": "A file among them that names services, in place of the host's"});
        let summary = schema["description"].as_str().and_then(|text| text.lines().next());
        let responses =
            json!({"200": {"description": "What it found. A mistake in the draft is no refusal.", "content": result}});
        // Whoever releases must see what a version does, and a workbook is readable only as its sheets, as a flow is as its canvas.
        let roles = [Role::Edit, Role::Release]
            .into_iter()
            .chain([EditSheets::NAME, SurveyCanvas::NAME, ListPalette::NAME].contains(&name).then_some(Role::View));
        let ways = Vec::from_iter(roles.map(|role| json!({"token": [role]})));
        let operation = json!({"tags": ["author"], "security": ways, "operationId": name, "summary": summary, "requestBody": {"content": request}, "responses": responses});
        self.paths.insert(path, json!({"post": operation}));
    }
}

async fn work_on_draft(asked: Asked, operation: &'static str) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, caller, bearer) = asked.askers();
        caller.check_fuel()?;
        let body = asked.body(Largest::upload(&host)).await?;
        // The work ends when the client hangs up, and what it has used by then is still charged.
        let abandoned = CancellationToken::new();
        let _is_waiting = abandoned.clone().drop_guard();
        let work =
            async move { operations::work_on_draft(&host, (&caller, &bearer.names), operation, body, abandoned).await };
        let result = asked.see_through(work).await?;
        asked.unless_too_large(Reply(StatusCode::OK, result.into()))
    };
    asked.answer(route).await
}
