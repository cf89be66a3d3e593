//! One open connection: driving its socket, and stopping what it runs.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Client, Notification, Socket};

use super::cancel::CancelRoute;

/// How long a server gets to act on a cancel request, or on a goodbye.
pub(super) const GRACE: Duration = Duration::from_secs(1);
/// The server ignores a cancel request that arrives between two statements.
const CANCEL_INTERVAL: Duration = Duration::from_millis(200);

/// Dropping it says goodbye, which keeps "connection reset" out of the server's log.
pub(super) struct Connection {
    pub client: Arc<Client>,
    /// Ends when the connection does.
    pub notifications: mpsc::UnboundedReceiver<Notification>,
    /// How long it took to open.
    pub connect_time: Duration,
    route: CancelRoute,
    _in_use: oneshot::Sender<()>,
}

impl Connection {
    /// `open` is held until the socket has closed.
    pub fn start<S: AsyncRead + AsyncWrite + Unpin + Send + 'static>(
        (client, mut socket): (Client, tokio_postgres::Connection<Socket, S>),
        connect_time: Duration,
        route: CancelRoute,
        open: watch::Receiver<()>,
    ) -> Self {
        let (notify, notifications) = mpsc::unbounded_channel();
        let (in_use, dropped) = oneshot::channel();
        tokio::spawn(async move {
            let drive = async {
                while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await
                {
                    if let AsyncMessage::Notification(notification) = message {
                        let _ = notify.send(notification);
                    }
                }
            };
            // The driver would wait for ever for the answers that a silent server owes.
            let give_up = async {
                let _ = dropped.await;
                sleep(GRACE).await;
            };
            select(pin!(drive), pin!(give_up)).await;
            drop(open);
        });
        Self { client: Arc::new(client), notifications, connect_time, route, _in_use: in_use }
    }

    /// Asks the server to stop `work`, and gives what that ends with, if it ends in a moment.
    ///
    /// Closing the socket is not enough: a server does not look at it while it waits for a lock or
    /// a standby. After `None` a request may still be on its way, and could stop a later statement.
    pub async fn cancel<F: Future>(&self, mut work: Pin<&mut F>) -> Option<F::Output> {
        let ask = async {
            loop {
                let (route, token) = (self.route.clone(), self.client.cancel_token());
                // A task of its own outlives the wait below, and so never hangs up early.
                let _ = tokio::spawn(async move { route.send_cancel(&token).await }).await;
                if let Ok(outcome) = timeout(CANCEL_INTERVAL, &mut work).await {
                    return outcome;
                }
            }
        };
        timeout(GRACE, ask).await.ok()
    }
}
