//! Answers a browser on this machine, and no other.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use anyhow::{Result, anyhow};
use tiny_http::{Header, Method, Request, Response, Server};

pub const HTML: &str = "text/html; charset=utf-8";
pub const JSON: &str = "application/json";

/// A media type and a text.
pub type Page = (&'static str, String);

/// Serves the pages at their paths until the process ends. Port 0 is any free one.
pub fn serve(
    port: u16,
    pages: impl Fn(&str) -> Option<Page> + Send + 'static,
) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let address = listener.local_addr()?;
    let server = Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
    std::thread::Builder::new().name("dashboard".into()).spawn(move || {
        for request in server.incoming_requests() {
            let (status, (kind, text)) = match request.method() {
                _ if !names_this_machine(&request) => (403, refusal("use localhost or 127.0.0.1")),
                Method::Get | Method::Head => (request.url().split('?').next().and_then(&pages))
                    .map_or_else(|| (404, refusal("no such page")), |page| (200, page)),
                _ => (405, refusal("the dashboard can only be read")),
            };
            let headers = [
                ("Content-Type", kind),
                ("Cache-Control", "no-store"),
                ("X-Content-Type-Options", "nosniff"),
                ("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'"),
            ];
            let headers = headers.into_iter().flat_map(|(name, it)| Header::from_bytes(name, it));
            let response = Response::from_data(text).with_status_code(status);
            // A browser that has left needs no answer.
            request.respond(headers.fold(response, Response::with_header)).ok();
        }
    })?;
    Ok(address)
}

fn refusal(cause: &str) -> Page {
    ("text/plain", cause.into())
}

/// A web site can point a name of its own at this machine, and would then be allowed to read the
/// answers. The port may be any, as it is through an SSH tunnel.
fn names_this_machine(request: &Request) -> bool {
    let hosts = Vec::from_iter(request.headers().iter().filter(|it| it.field.equiv("Host")));
    let [host] = hosts[..] else { return false };
    let host = host.value.as_str();
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|own| name.eq_ignore_ascii_case(own))
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn only_a_get_that_names_this_machine_is_answered() {
        let address = serve(0, |path| (path == "/").then(|| (HTML, "figures".into()))).unwrap();
        assert!(address.ip().is_loopback());
        let _silent = TcpStream::connect(address).unwrap();
        for (request, status) in [
            ("GET / HTTP/1.1\r\nHost: 127.0.0.1:1234", 200),
            ("GET /?again HTTP/1.1\r\nhost: LocalHost", 200),
            ("GET / HTTP/1.1\r\nHost: localhost.example:1234", 403),
            ("GET / HTTP/1.1\r\nHost: localhost\r\nHost: site.example", 403),
            ("GET / HTTP/1.1", 403),
            ("PUT / HTTP/1.1\r\nHost: localhost", 405),
            ("GET /other HTTP/1.1\r\nHost: localhost", 404),
        ] {
            let mut client = TcpStream::connect(address).unwrap();
            client.write_all(format!("{request}\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
            let answer = io::read_to_string(client).unwrap();
            assert!(answer.starts_with(&format!("HTTP/1.1 {status} ")), "{request}: {answer}");
            assert_eq!(answer.ends_with("figures"), status == 200);
        }
    }
}
