//! Asking the hub which file a name stands for.

use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::WEIGHTS;
use super::name::{ModelName, is_git_hash, is_sha256};
use super::settings::Access;
use crate::download::Fetcher;
use crate::download::check::Check;
use crate::download::http::{Failure, Source, shown};

const MOST_REDIRECTS: usize = 10;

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
    pub(super) fn check(&self) -> Check<'_> {
        if is_sha256(&self.digest) {
            Check::Sha256(&self.digest)
        } else {
            Check::GitBlob(&self.digest)
        }
    }
}

pub(super) enum LookupError {
    /// No hub answered.
    Unreachable(String),
    /// The hub does not give the file out.
    Refused(String),
}

impl Fetcher {
    pub(super) fn look_up(
        &self,
        access: &Access,
        name: &ModelName,
        file: &'static str,
    ) -> Result<Entry, LookupError> {
        let mut url = format!("{}/{}", access.endpoint, name.path_of(file));
        let mut description = Description::default();
        for _ in 0..MOST_REDIRECTS {
            let source = Source { url: &url, token: access.token.as_ref() };
            let response = match self.with_retries(&url, || 0, || self.head(source)) {
                Ok(response) => response,
                Err(Failure::Passing(reason) | Failure::Lasting(reason)) => {
                    return Err(LookupError::Unreachable(format!("{} {reason}", shown(&url))));
                }
                Err(Failure::Throttled(reason, _)) => {
                    return Err(LookupError::Refused(format!("{} {reason}", shown(&url))));
                }
                Err(Failure::Local(error)) => return Err(LookupError::Refused(error.to_string())),
            };
            let status = response.status();
            if !status.is_success() && !status.is_redirection() {
                let advice = advice(status, file, access);
                return Err(LookupError::Refused(format!(
                    "{} answered {status}{advice}",
                    shown(&url)
                )));
            }
            description.absorb(&response);
            let location = header(&response, "Location").filter(|_| status.is_redirection());
            match location.and_then(|location| on_same_server(&access.endpoint, location)) {
                Some(moved) => url = moved,
                None => return description.into_entry(file, url),
            }
        }
        Err(LookupError::Unreachable(format!("{} redirects without end", shown(&url))))
    }
}

/// What the hub has said of a file. It may say it with a redirect, or at the end of one.
#[derive(Default)]
struct Description {
    commit: Option<String>,
    digest: Option<String>,
}

impl Description {
    fn absorb(&mut self, response: &Response<Body>) {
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
                shown(&url)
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
        // The hub does not tell a stranger whether a model is private or absent.
        (401 | 403, None) => ". Check the name; a private or gated model needs HF_TOKEN",
        (401 | 403, Some(_)) => ". Check the name, and that the token is valid and has access",
        (404, _) if file == WEIGHTS => {
            ". Only safetensors weights are fetched, since a pickle could run code"
        }
        (404, _) => ". Check the name and the revision",
        _ => "",
    }
}
