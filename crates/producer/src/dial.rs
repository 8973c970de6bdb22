//! The TCP connection under a socket: direct, or for `https` through the environment's proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use tungstenite::http::Uri;
use ureq::{Proxy, ProxyBuilder, ProxyProtocol};

/// How long connecting, and then each read or write, may take.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: u64 = 16 * 1024;

/// Connects to the host of `url`, whose scheme is `ws` or `wss`.
pub fn dial(url: &Uri) -> io::Result<TcpStream> {
    let (host, is_secure) = (url.host().unwrap_or_default(), url.scheme_str() == Some("wss"));
    let port = url.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    let applies =
        |proxy: &Proxy| proxy.protocol() == ProxyProtocol::Http && !proxy.is_no_proxy(url);
    match is_secure.then(https_proxy).flatten().filter(applies) {
        None => connect(host, port),
        Some(proxy) => tunnel(&proxy, &format!("{host}:{port}"))
            .map_err(|error| io::Error::other(format!("the proxy {}: {error}", proxy.host()))),
    }
}

/// The proxy that the environment names for `https`. One of SOCKS cannot be used, and hides no other.
pub fn https_proxy() -> Option<Proxy> {
    let values = |name: &str| {
        [name.to_lowercase(), name.to_owned()]
            .into_iter()
            .filter_map(|name| std::env::var(name).ok())
    };
    let named = ["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"].into_iter().flat_map(values);
    let proxy = named
        .filter_map(|url| Proxy::new(url.trim()).ok())
        .find(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))?;
    let builder = Proxy::builder(proxy.protocol()).host(proxy.host()).port(proxy.port());
    let builder = proxy.username().into_iter().fold(builder, ProxyBuilder::username);
    let builder = proxy.password().into_iter().fold(builder, ProxyBuilder::password);
    let exempt = values("NO_PROXY").next().unwrap_or_default();
    let exempt = exempt.split(',').map(str::trim).filter(|host| !host.is_empty());
    exempt.fold(builder, ProxyBuilder::no_proxy).build().ok()
}

fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    for address in (host.trim_matches(['[', ']']), port).to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    let stream = outcome?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    Ok(stream)
}

fn tunnel(proxy: &Proxy, target: &str) -> io::Result<TcpStream> {
    let mut stream = connect(proxy.host(), proxy.port())?;
    let credentials = proxy.username().map(|user| {
        let pair = format!("{user}:{}", proxy.password().unwrap_or_default());
        let pair = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
        format!("Proxy-Authorization: Basic {pair}\r\n")
    });
    let credentials = credentials.unwrap_or_default();
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{credentials}\r\n");
    stream.write_all(request.as_bytes())?;
    // In TLS the client speaks first, so nothing after the answer can be read here.
    let (mut answer, mut head) = (BufReader::new((&stream).take(MAX_ANSWER_BYTES)), Vec::new());
    while answer.read_until(b'\n', &mut head)? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut response = httparse::Response::new(&mut headers);
        if response.parse(&head).map_err(io::Error::other)?.is_complete() {
            return match response.code.unwrap_or_default() {
                200..300 => Ok(stream),
                code => Err(io::Error::other(format!("it answered {code}"))),
            };
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
