//! A trip on a phone: the server, and the page that it serves.
//!
//! The server is one more [`Operator`], on a thread of its own. [`Door::open`] takes the address
//! before preflight, so that a wrong one wastes no time, and [`Door::serve`] begins to answer.

mod address;
mod audience;
mod connections;
mod order;
mod page;
mod routes;
mod seats;
mod state;
mod token;

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use crate::record::Operator;
pub use address::{Address, Network, networks};
use audience::Audience;
use seats::Seats;
pub use state::Epilogue;
use token::Token;

/// About a second of one microphone. Left to itself, the system keeps megabytes for a stalled client.
const SEND_BUFFER_BYTES: u32 = 128 << 10;
const BACKLOG: u32 = 128;

/// Where the page can be opened.
#[derive(Clone, Debug)]
pub struct Link {
    pub url: String,
    /// The network's interface, if the server listens on several.
    pub interface: Option<String>,
}

/// What every connection shares.
struct Site {
    token: Token,
    operator: Operator,
    /// The zero of the clock by which a page tells how old a state or a command is.
    opened: Instant,
    epilogue: OnceLock<Epilogue>,
    seats: Seats,
    audience: Audience,
}

/// An address that has been taken, and is not answered yet.
pub struct Door {
    listener: TcpListener,
    runtime: Runtime,
    address: SocketAddr,
    token: Token,
}

impl Door {
    pub fn open(Address(wanted): Address) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listen = || {
            let _inside = runtime.enter();
            let socket = if wanted.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // As the standard library does: the last trip's port is free at once, and Windows lets nobody share it.
            socket.set_reuseaddr(!cfg!(windows))?;
            socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
            socket.bind(wanted)?;
            socket.listen(BACKLOG)
        };
        let listener = listen().with_context(|| {
            let own: String = networks().iter().map(|network| format!(", {}", network.ip)).collect();
            format!(
                "cannot serve at {wanted}; give `--serve` one of this computer's addresses (127.0.0.1{own}), \
                 with a free port or none"
            )
        })?;
        Ok(Self { address: listener.local_addr()?, listener, runtime, token: Token::draw() })
    }

    /// Whether only this computer can reach it.
    pub fn is_local(&self) -> bool {
        self.address.ip().is_loopback()
    }

    /// At least one; that which a phone most likely reaches comes first.
    pub fn links(&self) -> Vec<Link> {
        let link = |(interface, ip)| Link {
            url: format!("http://{}/{}/", SocketAddr::new(ip, self.address.port()), self.token),
            interface,
        };
        address::reachable_at(self.address.ip()).into_iter().map(link).collect()
    }

    /// Answers until the result is dropped.
    pub fn serve(self, operator: Operator) -> Result<Server> {
        let Self { listener, runtime, token, .. } = self;
        let (seats, audience) = Default::default();
        let site = Arc::new(Site {
            token,
            operator,
            opened: Instant::now(),
            epilogue: OnceLock::new(),
            seats,
            audience,
        });
        let (own, (wanted, unwanted)) = (site.clone(), oneshot::channel());
        std::thread::Builder::new().name("remote".into()).spawn(move || {
            runtime.spawn(connections::accept(listener, own));
            runtime.block_on(unwanted)
        })?;
        Ok(Server { site, _wanted: Arc::new(wanted) })
    }
}

/// A server that answers, until this and all its clones are dropped.
#[derive(Clone)]
pub struct Server {
    site: Arc<Site>,
    _wanted: Arc<oneshot::Sender<()>>,
}

impl Server {
    /// Makes the trip's verdict part of its state, which ends every stream of events.
    pub fn announce(&self, epilogue: Epilogue) {
        let _ = self.site.epilogue.set(epilogue);
    }

    /// Whether the page has been opened anywhere.
    pub fn has_been_opened(&self) -> bool {
        self.site.audience.has_had_pages()
    }

    /// How many of the browsers that opened the page have yet to show the verdict.
    pub fn pages_waiting(&self) -> usize {
        self.site.audience.pages_waiting()
    }

    /// Whether a client is reading now, and so is about to get the verdict.
    pub fn is_being_read(&self) -> bool {
        self.site.seats.has_streams() || self.site.audience.is_polling()
    }
}
