use std::fmt;

/// Everything that decides a loader's batches. Checkpoints and studies store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs, reason = "each field is what the loader has under that name")]
pub struct LoaderIdentity {
    pub examples: usize,
    pub checksum: Option<u32>,
    pub batches: usize,
    pub batch_size: usize,
    pub shuffle_seed: Option<u64>,
}

impl fmt::Display for LoaderIdentity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} examples", self.examples)?;
        if let Some(checksum) = self.checksum {
            write!(out, " (checksum {checksum:08x})")?;
        }
        write!(out, " in {} batches of {}, ", self.batches, self.batch_size)?;
        match self.shuffle_seed {
            Some(seed) => write!(out, "shuffled by seed {seed}"),
            None => write!(out, "in order"),
        }
    }
}
