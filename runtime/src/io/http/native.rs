//! Requests through `ureq`, each on a thread that ends with it.

use super::{Fetch, REQUESTS_AT_ONCE, Reply};
use std::io::{self, Read};
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::TlsConfig;

/// For each step before the body. The loader stops waiting sooner; this frees the thread.
const STEP_TIMEOUT: Duration = Duration::from_secs(60);
const BODY_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// All files share their connections.
static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, which public files do not need"
    )]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let config = Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(ring).build())
        .http_status_as_error(false)
        .accept_encoding("identity")
        .max_idle_connections_per_host(REQUESTS_AT_ONCE)
        .timeout_connect(Some(STEP_TIMEOUT))
        .timeout_recv_response(Some(STEP_TIMEOUT))
        .timeout_recv_body(Some(BODY_TIMEOUT));
    config.build().into()
});

pub(super) struct Client {
    url: Arc<str>,
}

impl Client {
    pub fn new(url: String) -> Self {
        Self { url: url.into() }
    }

    pub fn fetch(&self, fetch: Fetch, reply: Reply) {
        let (url, thread) =
            (self.url.clone(), std::thread::Builder::new().name("vgeo http".into()));
        // Without a thread the reply is dropped, which fails the read.
        drop(thread.spawn(move || reply.send(get(&url, &fetch))));
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

fn get(url: &str, fetch: &Fetch) -> io::Result<Vec<u8>> {
    let mut request = AGENT.get(url).header("range", fetch.range_header());
    // The environment's proxy could not reach this machine.
    if request.uri_ref().and_then(Uri::host).is_some_and(is_loopback) {
        request = request.config().proxy(None).build();
    }
    let response = request.call().map_err(ureq::Error::into_io)?;
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let body = fetch.judge(response.status().as_u16(), header)?;
    let mut bytes = Vec::new();
    response.into_body().into_reader().take(fetch.limit(body) + 1).read_to_end(&mut bytes)?;
    fetch.finish(body, bytes)
}
