//! From a request to its handler, and from the handler's messages to a response.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::{Request, Response, StatusCode};
use tokio::sync::Semaphore;

use crate::access::{self, Token};
use crate::reply::{Content, Message};
use crate::{Failure, Query, Reply};

/// Further requests wait their turn.
pub const MAX_HANDLERS: usize = 16;
const PAGE: &str = "/";

/// The page's own policy says what it may load. Only a header can keep it out of frames.
const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    (
        "content-security-policy",
        "connect-src 'self'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    ),
];

type Handler = dyn Fn(&Query, &Reply) -> Result<(), Failure> + Send + Sync;

/// All that a server serves.
pub struct Routes {
    handlers: Vec<(&'static str, Arc<Handler>)>,
    running: Arc<Semaphore>,
}

impl Routes {
    /// `page` makes the HTML, each time that a tab loads it.
    pub fn new(page: impl Fn() -> Result<Vec<u8>, Failure> + Send + Sync + 'static) -> Self {
        let routes = Self {
            handlers: Vec::new(),
            running: Arc::new(Semaphore::new(MAX_HANDLERS)),
        };
        routes.with(PAGE, move |_, reply| Ok(reply.send(page()?)?))
    }

    /// `path` starts with a slash. The handler must limit the work that a query can ask for.
    pub fn with(
        mut self,
        path: &'static str,
        handler: impl Fn(&Query, &Reply) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Self {
        self.handlers.push((path, Arc::new(handler)));
        self
    }

    pub(crate) async fn answer(
        &self,
        request: Request<Incoming>,
        token: &Token,
    ) -> Response<Content> {
        let query = Query::new(request.uri().query().unwrap_or_default());
        if let Err((status, why)) = access::check(&request, &query, token) {
            return refusal(status, why.to_owned());
        }
        let mut handlers = self.handlers.iter();
        let Some((path, handler)) = handlers.find(|(path, _)| *path == request.uri().path()) else {
            return refusal(StatusCode::NOT_FOUND, "There is no such page.".to_owned());
        };

        let permit = self.running.clone().acquire_owned().await;
        let (handler, (reply, mut messages)) = (handler.clone(), Reply::new());
        tokio::task::spawn_blocking(move || {
            match panic::catch_unwind(AssertUnwindSafe(|| handler(&query, &reply))) {
                Ok(Ok(())) => {}
                Ok(Err(failure)) => reply.fail(failure.to_string()),
                Err(_) => reply.fail("scopestats has a bug; its terminal says where".to_owned()),
            }
            drop(permit);
        });
        match messages.recv().await {
            Some(Message::Failure(why)) => refusal(StatusCode::BAD_REQUEST, why),
            Some(Message::Data(html)) if *path == PAGE => {
                response("text/html; charset=utf-8", Content::whole(html))
            }
            first => response(
                "application/octet-stream",
                Content::messages(first, messages),
            ),
        }
    }
}

fn response(media_type: &str, content: Content) -> Response<Content> {
    let mut response = Response::builder().header("content-type", media_type);
    for (name, value) in HEADERS {
        response = response.header(name, value);
    }
    response.body(content).expect("the headers are valid")
}

fn refusal(status: StatusCode, why: String) -> Response<Content> {
    let mut response = response("text/plain; charset=utf-8", Content::whole(why));
    *response.status_mut() = status;
    response
}
