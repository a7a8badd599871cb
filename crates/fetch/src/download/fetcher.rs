//! The settings that every download shares.

mod hub_settings;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use super::Error;
use super::credentials::redact;
use super::progress::Reporter;
pub(super) use hub_settings::Access;
use hub_settings::HubSettings;

/// Gets data sets and pretrained models into the cache.
///
/// Downloads are verified, resume where they stopped, retry, and move on to the next mirror. Any
/// number of processes may share a cache, and any of them may be killed at any time. A data set
/// that is already there is returned with no request and no write.
///
/// ```no_run
/// use gradkiln_fetch::{DataSet, Fetcher};
///
/// let folder = Fetcher::from_env()?.verbose(true).data_set(DataSet::Mnist)?;
/// assert!(folder.join("train-images-idx3-ubyte.gz").exists());
/// # Ok::<(), gradkiln_fetch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fetcher {
    cache_dir: PathBuf,
    pub(super) mirrors: Vec<String>,
    pub(super) mirror_only: bool,
    pub(super) libtorch_zip_sha256: Option<String>,
    pub(super) hub: HubSettings,
    /// The backoff before the first retry. It doubles with each.
    pub(super) backoff: Duration,
    /// The longest total of `Retry-After` waits without any progress.
    pub(super) max_wait: Duration,
    /// Tests replace it, so that they need not wait.
    pub(super) sleep: fn(Duration),
    /// For connecting, and for each read.
    pub(super) timeout: Duration,
    pub(super) reporter: Reporter,
}

impl Fetcher {
    /// A silent fetcher with the settings of the environment.
    ///
    /// | variable | meaning |
    /// |---|---|
    /// | `GRADKILN_CACHE` | the cache; by default `gradkiln` in the user's cache folder |
    /// | `GRADKILN_MIRROR` | base URLs to try first, separated by commas |
    /// | `GRADKILN_MIRROR_ONLY` | if `1`, the original URLs are not tried |
    ///
    /// [`hub_model`](Self::hub_model) lists the variables of the Hugging Face hub.
    pub fn from_env() -> Result<Self, Error> {
        Self::from_variables(|name| std::env::var_os(name))
    }

    pub(super) fn from_variables(get: impl Fn(&str) -> Option<OsString>) -> Result<Self, Error> {
        let path = |name: &str| get(name).filter(|v| !v.is_empty()).map(PathBuf::from);
        let text = |name: &str| path(name).map(|value| value.to_string_lossy().into_owned());
        Ok(Self {
            cache_dir: cache_dir(path)?,
            mirrors: mirrors(&text("GRADKILN_MIRROR").unwrap_or_default())?,
            mirror_only: text("GRADKILN_MIRROR_ONLY").is_some_and(|value| is_on(&value)),
            libtorch_zip_sha256: text("GRADKILN_LIBTORCH_ZIP_SHA256").map(sha256).transpose()?,
            hub: HubSettings::new(path),
            backoff: Duration::from_millis(250),
            // The Hugging Face hub counts requests over five minutes.
            max_wait: Duration::from_secs(300),
            sleep: std::thread::sleep,
            timeout: Duration::from_secs(30),
            reporter: Reporter::Silent,
        })
    }

    /// Whether to report on standard error: with a bar on a terminal, and a few lines otherwise.
    #[must_use]
    pub fn verbose(mut self, show: bool) -> Self {
        let shown = if io::stderr().is_terminal() { Reporter::Terminal } else { Reporter::Log };
        self.reporter = if show { shown } else { Reporter::Silent };
        self
    }

    /// The cache, as an absolute path. It is created when something is first put in it.
    pub fn cache_dir(&self) -> &Path {
        &self.cache_dir
    }
}

fn cache_dir(path: impl Fn(&str) -> Option<PathBuf>) -> Result<PathBuf, Error> {
    let users_cache = if cfg!(windows) {
        path("LOCALAPPDATA")
    } else if cfg!(target_os = "macos") {
        path("HOME").map(|home| home.join("Library/Caches"))
    } else {
        // The XDG specification has a relative path ignored.
        let xdg = path("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
        xdg.or_else(|| Some(path("HOME")?.join(".cache")))
    };
    let chosen = path("GRADKILN_CACHE").or_else(|| Some(users_cache?.join("gradkiln")));
    let folder = chosen.ok_or_else(|| Error::Setting {
        variable: "GRADKILN_CACHE",
        problem: "has to name a folder for downloads, since this user has no home folder".into(),
    })?;
    path::absolute(&folder).map_err(Error::io("find", &folder))
}

fn is_on(value: &str) -> bool {
    matches!(&*value.to_lowercase(), "1" | "on" | "yes" | "true")
}

fn mirrors(list: &str) -> Result<Vec<String>, Error> {
    let mut mirrors = Vec::new();
    for base in list.split(',').map(str::trim).filter(|base| !base.is_empty()) {
        if !matches!(base.split_once("://"), Some(("http" | "https", _))) {
            let url = redact(base);
            let problem = format!("holds `{url}`, which has to start with http:// or https://");
            return Err(Error::Setting { variable: "GRADKILN_MIRROR", problem });
        }
        mirrors.push(base.trim_end_matches('/').to_owned());
    }
    Ok(mirrors)
}

fn sha256(digest: String) -> Result<String, Error> {
    if digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(digest.to_ascii_lowercase());
    }
    Err(Error::Setting {
        variable: "GRADKILN_LIBTORCH_ZIP_SHA256",
        problem: format!("is `{digest}`, and has to be 64 hexadecimal digits"),
    })
}
