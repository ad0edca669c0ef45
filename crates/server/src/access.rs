//! Who may ask: whoever has the token, through an address of this machine, from this page.

use std::io;

use hyper::body::{Body, Incoming};
use hyper::header::{HOST, ORIGIN};
use hyper::http::uri::Authority;
use hyper::{Method, Request, StatusCode};
use subtle::ConstantTimeEq;

use crate::Query;

const TOKEN_KEY: &str = "token";
/// Any other name may be a stranger's, which was made to resolve to this machine.
const OWN_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

pub struct Token(String);

impl Token {
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    pub fn as_query(&self) -> String {
        format!("{TOKEN_KEY}={}", self.0)
    }

    fn is_in(&self, query: &Query) -> bool {
        let given = query.get(TOKEN_KEY).unwrap_or_default();
        given.as_bytes().ct_eq(self.0.as_bytes()).into()
    }
}

/// The port is not compared, because an ssh tunnel's own end may have any.
fn own_host(request: &Request<Incoming>) -> Option<Authority> {
    let mut hosts = request.headers().get_all(HOST).iter();
    let host = Authority::try_from(hosts.next()?.as_bytes()).ok()?;
    let is_own = (OWN_NAMES.iter()).any(|name| host.host().eq_ignore_ascii_case(name));
    (is_own && !host.as_str().contains('@') && hosts.next().is_none()).then_some(host)
}

pub fn check(
    request: &Request<Incoming>,
    query: &Query,
    token: &Token,
) -> Result<(), (StatusCode, &'static str)> {
    let forbidden = |why| Err((StatusCode::FORBIDDEN, why));
    let Some(host) = own_host(request) else {
        return forbidden("The address must name 127.0.0.1 or localhost.");
    };
    let own_origin = format!("http://{host}");
    if (request.headers().get_all(ORIGIN).iter()).any(|origin| *origin != own_origin) {
        return forbidden("Another site's page may not ask.");
    }
    if !token.is_in(query) {
        return forbidden("Open the whole address that scopestats serve printed, with its token.");
    }
    if !request.body().is_end_stream() {
        return Err((StatusCode::PAYLOAD_TOO_LARGE, "A request has no body."));
    }
    match *request.method() {
        Method::GET => Ok(()),
        _ => Err((StatusCode::METHOD_NOT_ALLOWED, "Only GET is served.")),
    }
}
