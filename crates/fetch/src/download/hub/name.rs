//! A model's name, and the other strings that become parts of paths and URLs.

use crate::download::Error;

/// The hub's own limit on a name.
const MAX_SEGMENT_LENGTH: usize = 96;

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
        let (owner, name) = repository.split_once('/').unwrap_or_default();
        let mut segments = [owner, name].into_iter().chain(revision.split('/'));
        // The cache joins the owner and the name with `--`.
        if repository.contains("--") || !segments.all(is_safe_segment) {
            return Err(Error::HubName { name: text.to_owned() });
        }
        Ok(Self { owner, name, revision })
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

fn is_safe_segment(segment: &str) -> bool {
    (1..=MAX_SEGMENT_LENGTH).contains(&segment.len())
        && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !segment.starts_with(['.', '-'])
        && !segment.ends_with(['.', '-'])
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
