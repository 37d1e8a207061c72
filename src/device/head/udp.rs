//! A UDP socket for one device.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::{UdpSocket, lookup_host};

use super::task::ANSWER_WAIT;
use crate::profile::Endpoint;

/// A socket on the one interface that leads to `device`, and the device's address.
pub async fn socket_towards(
    device: &Endpoint,
    local_port: impl FnOnce(IpAddr) -> u16,
) -> io::Result<(UdpSocket, SocketAddr)> {
    let addresses =
        tokio::time::timeout(ANSWER_WAIT, lookup_host((device.host.as_str(), device.port))).await??;
    let device = addresses.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound)?;
    let local = if device.ip().is_loopback() && device.is_ipv4() {
        Ipv4Addr::LOCALHOST.into()
    } else {
        // Connecting sends nothing, but makes the system choose the route.
        let any: IpAddr =
            if device.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let probe = UdpSocket::bind((any, 0)).await?;
        probe.connect(device).await?;
        probe.local_addr()?.ip()
    };
    Ok((UdpSocket::bind((local, local_port(device.ip()))).await?, device))
}
