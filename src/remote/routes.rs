//! What lies under the link. `docs/phone.md` describes it.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use waveadapter::{SampleFormat, WavSpec, WavWriter};

use super::seats::{Class, Guest};
use super::{Site, order, page, state};
use crate::control::{Phase, Refusal};
use crate::units::{Mic, SampleRate, Seconds};

/// Room for the longest note with every letter escaped.
const MAX_BODY_BYTES: usize = 16 << 10;
const EVENT_EVERY: Duration = Duration::from_millis(250);
/// A stream's connection ends with it, which frees its seat.
const CLOSE: (header::HeaderName, &str) = (header::CONNECTION, "close");

type Shared = State<Arc<Site>>;

/// The token has been checked before a request gets here.
pub(super) fn all(site: Arc<Site>) -> Router {
    Router::new()
        .route("/{token}", get(async |State(site): Shared| Redirect::temporary(&format!("/{}/", site.token))))
        .route("/{token}/", get(async || file(page::INDEX)))
        .route("/{token}/{name}", get(async |Path((_, name)): Path<(String, String)>| file(&name)))
        .route("/{token}/state", get(current_state))
        .route("/{token}/events", get(events))
        .route("/{token}/listen", get(listen))
        .route("/{token}/command", post(command))
        .route("/{token}/done", post(done))
        .with_state(site)
}

impl Site {
    fn served(&self) -> Seconds {
        self.opened.elapsed().into()
    }

    /// The state, and whether it has the verdict.
    fn state(&self) -> (String, bool) {
        let epilogue = self.epilogue.get();
        (state::to_json(self.operator.view(), self.served(), epilogue), epilogue.is_some())
    }
}

fn failure(status: StatusCode, why: impl Display) -> Response {
    (status, Json(json!({ "done": false, "message": format!("{why:#}") }))).into_response()
}

fn file(name: &str) -> Response {
    match page::file(name) {
        Some((media_type, text)) => ([(header::CONTENT_TYPE, media_type)], text).into_response(),
        None => failure(StatusCode::NOT_FOUND, "the link has only `state`, `events`, `command` and `listen`"),
    }
}

async fn current_state(State(site): Shared) -> Response {
    let (state, has_verdict) = site.state();
    site.audience.polled(has_verdict);
    ([(header::CONTENT_TYPE, "application/json")], state).into_response()
}

#[derive(Deserialize)]
struct Reader {
    /// A browser's number for itself.
    page: Option<u64>,
}

async fn events(
    State(site): Shared,
    Extension(guest): Extension<Arc<Guest>>,
    Query(reader): Query<Reader>,
) -> Response {
    site.seats.seat(&guest, Class::Watcher);
    reader.page.into_iter().for_each(|page| site.audience.page_opened(page));
    let mut views = site.operator.views.clone();
    views.mark_unchanged();
    let states = stream::unfold(Some((site, views, Duration::ZERO)), async |next| {
        let (site, mut views, pause) = next?;
        tokio::time::sleep(pause).await;
        // Only news is sent, so that a recorder which hangs looks no more alive than it is.
        if views.borrow().phase != Phase::Ended {
            let _ = views.changed().await;
        }
        let (state, is_last) = site.state();
        Some((
            Ok::<_, Infallible>(Event::default().data(state)),
            (!is_last).then_some((site, views, EVENT_EVERY)),
        ))
    });
    ([CLOSE], Sse::new(states)).into_response()
}

async fn done(State(site): Shared, Query(reader): Query<Reader>) -> StatusCode {
    reader.page.into_iter().for_each(|page| site.audience.page_done(page));
    StatusCode::NO_CONTENT
}

async fn command(State(site): Shared, body: Body) -> Response {
    let Ok(body) = to_bytes(body, MAX_BODY_BYTES).await else {
        return failure(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("a command has at most {MAX_BODY_BYTES} bytes"),
        );
    };
    let order = match order::parse(&body, site.served()) {
        Ok(order) => order,
        Err(error) => {
            let expected = r#"expected a command such as {"do": "note", "text": "tram"}"#;
            return failure(StatusCode::BAD_REQUEST, error.context(expected));
        }
    };
    let Err(refusal) = site.operator.send(order).answer().await else {
        return Json(json!({ "done": true })).into_response();
    };
    let status = match refusal {
        Refusal::EmptyNote | Refusal::LongNote | Refusal::WrongLength => StatusCode::BAD_REQUEST,
        Refusal::Late | Refusal::NotPrompted | Refusal::NotBegun | Refusal::Over => StatusCode::CONFLICT,
        Refusal::Busy | Refusal::NotSaved => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, Json(json!({ "done": false, "refusal": refusal, "message": refusal.to_string() })))
        .into_response()
}

#[derive(Deserialize)]
struct Microphone {
    prototype: String,
    mic: Mic,
}

async fn listen(
    State(site): Shared,
    Extension(guest): Extension<Arc<Guest>>,
    Query(wanted): Query<Microphone>,
) -> Response {
    let opened = (site.operator.listen(&wanted.prototype, wanted.mic))
        .and_then(|monitor| Ok((endless_wav_header(monitor.rate())?, monitor)));
    let (head, monitor) = match opened {
        Ok(opened) => opened,
        Err(error) => return failure(StatusCode::NOT_FOUND, error),
    };
    site.seats.seat(&guest, Class::Listener);
    let samples = stream::unfold(monitor, async |mut monitor| Some((monitor.next().await?, monitor)));
    let body = Body::from_stream(stream::iter([head]).chain(samples).map(Ok::<_, Infallible>));
    ([(header::CONTENT_TYPE, "audio/wav"), CLOSE], body).into_response()
}

fn endless_wav_header(rate: SampleRate) -> anyhow::Result<Vec<u8>> {
    let spec = WavSpec::new(1, rate.0 as usize, SampleFormat::I24_3);
    Ok(WavWriter::new_streaming(Vec::new(), spec)?.into_inner()?)
}
