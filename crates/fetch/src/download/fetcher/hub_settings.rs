//! The variables of the hub's own client, with the meanings that it gives them.

use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{self, PathBuf};

use crate::download::Error;
use crate::download::credentials::{Token, redact};

const PUBLIC_HUB: &str = "https://huggingface.co";

/// They are checked only when they are used, so that a bad one does not stop other downloads.
#[derive(Clone, Debug)]
pub(crate) struct HubSettings {
    cache: Option<PathBuf>,
    endpoint: Option<String>,
    /// The variable that turns offline mode on.
    offline: Option<&'static str>,
    sends_token: bool,
    /// With the variable that holds it.
    token: Option<(&'static str, Token)>,
    token_file: Option<PathBuf>,
}

/// A hub's endpoint, and the token for it.
pub(crate) struct Access {
    /// Its address, with no slash at the end.
    pub(crate) endpoint: String,
    pub(crate) token: Option<Token>,
}

impl HubSettings {
    /// `get` gives a variable's value, unless that is empty.
    pub(super) fn new(get: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let text = |name| get(name).map(|value| value.to_string_lossy().into_owned());
        let is_on = |name| text(name).is_some_and(|value| super::is_on(&value));
        let users_home = get(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
        let path = |name| {
            get(name).map(|path| match (path.strip_prefix("~"), &users_home) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => path,
            })
        };
        // On every system, unlike our own cache.
        let users_cache =
            path("XDG_CACHE_HOME").or_else(|| Some(users_home.as_ref()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(users_cache?.join("huggingface")));
        let in_home = |name| Some(home.as_ref()?.join(name));
        // An older name counts only if the newer one has no value, not even `0`.
        let first_set =
            |names: [&'static str; 2]| names.into_iter().find(|name| get(name).is_some());
        let token_variable = first_set(["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]);
        let token = token_variable.and_then(|name| Some((name, Token(text(name)?))));
        Self {
            cache: path("HF_HUB_CACHE").or(path("HUGGINGFACE_HUB_CACHE")).or(in_home("hub")),
            endpoint: text("HF_ENDPOINT"),
            offline: first_set(["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
                .filter(|name| is_on(name)),
            sends_token: !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"),
            token: token.filter(|(_, Token(secret))| !secret.trim().is_empty()),
            token_file: path("HF_TOKEN_PATH").or(in_home("token")),
        }
    }

    pub(crate) fn cache(&self) -> Result<PathBuf, Error> {
        let folder = self.cache.as_ref().ok_or_else(|| Error::Setting {
            variable: "HF_HUB_CACHE",
            problem: "has to name a folder for models, since this user has no home folder".into(),
        })?;
        path::absolute(folder).map_err(Error::io("find", folder))
    }

    /// The variable that forbids requests to the hub, if one does. `HF_ENDPOINT` counts as a mirror.
    pub(crate) fn offline_variable(&self, mirror_only: bool) -> Option<&'static str> {
        self.offline.or((mirror_only && self.endpoint.is_none()).then_some("GRADKILN_MIRROR_ONLY"))
    }

    pub(crate) fn access(&self) -> Result<Access, Error> {
        let endpoint = self.endpoint.as_deref().unwrap_or(PUBLIC_HUB).trim_end_matches('/');
        if !matches!(endpoint.split_once("://"), Some(("http" | "https", _))) {
            let url = redact(endpoint);
            let problem = format!("is `{url}`, and has to start with http:// or https://");
            return Err(Error::Setting { variable: "HF_ENDPOINT", problem });
        }
        let token = if self.sends_token { self.read_token()? } else { None };
        Ok(Access { endpoint: endpoint.to_owned(), token })
    }

    fn read_token(&self) -> Result<Option<Token>, Error> {
        let variable = self.token.as_ref().map_or("HF_TOKEN", |(variable, _)| variable);
        let unusable = |problem| Error::Setting { variable, problem };
        let (text, origin) = match (&self.token, &self.token_file) {
            (Some((_, Token(text))), _) => (text.clone(), String::new()),
            (None, Some(file)) => {
                let origin = format!("is unset, and {} ", file.display());
                match fs::read_to_string(file) {
                    Ok(text) => (text, origin),
                    Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => {
                        return Ok(None);
                    }
                    Err(cause) => return Err(unusable(format!("{origin}cannot be read: {cause}"))),
                }
            }
            (None, None) => return Ok(None),
        };
        let secret = text.trim();
        if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(unusable(format!("{origin}holds a character that no token has")));
        }
        Ok((!secret.is_empty()).then(|| Token(secret.to_owned())))
    }
}
