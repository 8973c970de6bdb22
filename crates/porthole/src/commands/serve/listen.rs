//! The listening socket, and the addresses at which others find it.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Result, anyhow};
use porthole_server::PublicUrl;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;

use porthole_workspace::Holder;

/// `listen` is `HOST:PORT`, or a port alone for loopback.
pub async fn bind(listen: &str) -> Result<TcpListener> {
    let port_alone = listen.trim_start_matches(':').parse::<u16>();
    let address = port_alone.map_or(listen.to_owned(), |port| format!("127.0.0.1:{port}"));
    TcpListener::bind(&address).await.map_err(|error| match error.kind() {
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

pub fn describe(bound: SocketAddr, public_url: Option<&PublicUrl>) -> Holder {
    let public = public_url.map(PublicUrl::to_string);
    let page = public.clone().unwrap_or_else(|| local_url(bound));
    Holder { pid: std::process::id(), page, remote_page: public.or_else(|| network_url(bound)) }
}

fn network_url(mut bound: SocketAddr) -> Option<String> {
    if bound.ip().is_unspecified() {
        let interfaces = if_addrs::get_if_addrs().ok()?;
        bound.set_ip(interfaces.iter().find(|it| !it.is_loopback() && it.ip().is_ipv4())?.ip());
    }
    (!bound.ip().is_loopback()).then(|| format!("http://{bound}"))
}
