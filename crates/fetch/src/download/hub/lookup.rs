//! Looking up a file's commit and digest on the hub.

use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::WEIGHTS;
use super::name::{ModelName, is_git_hash, is_sha256};
use crate::download::Fetcher;
use crate::download::checksum::Checksum;
use crate::download::credentials::redact;
use crate::download::fetcher::Access;
use crate::download::http::{Failure, Retry, Source};

const MAX_REDIRECTS: usize = 10;

/// One file at one commit. The commit and the digest are hexadecimal, and so safe in a path.
pub(super) struct Entry {
    pub(super) file: &'static str,
    pub(super) commit: String,
    /// The SHA-256 of a large file, or Git's hash of a small one.
    pub(super) digest: String,
    /// Its last address on the hub itself, which may have the token.
    pub(super) url: String,
}

impl Entry {
    pub(super) fn checksum(&self) -> Checksum<'_> {
        let digest = &self.digest;
        if is_sha256(digest) { Checksum::Sha256(digest) } else { Checksum::GitBlob(digest) }
    }
}

pub(super) enum LookupError {
    /// No hub answered.
    Unreachable(String),
    /// The hub does not serve the file.
    Refused(String),
}

impl From<Failure> for LookupError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Server(reason, Retry::After(_)) => Self::Refused(reason),
            Failure::Server(reason, _) => Self::Unreachable(reason),
            Failure::Local(error) => Self::Refused(error.to_string()),
        }
    }
}

impl Fetcher {
    pub(super) fn look_up(
        &self,
        access: &Access,
        name: &ModelName,
        file: &'static str,
    ) -> Result<Entry, LookupError> {
        let mut url = format!("{}/{}", access.endpoint, name.path_of(file));
        let mut metadata = Metadata::default();
        for _ in 0..MAX_REDIRECTS {
            let source = Source { url: &url, token: access.token.as_ref() };
            let response = self.with_retries(&url, || 0, || self.head(source))?;
            let status = response.status();
            if !status.is_success() && !status.is_redirection() {
                let (url, advice) = (redact(&url), advice(status, file, access));
                return Err(LookupError::Refused(format!("{url} answered {status}{advice}")));
            }
            metadata.update(&response);
            let location = header(&response, "Location").filter(|_| status.is_redirection());
            match location.and_then(|location| on_same_server(&access.endpoint, location)) {
                Some(moved) => url = moved,
                None => return metadata.into_entry(file, url),
            }
        }
        Err(LookupError::Unreachable(format!("{} redirects too many times", redact(&url))))
    }
}

/// What the hub's headers say about a file, in a redirect or in the final response.
#[derive(Default)]
struct Metadata {
    commit: Option<String>,
    digest: Option<String>,
}

impl Metadata {
    fn update(&mut self, response: &Response<Body>) {
        let commit = header(response, "X-Repo-Commit").filter(|commit| is_git_hash(commit));
        // A redirect's own `ETag` is that of its message.
        let own_tag = header(response, "ETag").filter(|_| response.status().is_success());
        let digest = (header(response, "X-Linked-Etag").or(own_tag))
            .map(|tag| tag.trim_start_matches("W/").trim_matches('"'))
            .filter(|digest| is_sha256(digest) || is_git_hash(digest));
        self.commit = self.commit.take().or(commit.map(str::to_owned));
        self.digest = self.digest.take().or(digest.map(str::to_owned));
    }

    fn into_entry(self, file: &'static str, url: String) -> Result<Entry, LookupError> {
        match (self.commit, self.digest) {
            (Some(commit), Some(digest)) => Ok(Entry { file, commit, digest, url }),
            // As a guest network's sign-in page does.
            _ => Err(LookupError::Unreachable(format!(
                "{} answered without a commit and a digest, so it is not a hub",
                redact(&url)
            ))),
        }
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The address that `location` stands for, if it has the scheme, host and port of `endpoint`.
fn on_same_server(endpoint: &str, location: &str) -> Option<String> {
    let (scheme, rest) = endpoint.split_once("://")?;
    let origin = format!("{scheme}://{}", rest.split('/').next()?);
    let path = location.strip_prefix(&origin).unwrap_or(location);
    (path.starts_with('/') && !path.starts_with("//")).then(|| format!("{origin}{path}"))
}

fn advice(status: StatusCode, file: &str, access: &Access) -> &'static str {
    match (status.as_u16(), &access.token) {
        // The hub does not tell an anonymous user whether a model is private or absent.
        (401 | 403, None) => ". Check the name; a private or gated model needs HF_TOKEN",
        (401 | 403, Some(_)) => ". Check the name, and that the token is valid and has access",
        (404, _) if file == WEIGHTS => {
            ". Only safetensors weights are fetched, since a pickle could run code"
        }
        (404, _) => ". Check the name and the revision",
        _ => "",
    }
}
