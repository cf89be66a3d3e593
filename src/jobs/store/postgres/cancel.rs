//! Sending a cancel request, on a socket of its own.
//!
//! The driver hangs up as soon as it has written one, and PgBouncer then discards the request, or
//! in version 1.18 may crash. Like libpq, this waits for the other end to hang up.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::TryFutureExt;
use futures_util::future::MapOk;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_postgres::CancelToken;
use tokio_postgres::tls::{ChannelBinding, NoTls, TlsConnect, TlsStream};

use super::tls::Tls;

/// Longer than PgBouncer keeps a request that it cannot pass on.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// The way to the server that a connection took.
#[derive(Clone)]
pub(super) enum CancelRoute {
    Tcp {
        address: SocketAddr,
        host: String,
        tls: Tls,
    },
    /// The path of the socket.
    Unix(#[cfg_attr(not(unix), expect(dead_code))] String),
}

impl CancelRoute {
    /// A server never says whether it acted on the request.
    pub async fn send_cancel(&self, token: &CancelToken) -> io::Result<()> {
        timeout(LONGEST_WAIT, self.send(token)).await?
    }

    async fn send(&self, token: &CancelToken) -> io::Result<()> {
        let sent = match self {
            Self::Tcp { address, host, tls } => {
                let socket = Lingering(TcpStream::connect(address).await?);
                match tls.handshake_with(host) {
                    Some(handshake) => token.cancel_query_raw(socket, Lingering(handshake)).await,
                    None => token.cancel_query_raw(socket, NoTls).await,
                }
            }
            #[cfg(unix)]
            Self::Unix(path) => {
                let socket = Lingering(tokio::net::UnixStream::connect(path).await?);
                token.cancel_query_raw(socket, NoTls).await
            }
            #[cfg(not(unix))]
            Self::Unix(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        sent.map_err(io::Error::other)
    }
}

/// A stream whose shutdown waits for the other end, or a TLS handshake that gives such a stream.
struct Lingering<T>(T);

impl<S: AsyncRead + Unpin> AsyncRead for Lingering<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Lingering<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_read(context, &mut ReadBuf::new(&mut [0]))
    }
}

impl<S: TlsStream + Unpin> TlsStream for Lingering<S> {
    fn channel_binding(&self) -> ChannelBinding {
        self.0.channel_binding()
    }
}

impl<S, T: TlsConnect<S>> TlsConnect<S> for Lingering<T> {
    type Stream = Lingering<T::Stream>;
    type Error = T::Error;
    type Future = MapOk<T::Future, fn(T::Stream) -> Self::Stream>;

    fn connect(self, socket: S) -> Self::Future {
        self.0.connect(socket).map_ok(Lingering)
    }
}
