//! Where to listen, and by which addresses a phone can get there.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

/// Where to listen. Without a host it is the loopback interface, and without a port any free one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub SocketAddr);

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.replacen("localhost", "127.0.0.1", 1);
        let host = || text.parse().map(|ip| SocketAddr::new(ip, 0));
        let port = || text.parse().map(|port| SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port));
        text.parse().ok().or(host().ok()).or(port().ok()).map(Self).ok_or(
            "give one of this computer's addresses, such as 192.168.4.1 or 192.168.4.1:8080, or 0.0.0.0 for all; \
             the profile goes before `--serve`",
        )
    }
}

/// A network that this computer is on.
#[derive(Clone, Debug)]
pub struct Network {
    pub interface: String,
    /// This computer's address there.
    pub ip: IpAddr,
}

/// Those that a phone could share, the likeliest first.
pub fn networks() -> Vec<Network> {
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    // A browser cannot be given a link-local IPv6 address, which needs its interface's name.
    interfaces.retain(|own| !own.is_loopback() && (own.ip().is_ipv4() || !own.is_link_local()));
    // Hotspots and routers hand out 192.168, where containers and VPNs have the other private ranges.
    interfaces.sort_by_key(|own| {
        let is_homely = matches!(own.ip(), IpAddr::V4(ip) if ip.octets().starts_with(&[192, 168]));
        (!own.is_oper_up(), own.ip().is_ipv6(), own.is_p2p(), !is_homely)
    });
    interfaces.into_iter().map(|own| Network { ip: own.ip(), interface: own.name }).collect()
}

/// The addresses that lead to a server which listens at `ip`, each with its interface if there is a choice.
pub(super) fn reachable_at(ip: IpAddr) -> Vec<(Option<String>, IpAddr)> {
    if !ip.is_unspecified() {
        return vec![(None, ip)];
    }
    let alike = networks().into_iter().filter(|network| network.ip.is_ipv4() == ip.is_ipv4());
    let loopback = if ip.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
    alike.map(|own| (Some(own.interface), own.ip)).chain([(Some("this computer".into()), loopback)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_that_is_spelled_out_leaves_the_loopback_interface() {
        for (typed, meant) in [
            ("8080", Some("127.0.0.1:8080")),
            ("localhost", Some("127.0.0.1:0")),
            ("localhost:81", Some("127.0.0.1:81")),
            ("192.168.4.1", Some("192.168.4.1:0")),
            ("0.0.0.0:81", Some("0.0.0.0:81")),
            ("::1", Some("[::1]:0")),
            (":8080", None),
            ("", None),
            ("99999", None),
            ("rig.toml", None),
        ] {
            let parsed = typed.parse::<Address>().ok().map(|address| address.0.to_string());
            assert_eq!(parsed.as_deref(), meant, "{typed}");
        }
    }
}
