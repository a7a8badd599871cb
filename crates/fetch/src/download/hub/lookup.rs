//! Looking up a file's commit and digest on the hub.

use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::WEIGHTS;
use super::name::{ModelName, is_git_hash, is_sha256};
use crate::download::Fetcher;
use crate::download::checksum::Checksum;
use crate::download::credentials::redact;
use crate::download::fetcher::Access;
use crate::download::http::{Failure, Retry, Source, header};

const MAX_REDIRECTS: usize = 10;

/// One file at one commit. The commit and the digest are hexadecimal, and so safe in a path.
pub(super) struct Entry<'a> {
    pub(super) file: &'a str,
    pub(super) commit: String,
    /// The SHA-256 of a large file, or Git's hash of a small one.
    pub(super) digest: String,
    /// Its last address on the hub itself, which may have the token.
    pub(super) url: String,
}

impl Entry<'_> {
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
    /// The hub has no such file.
    Absent(String),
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
    pub(super) fn look_up<'a>(
        &self,
        access: &Access,
        name: &ModelName,
        file: &'a str,
    ) -> Result<Entry<'a>, LookupError> {
        let mut url = format!("{}/{}", access.endpoint, name.path_of(file));
        // The hub gives the commit and the digest in a redirect, or in the final response.
        let (mut commit, mut digest) = (None, None);
        for _ in 0..MAX_REDIRECTS {
            let source = Source { url: &url, token: access.token.as_ref() };
            let response = self.with_retries(&url, || 0, || self.head(source))?;
            let status = response.status();
            if !status.is_success() && !status.is_redirection() {
                let (url, advice) = (redact(&url), advice(status, file, access));
                let error = if status == StatusCode::NOT_FOUND {
                    LookupError::Absent
                } else {
                    LookupError::Refused
                };
                return Err(error(format!("{url} answered {status}{advice}")));
            }
            let named = header(&response, "X-Repo-Commit").filter(|commit| is_git_hash(commit));
            commit = commit.or(named.map(str::to_owned));
            digest = digest.or(digest_in(&response));
            let location = header(&response, "Location").filter(|_| status.is_redirection());
            if let Some(moved) = location.and_then(|to| on_same_server(&access.endpoint, to)) {
                url = moved;
            } else if let (Some(commit), Some(digest)) = (commit, digest) {
                return Ok(Entry { file, commit, digest, url });
            } else {
                // As a guest network's sign-in page does.
                let problem = "answered without a commit and a digest, so it is not a hub";
                return Err(LookupError::Unreachable(format!("{} {problem}", redact(&url))));
            }
        }
        Err(LookupError::Unreachable(format!("{} redirects too many times", redact(&url))))
    }
}

fn digest_in(response: &Response<Body>) -> Option<String> {
    // A redirect's own `ETag` is that of its message.
    let own_tag = header(response, "ETag").filter(|_| response.status().is_success());
    let tag = header(response, "X-Linked-Etag").or(own_tag)?;
    let digest = tag.trim_start_matches("W/").trim_matches('"');
    (is_sha256(digest) || is_git_hash(digest)).then(|| digest.to_owned())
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
        (404, _) if file.starts_with(WEIGHTS) => {
            ". Only safetensors weights are fetched, since a pickle could run code"
        }
        (404, _) => ". Check the name and the revision",
        _ => "",
    }
}
