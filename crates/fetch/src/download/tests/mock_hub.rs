//! A hub on the loopback interface that answers as the real one does, and a user of it.

use std::path::Path;

use super::server::Request;
use super::*;

pub(super) const MODEL: &str = "acme/toy.v1";
pub(super) const FOLDER: &str = "hub/models--acme--toy.v1";
pub(super) const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub(super) const CONFIG: &[u8] = b"{}\n";
/// What `git hash-object` gives for `CONFIG`.
pub(super) const CONFIG_HASH: &str = "0967ef424bce6791893e9a57bb952f80fd536e93";

pub(super) fn described(status: u16, commit: &str, digest: &str, location: &str) -> Reply {
    let headers = [
        ("X-Repo-Commit", commit.to_owned()),
        ("X-Linked-Etag", format!("\"{digest}\"")),
        ("Location", location.to_owned()),
    ];
    Reply::Headers(status, headers.into())
}

/// The small file is behind a redirect within the hub, and the large one is on `storage`.
pub(super) fn answer(request: &Request, commit: &str, storage: &str) -> Reply {
    match request.path.as_str() {
        "/small" if request.is_head => {
            Reply::Headers(200, vec![("ETag", format!("W/\"{CONFIG_HASH}\""))])
        }
        "/small" => Reply::File(CONFIG.into()),
        path if path.ends_with("/config.json") => {
            let headers = [("X-Repo-Commit", commit.into()), ("Location", "/small".into())];
            Reply::Headers(307, headers.into())
        }
        path if path == format!("/{MODEL}/resolve/{commit}/model.safetensors") => {
            described(302, commit, &sha256(&contents()), &format!("{storage}/large"))
        }
        _ => Reply::Status(404),
    }
}

pub(super) fn hub_at(commit: &'static str, storage: &Server) -> Server {
    let storage = storage.url.clone();
    Server::start(move |request, _| answer(request, commit, &storage))
}

/// A user with an `HF_HOME` of their own.
pub(super) struct User(TempDir);

impl User {
    pub(super) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(super) fn home(&self) -> &Path {
        self.0.path()
    }

    /// `variables` take precedence over the user's home and the address of `hub`.
    pub(super) fn fetcher(&self, hub: &Server, variables: &[(&str, &str)]) -> Fetcher {
        let home = self.home().to_str().unwrap();
        let usual = [("GRADKILN_CACHE", home), ("HF_HOME", home), ("HF_ENDPOINT", &hub.url)];
        let fetcher = Fetcher::from_variables(|name| {
            let found = variables.iter().chain(&usual).find(|(key, _)| *key == name);
            found.map(|(_, value)| value.into())
        });
        without_pauses(fetcher.unwrap())
    }

    pub(super) fn fetch(&self, hub: &Server) -> Result<PathBuf, Error> {
        self.fetcher(hub, &[]).hub_model(MODEL)
    }
}

#[track_caller]
pub(super) fn assert_complete(snapshot: &Path) {
    assert_eq!(fs::read(snapshot.join("config.json")).unwrap(), CONFIG);
    assert_eq!(fs::read(snapshot.join("model.safetensors")).unwrap(), contents());
}
