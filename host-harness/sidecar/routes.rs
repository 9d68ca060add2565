//! Answers one request.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::{Method, Request, Response, StatusCode};

use super::batch::Declared;
use super::inbox::Inbox;
use super::refusal::Refusal;
use super::token::Token;
use super::worker::Worker;
use crate::relay::log;

const PLAIN_TEXT: &str = "text/plain; charset=utf-8";
const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Any client can earn a refusal, so each kind is logged at most this often.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub struct Routes {
    worker: Worker,
    token: Option<Token>,
    inbox: Inbox,
    lately_logged: Mutex<Vec<(Refusal, Instant)>>,
}

impl Routes {
    pub fn new(worker: Worker, token: Option<Token>, max_body: usize) -> Self {
        Self { worker, token, inbox: Inbox::new(max_body), lately_logged: Mutex::default() }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (status, content_type, text) = match self.route(request).await {
            Ok((content_type, text)) => (StatusCode::OK, content_type, text),
            Err(refusal) => {
                self.log(refusal);
                (refusal.status(), PLAIN_TEXT, format!("{refusal}\n"))
            }
        };
        let mut response = Response::new(Full::from(text));
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }

    async fn route(&self, request: Request<Incoming>) -> Result<(&'static str, String), Refusal> {
        let (head, body) = request.into_parts();
        let is_let_in = self.token.as_ref().is_none_or(|token| token.is_shown_in(&head.headers));
        match (head.method, head.uri.path()) {
            (Method::GET | Method::HEAD, "/healthz") => Ok((PLAIN_TEXT, "ok\n".into())),
            _ if !is_let_in => Err(Refusal::NoToken),
            (Method::GET | Method::HEAD, "/metrics") => Ok((PROMETHEUS_TEXT, self.worker.metrics())),
            // Any path, because a 404 for a mistyped one would make Vector drop the batch.
            (Method::POST | Method::PUT | Method::PATCH, _) => {
                let declared = Declared::by(&head.headers)?;
                let body = self.inbox.receive(body).await?;
                if body.length() > 0 {
                    self.worker.submit(body, declared).await?;
                }
                Ok((PLAIN_TEXT, String::new()))
            }
            _ => Err(Refusal::NoRoute),
        }
    }

    fn log(&self, refusal: Refusal) {
        // The relay has given the cause of the first, and the others are no trouble.
        if matches!(refusal, Refusal::NotForwarded | Refusal::Stopping | Refusal::NoRoute) {
            return;
        }
        let mut logged = self.lately_logged.lock().expect("nothing panics while it holds this lock");
        logged.retain(|(_, time)| time.elapsed() < LOG_INTERVAL);
        if logged.iter().all(|(kind, _)| *kind != refusal) {
            logged.push((refusal, Instant::now()));
            log::say(format_args!("answered {}: {refusal}", refusal.status().as_u16()));
        }
    }
}
