//! One HTTP request: a HEAD, or a GET that resumes a partial file.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder, Timeout};

use super::credentials::{Token, redact};
use super::progress::Progress;
use super::retry_after::requested_wait;
use super::{Error, Fetcher};

/// Why a request did not complete the file.
pub(super) enum Failure {
    /// The reason, and whether to ask the same server again.
    Server(String, Retry),
    /// No server can help.
    Local(Error),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retry {
    /// The error is transient.
    Soon,
    /// The server is rate limiting, and names the wait.
    After(Duration),
    /// The error is permanent.
    Never,
}

impl Failure {
    /// Puts the URL in front of a server's reason.
    pub(super) fn at(self, url: &str) -> Self {
        match self {
            Self::Server(reason, retry) => Self::Server(format!("{} {reason}", redact(url)), retry),
            local => local,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}

/// A URL, and the token for it. The token does not follow a redirect.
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
    /// A HEAD request that follows no redirect. Only a status that is worth a retry is a failure.
    pub(super) fn head(&self, source: Source) -> Result<Response<Body>, Failure> {
        let request = agent(source.url, self.timeout).head(source.url);
        let request = source.authorize(request).config().max_redirects(0).build();
        let response = request.call().map_err(classify_error)?;
        match classify_response(&response) {
            Failure::Server(_, Retry::Never) => Ok(response),
            transient => Err(transient),
        }
    }

    /// Adds to `partial` what it lacks of the file at `source`. What arrives before a failure is kept.
    pub(super) fn get(&self, source: Source, partial: &Path) -> Result<(), Failure> {
        let (url, mut done) = (source.url, partial_size(partial));
        let mut request = source.authorize(agent(url, self.timeout).get(url));
        if done > 0 {
            request = request.header("Range", format!("bytes={done}-"));
        }
        let response = request.call().map_err(classify_error)?;
        match response.status() {
            // Nothing lies past what we have, so it is complete or wrong, and the checksum will tell.
            StatusCode::RANGE_NOT_SATISFIABLE if done > 0 => return Ok(()),
            StatusCode::PARTIAL_CONTENT if range_start(&response) == Some(done) => {}
            StatusCode::OK => done = 0,
            _ => return Err(classify_response(&response)),
        }

        let verb = if done == 0 { "Downloading" } else { "Resuming" };
        self.reporter.say(format_args!("{verb} {}", redact(url)));
        let remaining = response.body().content_length();
        let total = remaining.map(|bytes| bytes.saturating_add(done));
        let progress = self.reporter.progress(done, total);
        let opened = match done {
            0 => File::create(partial),
            _ => OpenOptions::new().append(true).open(partial),
        };
        let file = opened.map_err(Error::io("write", partial))?;
        receive(response.into_body(), file, partial, &progress)
    }
}

pub(super) fn partial_size(partial: &Path) -> u64 {
    partial.metadata().map_or(0, |metadata| metadata.len())
}

pub(super) fn agent(url: &str, timeout: Duration) -> Agent {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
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
        .timeout_resolve(Some(timeout))
        .timeout_connect(Some(timeout))
        .timeout_per_read(Some(timeout));
    if is_loopback(url) {
        config = config.proxy(None);
    }
    config.build().new_agent()
}

fn is_loopback(url: &str) -> bool {
    url.parse::<Uri>()
        .is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
}

pub(super) fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn range_start(response: &Response<Body>) -> Option<u64> {
    let (start, _) = header(response, "Content-Range")?.strip_prefix("bytes ")?.split_once('-')?;
    start.parse().ok()
}

fn receive(body: Body, mut file: File, path: &Path, progress: &Progress) -> Result<(), Failure> {
    let mut body = body.into_reader();
    let mut buffer = vec![0; 1 << 17];
    loop {
        let count = body.read(&mut buffer).map_err(|error| disconnected(&error))?;
        if count == 0 {
            return Ok(());
        }
        (file.write_all(&buffer[..count])).map_err(Error::io("write", path))?;
        progress.advance(count as u64);
    }
}

fn classify_response(response: &Response<Body>) -> Failure {
    let status = response.status();
    let retry = match status.as_u16() {
        408 | 429 | 500.. => requested_wait(response.headers()).map_or(Retry::Soon, Retry::After),
        _ => Retry::Never,
    };
    Failure::Server(format!("answered {status}"), retry)
}

/// A server that cannot be reached at all is not retried, so having no network is reported at once.
fn classify_error(error: ureq::Error) -> Failure {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, Interrupted, UnexpectedEof};
    let (reason, retry) = match error {
        ureq::Error::Io(cause) => match cause.kind() {
            ConnectionReset | ConnectionAborted | BrokenPipe | Interrupted | UnexpectedEof => {
                return disconnected(&cause);
            }
            _ => (format!("cannot be reached: {cause}"), Retry::Never),
        },
        ureq::Error::Timeout(Timeout::PerRead) => ("timed out".into(), Retry::Soon),
        error => (format!("cannot be reached: {error}"), Retry::Never),
    };
    Failure::Server(reason, retry)
}

fn disconnected(cause: &io::Error) -> Failure {
    Failure::Server(format!("dropped the connection: {cause}"), Retry::Soon)
}
