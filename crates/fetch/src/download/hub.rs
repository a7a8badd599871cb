//! Pretrained models from the Hugging Face hub.

mod lookup;
mod name;
mod repository;

use std::path::PathBuf;
use std::time::Duration;

use super::fetcher::Access;
use super::http::{Failure, Source};
use super::{Error, Fetcher};
use lookup::LookupError::{Absent, Refused, Unreachable};
use lookup::{Entry, LookupError};
use name::ModelName;
use repository::{Repository, publish};

const CONFIG: &str = "config.json";
const WEIGHTS: &str = "model.safetensors";
/// The longest wait for the hub when the cache could be used instead.
const MAX_WAIT_IF_CACHED: Duration = Duration::from_secs(5);

impl Fetcher {
    /// The folder with the `config.json` and `model.safetensors` of `OWNER/NAME[@REVISION]` on the
    /// Hugging Face hub. The revision is a branch, a tag or a commit, and by default `main`.
    ///
    /// The cache is shared with Python's `huggingface_hub`. A branch or tag is looked up each time,
    /// and the cached copy is used when the hub cannot be reached. A cached commit needs no request.
    /// A hub that limits requests is waited for as it asks, for up to five minutes.
    ///
    /// | variable | meaning |
    /// |---|---|
    /// | `HF_HUB_CACHE` | the cache; by default `hub` in `HF_HOME` |
    /// | `HF_HOME` | by default `huggingface` in `XDG_CACHE_HOME`, or in `~/.cache` |
    /// | `HF_ENDPOINT` | the hub's address; by default `https://huggingface.co` |
    /// | `HF_TOKEN` | the access token, which is sent to that address alone |
    /// | `HUGGING_FACE_HUB_TOKEN` | the same, if `HF_TOKEN` is unset |
    /// | `HF_TOKEN_PATH` | a file with the token, if both are unset; by default `token` in `HF_HOME` |
    /// | `HF_HUB_DISABLE_IMPLICIT_TOKEN` | if `1`, no token is sent |
    /// | `HF_HUB_OFFLINE` | if `1`, only the cache is used |
    /// | `TRANSFORMERS_OFFLINE` | the same, if `HF_HUB_OFFLINE` is unset |
    ///
    /// ```no_run
    /// let folder = gradkiln_fetch::Fetcher::from_env()?.hub_model("timm/resnet18.a1_in1k")?;
    /// assert!(folder.join("model.safetensors").exists());
    /// # Ok::<(), gradkiln_fetch::Error>(())
    /// ```
    pub fn hub_model(&self, model: &str) -> Result<PathBuf, Error> {
        self.hub_files(model, &[CONFIG, WEIGHTS], &[])
    }

    /// As [`hub_model`](Self::hub_model), for at least one `required` file, and for those of the
    /// `optional` ones that the model has.
    pub fn hub_files(
        &self,
        model: &str,
        required: &[&str],
        optional: &[&str],
    ) -> Result<PathBuf, Error> {
        let name = ModelName::parse(model)?;
        let repository = Repository::new(&self.hub.cache()?, &name);
        let cached = repository.complete_snapshot(name.revision, required);
        let failed = |problem| Error::Hub { model: model.to_owned(), problem };

        // A name may come from a file of the model's, and must not lead out of its folder.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let mut files = required.iter().chain(optional);
        if let Some(file) = files.find(|file| file.starts_with('.') || !file.chars().all(is_plain))
        {
            return Err(failed(format!("{file:?} is not the name of a file")));
        }

        let is_whole =
            name.is_pinned() && optional.iter().all(|file| repository.knows(name.revision, file));
        let offline = self.hub.offline_variable(self.mirror_only);
        match (&cached, offline) {
            (Some(folder), _) if offline.is_some() || is_whole => return Ok(folder.clone()),
            (None, Some(variable)) => {
                let folder = repository.folder.display();
                return Err(failed(format!("{variable} is set, and {folder} does not hold it")));
            }
            _ => {}
        }

        let access = self.hub.access()?;
        let mut fetcher = self.clone();
        if cached.is_some() {
            fetcher.max_wait = MAX_WAIT_IF_CACHED;
        }
        let entries = match (fetcher.look_up_all(&access, &name, [required, optional]), cached) {
            (Ok(entries), _) => entries,
            (Err(Unreachable(reason) | Refused(reason) | Absent(reason)), Some(folder)) => {
                self.reporter.say(format_args!("{reason}; using the cached {model}"));
                return Ok(folder);
            }
            (Err(Unreachable(reason)), None) => {
                return Err(failed(format!("{reason}. Check the network, and HF_ENDPOINT")));
            }
            (Err(Refused(reason) | Absent(reason)), None) => return Err(failed(reason)),
        };
        self.store(&access, &name, &repository, &entries, optional).map_err(|failure| match failure
        {
            Failure::Server(reason, _) => failed(reason),
            // Its usual advice is about our own cache.
            Failure::Local(Error::Io { action, path, cause }) => failed(format!(
                "cannot {action} {}: {cause}. Fix that, or set HF_HUB_CACHE to another folder",
                path.display()
            )),
            Failure::Local(error) => error,
        })
    }

    /// The first answer fixes the commit, so the files match even if the branch moves.
    fn look_up_all<'a>(
        &self,
        access: &Access,
        name: &ModelName,
        [required, optional]: [&[&'a str]; 2],
    ) -> Result<Vec<Entry<'a>>, LookupError> {
        let first = self.look_up(access, name, required.first().unwrap_or(&CONFIG))?;
        let commit = first.commit.clone();
        let mut entries = vec![first];
        for file in required.iter().skip(1).chain(optional) {
            match self.look_up(access, &ModelName { revision: &commit, ..*name }, file) {
                Err(Absent(_)) if optional.contains(file) => {}
                outcome => entries.push(outcome?),
            }
        }
        Ok(entries)
    }

    fn store(
        &self,
        access: &Access,
        name: &ModelName,
        repository: &Repository,
        entries: &[Entry],
        optional: &[&str],
    ) -> Result<PathBuf, Failure> {
        let commit = &entries[0].commit;
        let snapshot = repository.snapshot(commit);
        for entry in entries.iter().filter(|entry| !snapshot.join(entry.file).exists()) {
            let _lock = self.lock(&repository.lock_file(&entry.digest), entry.file)?;
            let blob = repository.blob(&entry.digest);
            if !blob.is_file() {
                let source = Source { url: &entry.url, token: access.token.as_ref() };
                let partial = repository.partial_blob(&entry.digest)?;
                self.download(source, &partial, entry.checksum())?;
                publish(&partial, &blob)?;
            }
            repository.link(&entry.digest, &snapshot.join(entry.file))?;
        }
        for file in optional.iter().filter(|&&file| entries.iter().all(|entry| entry.file != file))
        {
            repository.mark_absent(commit, file)?;
        }
        // Last, so that an interrupted update leaves the revision at its old, complete snapshot.
        if !name.is_pinned() && repository.commit(name.revision).as_ref() != Some(commit) {
            let _lock = self.lock(&repository.lock_file("refs"), name.revision)?;
            repository.set_ref(name.revision, commit)?;
        }
        Ok(snapshot)
    }
}
