//! One request, which asks about a file or continues a partial one.

use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder, Timeout};

use super::progress::Progress;
use super::retry_after::requested_wait;
use super::{Error, Fetcher};

/// Why a request did not complete the file.
pub(super) enum Failure {
    /// Asking the same server again may help.
    Passing(String),
    /// The same, once the server has been left alone for this long.
    Throttled(String, Duration),
    /// Only another server can help.
    Lasting(String),
    /// No server can help.
    Local(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}

/// A secret that a server wants with each request. It cannot be printed.
#[derive(Clone)]
pub(super) struct Token(pub(super) String);

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

/// An address, and the token for it. The token does not follow a redirect.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source<'a> {
    pub(super) url: &'a str,
    pub(super) token: Option<&'a Token>,
}

impl Source<'_> {
    fn authorize(self, request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
        match self.token {
            Some(Token(secret)) => request.header("Authorization", format!("Bearer {secret}")),
            None => request,
        }
    }
}

impl Fetcher {
    /// Asks for a file's headers, and follows no redirect. A server's passing trouble is a failure.
    pub(super) fn head(&self, source: Source) -> Result<Response<Body>, Failure> {
        let request = agent(source.url, self.patience).head(source.url);
        let request = source.authorize(request).config().max_redirects(0).build();
        let response = request.call().map_err(classify_error)?;
        match classify_response(&response) {
            passing @ (Failure::Passing(_) | Failure::Throttled(..)) => Err(passing),
            _ => Ok(response),
        }
    }

    /// Adds to `partial` what it lacks of the file at `source`. What arrives before a failure is kept.
    pub(super) fn request(&self, source: Source, partial: &Path) -> Result<(), Failure> {
        let (url, mut done) = (source.url, partial_size(partial));
        let mut request = source.authorize(agent(url, self.patience).get(url));
        if done > 0 {
            request = request.header("Range", format!("bytes={done}-"));
        }
        let response = request.call().map_err(classify_error)?;
        match response.status() {
            // Nothing lies past what we have, so it is whole or wrong, and the check will tell.
            StatusCode::RANGE_NOT_SATISFIABLE if done > 0 => return Ok(()),
            StatusCode::PARTIAL_CONTENT if range_start(&response) == Some(done) => {}
            StatusCode::OK => done = 0,
            _ => return Err(classify_response(&response)),
        }

        let verb = if done == 0 { "Downloading" } else { "Resuming" };
        self.reporter.say(format_args!("{verb} {}", shown(url)));
        let remaining = response.body().content_length();
        let total = remaining.map(|bytes| bytes.saturating_add(done));
        let progress = self.reporter.follow(done, total);
        let opened = match done {
            0 => File::create(partial),
            _ => OpenOptions::new().append(true).open(partial),
        };
        let file = opened.map_err(Error::io("write", partial))?;
        receive(response.into_body(), file, partial, &progress)
    }
}

/// An address as messages give it: without any user and password.
pub(super) fn shown(url: &str) -> String {
    let host_at = url.find("://").map_or(0, |at| at + "://".len());
    let authority = url[host_at..].split('/').next().unwrap_or_default();
    let login = authority.rfind('@').map_or(0, |at| at + 1);
    [&url[..host_at], &url[host_at + login..]].concat()
}

pub(super) fn partial_size(partial: &Path) -> u64 {
    partial.metadata().map_or(0, |metadata| metadata.len())
}

fn agent(url: &str, patience: Duration) -> Agent {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, and takes far less time to compile"
    )]
    let crypto = rustls::crypto::ring::default_provider();
    // The system's roots include those of a company's proxy.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(crypto.into());
    let mut config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("gradkiln/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .redirect_auth_headers(RedirectAuthHeaders::Never)
        .timeout_resolve(Some(patience))
        .timeout_connect(Some(patience))
        .timeout_per_read(Some(patience));
    if is_loopback(url) {
        config = config.proxy(None);
    }
    config.build().new_agent()
}

fn is_loopback(url: &str) -> bool {
    url.parse::<Uri>()
        .is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
}

fn range_start(response: &Response<Body>) -> Option<u64> {
    let range = response.headers().get("Content-Range")?.to_str().ok()?;
    let (start, _) = range.strip_prefix("bytes ")?.split_once('-')?;
    start.parse().ok()
}

fn receive(body: Body, mut file: File, path: &Path, progress: &Progress) -> Result<(), Failure> {
    let mut body = body.into_reader();
    let mut buffer = vec![0; 1 << 17];
    loop {
        let count = match body.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => count,
            Err(error) => return Err(Failure::Passing(format!("broke off: {error}"))),
        };
        (file.write_all(&buffer[..count])).map_err(Error::io("write", path))?;
        progress.advance(count as u64);
    }
}

fn classify_response(response: &Response<Body>) -> Failure {
    let status = response.status();
    let reason = format!("answered {status}");
    match status.as_u16() {
        408 | 429 | 500.. => match requested_wait(response.headers()) {
            Some(wait) => Failure::Throttled(reason, wait),
            None => Failure::Passing(reason),
        },
        _ => Failure::Lasting(reason),
    }
}

/// A server that cannot be reached at all is not retried, so having no network is reported at once.
fn classify_error(error: ureq::Error) -> Failure {
    match error {
        ureq::Error::Io(cause) => match cause.kind() {
            ErrorKind::ConnectionReset
            | ErrorKind::ConnectionAborted
            | ErrorKind::BrokenPipe
            | ErrorKind::Interrupted
            | ErrorKind::UnexpectedEof => Failure::Passing(format!("broke off: {cause}")),
            _ => Failure::Lasting(format!("cannot be reached: {cause}")),
        },
        ureq::Error::Timeout(Timeout::PerRead) => Failure::Passing("stayed silent".into()),
        error => Failure::Lasting(format!("cannot be reached: {error}")),
    }
}
