//! Accepting connections, and letting through only the requests that bear the token.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};

use super::seats::{Class, Guest};
use super::{Site, routes};

/// For a request's head, and for what waits to be sent.
const MAX_BUFFER_BYTES: usize = 32 << 10;
const MAX_IDLE: Duration = Duration::from_secs(30);
/// As when the process is out of files.
const AFTER_FAILURE: Duration = Duration::from_millis(200);
const WRONG_LINK: &str =
    "This is not the link of the running trip. Each trip shows a new one on its terminal.\n";

/// The page may load only its own files, and its link goes to no other site and into no cache.
const GUARDS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub(super) async fn accept(listener: TcpListener, site: Arc<Site>) {
    let router = routes::all(site.clone());
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                tokio::spawn(converse(stream, site.seats.admit(peer.ip()), site.clone(), router.clone()));
                // Whoever has lost a seat closes before the next comes in.
                tokio::task::yield_now().await;
            }
            Err(_) => tokio::time::sleep(AFTER_FAILURE).await,
        }
    }
}

async fn converse(stream: TcpStream, guest: Arc<Guest>, site: Arc<Site>, router: Router) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| answer(request, &guest, &site, &router));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(MAX_IDLE)
        .max_buf_size(MAX_BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    tokio::select! {
        biased;
        () = guest.unseated.notified() => {}
        _ = connection => {}
    }
    site.seats.leave(&guest);
}

async fn answer(
    mut request: Request<Incoming>,
    guest: &Arc<Guest>,
    site: &Site,
    router: &Router,
) -> Result<Response, Infallible> {
    let mut response = if site.token.opens(request.uri().path()) {
        site.seats.seat(guest, Class::Caller);
        request.extensions_mut().insert(guest.clone());
        TowerToHyperService::new(router.clone()).call(request).await?
    } else {
        (StatusCode::NOT_FOUND, [(header::CONNECTION, "close")], WRONG_LINK).into_response()
    };
    response.headers_mut().extend(GUARDS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}
