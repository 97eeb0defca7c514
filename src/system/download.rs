//! The one way that remem fetches a file: over HTTPS, within limits, and kept only if its checksum is the expected one.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{
    blocking::{Client, Response},
    redirect::Policy,
};
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    files, hex,
    http::{self, is_plain_loopback},
    switch,
};

const ATTEMPTS: u32 = 3;
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(15 * 60);

pub fn offline() -> bool {
    switch("REMEM_OFFLINE")
}

pub struct Download<'a> {
    pub url: &'a str,
    pub sha256: &'a str,
    pub max_bytes: u64,
}

impl Download<'_> {
    /// Makes `target` hold the expected bytes. A file that already does is left alone.
    pub fn to(&self, target: &Path) -> Result<()> {
        let Self { url, sha256, max_bytes } = *self;
        let well_formed = sha256.len() == 64 && sha256.bytes().all(|digit| digit.is_ascii_hexdigit());
        ensure!(well_formed, "no valid SHA-256 checksum is listed for {url}, so it was not downloaded");
        if checksum_of(target).is_ok_and(|found| found.eq_ignore_ascii_case(sha256)) {
            return Ok(());
        }
        let (staged, found) = fetch(url, |response, deadline| {
            let mut staged = files::stage_beside(target).map_err(Failure::Final)?;
            let found = receive(response, &mut staged, max_bytes, deadline)?;
            Ok((staged, found))
        })?;
        ensure!(
            found.eq_ignore_ascii_case(sha256),
            "checksum mismatch for {url}: expected {sha256}, got {found}; the file was discarded"
        );
        staged.as_file().sync_all()?;
        staged.persist(target).with_context(|| format!("cannot write {}", target.display()))?;
        Ok(())
    }
}

/// A small file for which no checksum can be known, such as the list of a release's checksums.
pub fn unverified(url: &str, max_bytes: u64) -> Result<Vec<u8>> {
    fetch(url, |response, deadline| {
        let mut body = Vec::new();
        receive(response, &mut body, max_bytes, deadline).map(|_| body)
    })
}

pub fn checksum_of(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex(&hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

enum Failure {
    Passing(anyhow::Error),
    Final(anyhow::Error),
}

fn fetch<T>(url: &str, take: impl Fn(Response, Instant) -> Result<T, Failure>) -> Result<T> {
    ensure!(!offline(), "REMEM_OFFLINE is set, so {url} was not downloaded");
    let address = Url::parse(url).with_context(|| format!("{url} is not a URL"))?;
    ensure!(http::is_private(&address), "{url} is refused: downloads must use HTTPS");
    let (client, deadline) = (client(&address)?, Instant::now() + LONGEST_DOWNLOAD);
    let mut attempt = 1;
    loop {
        match request(&client, &address).and_then(|response| take(response, deadline)) {
            Ok(taken) => return Ok(taken),
            Err(Failure::Passing(_)) if attempt < ATTEMPTS => thread::sleep(Duration::from_millis(250) * attempt),
            Err(Failure::Passing(error) | Failure::Final(error)) => bail!("cannot download {url}: {error:#}"),
        }
        attempt += 1;
    }
}

fn client(first: &Url) -> Result<Client> {
    let local = is_plain_loopback(first);
    let redirects =
        Policy::custom(move |hop| match hop.url().scheme() == "https" || (local && is_plain_loopback(hop.url())) {
            true if hop.previous().len() < 10 => hop.follow(),
            true => hop.error("too many redirects"),
            false => hop.error("it redirects to an address without HTTPS"),
        });
    http::client(first, |builder| builder.redirect(redirects).timeout(LONGEST_SILENCE))
}

fn request(client: &Client, url: &Url) -> Result<Response, Failure> {
    let response = client.get(url.clone()).send().map_err(|error| {
        let classify = if error.is_redirect() { Failure::Final } else { Failure::Passing };
        classify(error.without_url().into())
    })?;
    match response.status() {
        status if status.is_success() => Ok(response),
        status if status.is_server_error() || status == 429 => {
            Err(Failure::Passing(anyhow!("the server answered {status}")))
        }
        status => Err(Failure::Final(anyhow!("the server answered {status}"))),
    }
}

/// Streams the body into `sink` and returns its checksum.
fn receive(
    mut response: Response,
    sink: &mut impl Write,
    max_bytes: u64,
    deadline: Instant,
) -> Result<String, Failure> {
    let too_large = || Failure::Final(anyhow!("it is larger than the limit of {max_bytes} bytes"));
    let announced = response.content_length().unwrap_or(0);
    if announced > max_bytes {
        return Err(too_large());
    }
    let style = ProgressStyle::with_template("Downloading {wide_bar} {bytes}/{total_bytes}").expect("a valid template");
    let progress = ProgressBar::new(announced).with_style(style);
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        let length = response
            .read(&mut buffer)
            .map_err(|error| Failure::Passing(anyhow!(error).context("the transfer stalled or was cut off")))?;
        progress.inc(length as u64);
        if length == 0 {
            return Ok(hex(&hasher.finalize()));
        } else if progress.position() > max_bytes {
            return Err(too_large());
        } else if Instant::now() > deadline {
            return Err(Failure::Final(anyhow!("it took more than {} minutes", LONGEST_DOWNLOAD.as_secs() / 60)));
        }
        hasher.update(&buffer[..length]);
        sink.write_all(&buffer[..length])
            .map_err(|error| Failure::Final(anyhow!(error).context("cannot write it to disk")))?;
    }
}
