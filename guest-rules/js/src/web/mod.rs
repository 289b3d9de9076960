//! The web's globals that need no outside. Validators catch the lack of one, and then call every value invalid.

use javy::quickjs::{Ctx, Error, Function, Result, qjs};
use url::{Url, form_urlencoded, quirks};

/// A URL's parts, in the order of `PARTS` in `url.js`.
fn parts(url: &Url) -> Vec<String> {
    let getters = [
        quirks::href,
        quirks::protocol,
        quirks::username,
        quirks::password,
        quirks::host,
        quirks::hostname,
        quirks::port,
        quirks::pathname,
        quirks::search,
        quirks::hash,
    ];
    getters.iter().map(|get| get(url).to_owned()).chain([quirks::origin(url)]).collect()
}

fn parse(text: String, base: Option<String>) -> Option<Vec<String>> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Some(parts(&Url::options().base_url(base.as_ref()).parse(&text).ok()?))
}

/// A value that does not fit its part leaves the URL as it is, as the standard says.
fn change(href: String, part: String, value: String) -> Option<Vec<String>> {
    let url = &mut Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(url, &value),
        "username" => _ = quirks::set_username(url, &value),
        "password" => _ = quirks::set_password(url, &value),
        "host" => _ = quirks::set_host(url, &value),
        "hostname" => _ = quirks::set_hostname(url, &value),
        "port" => _ = quirks::set_port(url, &value),
        "pathname" => quirks::set_pathname(url, &value),
        "search" => quirks::set_search(url, &value),
        "hash" => quirks::set_hash(url, &value),
        _ => quirks::set_href(url, &value).ok()?,
    }
    Some(parts(url))
}

pub fn install(ctx: &Ctx<'_>) -> Result<()> {
    // SAFETY: the context is live. This adds `atob`, `btoa` and `DOMException`.
    if unsafe { qjs::JS_AddIntrinsicAToB(ctx.as_raw().as_ptr()) } != 0 {
        return Err(Error::Exception);
    }
    let decode = |query: String| -> Vec<Vec<String>> {
        form_urlencoded::parse(query.as_bytes()).map(|(name, value)| vec![name.into(), value.into()]).collect()
    };
    let encode = |text: String| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    ctx.eval::<Function, _>(include_str!("url.js"))?.call::<_, ()>((
        Function::new(ctx.clone(), parse)?,
        Function::new(ctx.clone(), change)?,
        Function::new(ctx.clone(), decode)?,
        Function::new(ctx.clone(), encode)?,
    ))?;
    ctx.eval::<Function, _>(include_str!("clone.js"))?.call(())
}
