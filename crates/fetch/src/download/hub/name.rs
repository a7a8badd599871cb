//! A model's name, and the other words that become parts of paths and addresses.

use crate::download::Error;

/// The hub's own limit on a name.
const LONGEST_WORD: usize = 96;

/// `OWNER/NAME[@REVISION]`, with no part that could lead out of a folder.
#[derive(Clone, Copy, Debug)]
pub(super) struct ModelName<'a> {
    pub(super) owner: &'a str,
    pub(super) name: &'a str,
    /// It may have slashes, as `refs/pr/1` does.
    pub(super) revision: &'a str,
}

impl<'a> ModelName<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, Error> {
        let (repository, revision) = text.split_once('@').unwrap_or((text, "main"));
        match repository.split_once('/') {
            // The cache joins the owner and the name with `--`.
            Some((owner, name))
                if !repository.contains("--")
                    && [owner, name].into_iter().chain(revision.split('/')).all(is_word) =>
            {
                Ok(Self { owner, name, revision })
            }
            _ => Err(Error::HubName { name: text.to_owned() }),
        }
    }

    /// The same model at another revision.
    pub(super) fn at(&self, revision: &'a str) -> Self {
        Self { revision, ..*self }
    }

    /// Whether the revision is a commit, whose files never change.
    pub(super) fn is_pinned(&self) -> bool {
        is_git_hash(self.revision)
    }

    /// Where the hub serves `file`, below its address.
    pub(super) fn path_of(&self, file: &str) -> String {
        let revision = self.revision.replace('/', "%2F");
        format!("{}/{}/resolve/{revision}/{file}", self.owner, self.name)
    }
}

fn is_word(word: &str) -> bool {
    (1..=LONGEST_WORD).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !word.starts_with(['.', '-'])
        && !word.ends_with(['.', '-'])
}

pub(super) fn is_git_hash(text: &str) -> bool {
    is_hexadecimal(text, 40)
}

pub(super) fn is_sha256(text: &str) -> bool {
    is_hexadecimal(text, 64)
}

fn is_hexadecimal(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
