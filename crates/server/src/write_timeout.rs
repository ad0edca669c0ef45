//! Closes a connection whose client has stopped reading. hyper has no such limit of its own.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

/// Linux wakes a writer only once a third of the buffer is free, and would let that grow to 4 MiB.
/// A slow client would then look like one that has stopped.
const SEND_BUFFER_BYTES: usize = 256 << 10;

/// A write fails once the stream has taken nothing for the limit.
pub struct WriteTimeout {
    stream: TcpStream,
    limit: Duration,
    /// It runs while a write waits.
    timer: Option<Pin<Box<Sleep>>>,
}

impl WriteTimeout {
    pub fn new(stream: TcpStream, limit: Duration) -> Self {
        _ = SockRef::from(&stream).set_send_buffer_size(SEND_BUFFER_BYTES);
        Self {
            stream,
            limit,
            timer: None,
        }
    }
}

impl AsyncRead for WriteTimeout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for WriteTimeout {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self {
            stream,
            limit,
            timer,
        } = &mut *self;
        let written = Pin::new(stream).poll_write(context, bytes);
        if written.is_ready() {
            *timer = None;
            return written;
        }
        let timer = timer.get_or_insert_with(|| Box::pin(sleep(*limit)));
        ready!(timer.as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::sync::mpsc;
    use std::{net, thread};

    use super::*;
    use crate::routes::MAX_HANDLERS;
    use crate::{Routes, Server};

    const MINUTE: Duration = Duration::from_secs(60);

    #[test]
    fn clients_that_stop_reading_do_not_keep_the_handlers() {
        let (started, starts) = mpsc::channel();
        let routes = Routes::new(|| Ok(b"the page".to_vec())).with("/endless", move |_, reply| {
            started.send(())?;
            loop {
                reply.send(vec![0; 1 << 20])?;
            }
        });
        let mut server = Server::bind(0).unwrap();
        server.write_timeout = Duration::from_millis(200);
        let (address, token) = (
            server.listener.local_addr().unwrap(),
            server.token.as_query(),
        );
        thread::spawn(|| server.run(routes));
        let ask = |path: &str| {
            let mut stream = net::TcpStream::connect(address).unwrap();
            stream.set_read_timeout(Some(MINUTE)).unwrap();
            let headers = "Host: localhost\r\nConnection: close\r\n";
            let request = format!("GET {path}?{token} HTTP/1.1\r\n{headers}\r\n");
            stream.write_all(request.as_bytes()).unwrap();
            stream
        };

        let stalled = [(); MAX_HANDLERS].map(|()| ask("/endless"));
        for _ in &stalled {
            starts.recv_timeout(MINUTE).unwrap();
        }
        let mut answer = String::new();
        ask("/").read_to_string(&mut answer).unwrap();
        assert!(answer.ends_with("the page"), "{answer}");
    }
}
