//! Accepts connections up to a limit, and drops those that stall.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, Sleep, sleep, timeout};

use crate::{ApiError, App};

/// Connections past the limit that are being told so. Any more are closed at once.
const REFUSALS: usize = 32;
/// How long one of them has to make its request.
const REFUSAL_TIME: Duration = Duration::from_secs(2);
/// The least time between two log lines about refusals.
const LOG_PAUSE: Duration = Duration::from_secs(60);
/// Output that the kernel holds unsent for one peer. Left alone, it would take megabytes.
#[cfg(target_os = "linux")]
const UNSENT_BYTES: u32 = 128 * 1024;

pub async fn serve(app: Arc<App>, router: Router, mut listener: TcpListener, limit: usize) {
    let full = format!("the server has its limit of {limit} connections; see --max-connections");
    let refusal = ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "too_many", &full);
    // A full server is alive, and that is when its figures are wanted most.
    let refuse = move |request: Request, next: Next| {
        let refusal = refusal.clone();
        async move {
            let passes = matches!(request.uri().path(), "/healthz" | "/metrics");
            if passes { Ok(next.run(request).await) } else { Err(refusal) }
        }
    };
    let when_full = router.clone().layer(from_fn(refuse));
    let (refusals, mut next_log) = (Arc::new(Semaphore::new(REFUSALS)), Instant::now());
    let _accepting = app.requests.enter();
    while let Some((stream, _)) =
        app.requests.stopping.run_until_cancelled(Listener::accept(&mut listener)).await
    {
        if app.metrics.connections.load(Relaxed) < limit as u64 {
            tokio::spawn(converse(Peer::new(stream, &app), router.clone()));
            continue;
        }
        app.metrics.excess_connections.fetch_add(1, Relaxed);
        if next_log <= Instant::now() {
            next_log = Instant::now() + LOG_PAUSE;
            tracing::warn!("{full}");
        }
        if let Ok(turn) = refusals.clone().try_acquire_owned() {
            let service = TowerToHyperService::new(when_full.clone());
            let answer = http1::Builder::new()
                .keep_alive(false)
                .serve_connection(TokioIo::new(stream), service);
            tokio::spawn(async move { (timeout(REFUSAL_TIME, answer).await.is_ok(), drop(turn)) });
        }
    }
}

/// Answers requests until the connection ends, or a WebSocket takes it over.
async fn converse(peer: Peer, router: Router) {
    let app = peer.app.clone();
    let _open = app.requests.enter();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(app.settings.stall_timeout);
    let connection = http.serve_connection(TokioIo::new(peer), TowerToHyperService::new(router));
    let mut connection = pin!(connection.with_upgrades());
    if app.requests.stopping.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// A connection that counts against the limit, and whose writes fail once it has stalled.
struct Peer {
    stream: TcpStream,
    app: Arc<App>,
    /// Runs while the peer takes nothing.
    stall: Option<Pin<Box<Sleep>>>,
}

impl Peer {
    fn new(stream: TcpStream, app: &Arc<App>) -> Self {
        // These fail only if the peer has gone, which the first read finds out.
        let _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(UNSENT_BYTES);
        app.metrics.connections.fetch_add(1, Relaxed);
        Self { stream, app: app.clone(), stall: None }
    }

    fn unless_stalled(
        &mut self,
        context: &mut Context,
        written: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        let patience = self.app.settings.stall_timeout;
        ready!(self.stall.get_or_insert_with(|| Box::pin(sleep(patience))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.app.metrics.connections.fetch_sub(1, Relaxed);
    }
}

impl AsyncRead for Peer {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Peer {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.unless_stalled(context, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.unless_stalled(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
