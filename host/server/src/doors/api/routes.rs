use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::routing::{any, get};
use pointsman_base::{Error, ErrorKind};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::door::Door;
use super::refusal::{Refusal, json_text};
use super::roles::Roles;
use super::{batch, calls, drafts, effect, events, folder, history, me, openapi, peers, people, registry, trail};
use crate::access::Tokens;
use crate::host::shared::Shared;

pub(in crate::doors) fn routes<S>(host: &Arc<Shared>, tokens: Arc<Tokens>) -> Result<Router<S>, Error> {
    let (router, described) = OpenApiRouter::with_openapi(openapi::outline())
        .routes(routes!(calls::call_rule))
        .routes(routes!(batch::call_rule_in_batch))
        .routes(routes!(calls::run_flow))
        .routes(routes!(calls::submit_run))
        .routes(routes!(calls::get_run, history::erase_run))
        .routes(routes!(calls::stop_run))
        .routes(routes!(calls::signal_run))
        .routes(routes!(calls::list_runs))
        .routes(routes!(events::follow_run))
        .routes(routes!(people::list_activity))
        .routes(routes!(people::list_approvals))
        .routes(routes!(peers::list_peers))
        .routes(routes!(peers::ask_plugin))
        .routes(routes!(calls::usage))
        .routes(routes!(registry::list_all))
        .routes(routes!(registry::list_one, registry::push, registry::remove))
        .routes(routes!(registry::download))
        .routes(routes!(registry::download_files))
        .routes(routes!(registry::release))
        .routes(routes!(registry::rollback))
        .routes(routes!(effect::effect))
        .routes(routes!(trail::revoke))
        .routes(routes!(trail::audit))
        .routes(routes!(history::list, history::erase_reference))
        .routes(routes!(history::explain))
        .routes(routes!(history::files))
        .routes(routes!(history::erase_tenant))
        .routes(routes!(me::me))
        .routes(routes!(folder::list_folder))
        .routes(routes!(folder::read_from_folder, folder::save_to_folder))
        .split_for_parts();
    let drafts::Routes { router: of_drafts, paths, schemas } = drafts::Routes::of_all_operations();
    let document = openapi::complete(&described, paths, schemas)?;
    let (roles, document) = (Roles::stated_in(&document)?, Bytes::from(format!("{document:#}")));
    let no_route = async || Refusal(Error::of(ErrorKind::NotFound, "there is no such route; see `/v1/openapi.json`"));
    let no_method = async || {
        (StatusCode::METHOD_NOT_ALLOWED, Refusal(Error::input("the route has other methods; see `/v1/openapi.json`")))
    };
    let router = router
        .merge(of_drafts)
        .route("/v1/openapi.json", get(async move || json_text(StatusCode::OK, document)))
        .method_not_allowed_fallback(no_method)
        .route("/v1/{*rest}", any(no_route));
    Ok(router.with_state(Arc::new(Door::new(host, tokens, roles))))
}
