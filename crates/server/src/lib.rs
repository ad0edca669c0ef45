//! Serves one page and its data to the user's own browser. It knows nothing of what they show.
//!
//! One thread speaks HTTP. Each handler runs on an ordinary thread, where it may block, and sends
//! messages that `viewer/common/live/connection.js` takes apart.
//!
//! A browser opens only six connections to a server, for all of its tabs together. So a handler
//! should end within a second or two and never wait for news. The page then asks again.

mod access;
mod query;
mod reply;
mod routes;
mod write_timeout;

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::Semaphore;

use self::access::Token;
pub use self::query::Query;
pub use self::reply::{Gone, Reply};
pub use self::routes::Routes;
use self::write_timeout::WriteTimeout;

/// Its text goes to the page.
pub type Failure = Box<dyn std::error::Error>;

/// Further ones wait to be accepted.
const MAX_CONNECTIONS: usize = 128;
/// For the address and the headers. A request has no body.
const MAX_REQUEST_BYTES: usize = 64 << 10;
/// How long a connection may take to send a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a client may take none of its answer, which holds up its handler.
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

pub struct Server {
    listener: TcpListener,
    token: Token,
    write_timeout: Duration,
}

impl Server {
    /// Listens on loopback. Port 0 is any free one.
    pub fn bind(port: u16) -> io::Result<Self> {
        Ok(Self {
            listener: TcpListener::bind((Ipv4Addr::LOCALHOST, port))?,
            token: Token::random()?,
            write_timeout: WRITE_TIMEOUT,
        })
    }

    pub fn url(&self) -> io::Result<String> {
        let address = self.listener.local_addr()?;
        Ok(format!("http://{address}/?{}", self.token.as_query()))
    }

    /// Returns only if it can't start.
    pub fn run(self, routes: Routes) -> io::Result<Infallible> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build()?.block_on(self.accept(routes))
    }

    async fn accept(self, routes: Routes) -> io::Result<Infallible> {
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        let (routes, token) = (Arc::new(routes), Arc::new(self.token));
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let permit = connections.clone().acquire_owned().await;
            let Ok((stream, _)) = listener.accept().await else {
                // The process is out of descriptors, or the client has already left.
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            };
            _ = stream.set_nodelay(true);
            let stream = WriteTimeout::new(stream, self.write_timeout);
            let (routes, token) = (routes.clone(), token.clone());
            let service = service_fn(move |request| {
                let (routes, token) = (routes.clone(), token.clone());
                async move { Ok::<_, Infallible>(routes.answer(request, &token).await) }
            });
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(REQUEST_TIMEOUT)
                .max_buf_size(MAX_REQUEST_BYTES)
                .serve_connection(TokioIo::new(stream), service);
            tokio::spawn(async move {
                // A connection that fails concerns only its own client.
                _ = connection.await;
                drop(permit);
            });
        }
    }
}
