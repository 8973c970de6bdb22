//! The listening socket, and the addresses at which others find it.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Result, anyhow};
use porthole_server::PublicUrl;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;

use porthole_workspace::{Holder, Setting};

/// `HOST:PORT`, or a port alone for loopback.
pub fn parse(typed: &str) -> Result<String, String> {
    let (host, port) = typed.trim().rsplit_once(':').unwrap_or(("", typed.trim()));
    let port: u16 = port
        .parse()
        .map_err(|_| "expected a port, or an address with one, such as 127.0.0.1:7420")?;
    Ok(format!("{}:{port}", if host.is_empty() { "127.0.0.1" } else { host }))
}

pub async fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!(
                "{address} is already in use; choose another port with --listen, or port 0 for any"
            )
        }
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}

/// Each viewer takes a descriptor, and the usual soft limit is 1,024 or less. Gives the
/// number of connections that fit, with an eighth of the descriptors left for files.
pub fn allow_connections(wanted: usize) -> usize {
    let hard = getrlimit(Resource::Nofile).maximum;
    // macOS refuses an unlimited one. If this fails too, the soft limit stands.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: hard.or(Some(10_240)), maximum: hard });
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    wanted.min((descriptors / 8 * 7).try_into().unwrap_or(usize::MAX))
}

/// Where programs on this machine reach the server.
pub fn local_url(mut bound: SocketAddr) -> String {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{bound}")
}

pub fn describe(bound: SocketAddr, args: &super::Args, settings: Vec<Setting>) -> Holder {
    let public = args.public_url.as_ref().map(PublicUrl::to_string);
    let page = public.clone().unwrap_or_else(|| local_url(bound));
    let remote_page = public.or_else(|| network_url(bound));
    Holder {
        pid: std::process::id(),
        page,
        remote_page,
        build: crate::service::build(),
        is_service: args.as_service,
        settings,
    }
}

fn network_url(mut bound: SocketAddr) -> Option<String> {
    if bound.ip().is_unspecified() {
        let interfaces = if_addrs::get_if_addrs().ok()?;
        bound.set_ip(interfaces.iter().find(|it| !it.is_loopback() && it.ip().is_ipv4())?.ip());
    }
    (!bound.ip().is_loopback()).then(|| format!("http://{bound}"))
}
