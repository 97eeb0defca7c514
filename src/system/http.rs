//! What every HTTP client and server of ours has in common.

use anyhow::{Context, Result};
use reqwest::{
    blocking::{Client, ClientBuilder},
    header::{AUTHORIZATION, HeaderMap},
};
use url::{Host, Url};

use super::VERSION;

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub fn is_plain_loopback(url: &Url) -> bool {
    url.scheme() == "http" && is_loopback(url)
}

/// Whether nobody on the network can read or change what goes to this address.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || is_plain_loopback(url)
}

/// Must come before any use of TLS.
pub fn choose_cryptography() {
    // Fails only when a provider is installed already.
    #[expect(deprecated, reason = "the other provider needs a large C build on every user's machine")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn client(server: &Url, configure: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<Client> {
    choose_cryptography();
    let builder = configure(Client::builder().user_agent(format!("remem/{VERSION}")));
    // Plain HTTP is safe only while it stays on this machine, so it never goes through a proxy.
    let builder = if is_plain_loopback(server) { builder.no_proxy() } else { builder };
    builder.build().context("cannot set up HTTPS; check that the system's CA certificates are installed")
}

/// The credentials of an Authorization header with this scheme.
pub fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(credentials.trim())
}
