//! Accepts connections until a signal says to stop.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::inbox::{MAX_CONNECTIONS, MAX_SILENCE};
use super::routes::Routes;
use super::worker::{Ended, Worker};
use crate::relay::log;

/// A connection's buffer, and so the limit on a request's head.
const READ_BUFFER: usize = 32 << 10;

/// Under the 30 seconds after which Kubernetes kills a container.
const TIME_FOR_THE_LAST_BATCH: Duration = Duration::from_secs(25);
const TIME_FOR_THE_LAST_ANSWERS: Duration = Duration::from_secs(1);
const TIME_TO_READ_A_REFUSAL: Duration = Duration::from_secs(5);
const PAUSE_AFTER_A_FAILED_ACCEPT: Duration = Duration::from_millis(100);

pub struct Signals {
    stop: StopSignals,
    reload: Signal,
}

struct StopSignals(Signal, Signal);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        // Once caught, a limit on file size fails a write as a full disk does, and ends nothing.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        let stop = StopSignals(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        Ok(Self { stop, reload: signal(SignalKind::hangup())? })
    }
}

impl StopSignals {
    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}

pub async fn run(
    listener: TcpListener,
    routes: Routes,
    mut signals: Signals,
    worker: Worker,
    mut ended: Ended,
) -> Result<()> {
    const PANICKED: &str = "the filter's thread ended unexpectedly";
    let routes = Arc::new(routes);
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(converse(stream, routes.clone()))),
                Err(_) => sleep(PAUSE_AFTER_A_FAILED_ACCEPT).await,
            },
            Some(_) = connections.join_next() => {}
            _ = signals.reload.recv() => worker.reload(),
            () = signals.stop.next() => break,
            outcome = &mut ended => return outcome.context(PANICKED)?,
        }
    }

    worker.stop();
    drop(listener);
    log::say("stopping after the batch in hand; pending counts stay in the state folder");
    tokio::select! {
        outcome = timeout(TIME_FOR_THE_LAST_BATCH, ended) => match outcome {
            Ok(outcome) => outcome.context(PANICKED)??,
            Err(_) => log::say("the destination has not answered; the client will send the batch again"),
        },
        () = signals.stop.next() => return Ok(()),
    }
    let _ = timeout(TIME_FOR_THE_LAST_ANSWERS, connections.join_all()).await;
    Ok(())
}

/// Answers one request and closes, so that no idle client holds one of the connections.
async fn converse(mut stream: TcpStream, routes: Arc<Routes>) {
    let answer = service_fn(|request| async { Ok::<_, Infallible>(routes.answer(request).await) });
    let conversation = http1::Builder::new()
        .keep_alive(false)
        .timer(TokioTimer::new())
        .header_read_timeout(MAX_SILENCE)
        .max_buf_size(READ_BUFFER)
        .serve_connection(TokioIo::new(&mut stream), answer);
    if conversation.await.is_ok() {
        // Closing on unread bytes resets the connection, and a client that is still sending would never
        // see why it was refused.
        let _ = timeout(TIME_TO_READ_A_REFUSAL, discard_until_closed(&stream)).await;
    }
}

async fn discard_until_closed(stream: &TcpStream) -> io::Result<()> {
    let mut buffer = vec![0; READ_BUFFER];
    loop {
        stream.readable().await?;
        match stream.try_read(&mut buffer) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => tokio::task::yield_now().await,
        }
    }
}
