use std::fmt;

/// How a set of weights differs from a model's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Names that only the model has.
    pub missing: Vec<String>,
    /// Names that only the weights have.
    pub unexpected: Vec<String>,
    /// Names whose shapes differ, with the model's shape and then the one found.
    pub misshapen: Vec<(String, Vec<i64>, Vec<i64>)>,
}

impl Mismatch {
    /// Whether the weights fit exactly.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let missing = self.missing.iter().map(|name| format!("  missing: {name}"));
        let unexpected = self.unexpected.iter().map(|name| format!("  unexpected: {name}"));
        let misshapen = self.misshapen.iter().map(|(name, expected, found)| {
            format!("  misshapen: {name} has shape {found:?}, and the model's has {expected:?}")
        });
        out.write_str(&missing.chain(unexpected).chain(misshapen).collect::<Vec<_>>().join("\n"))
    }
}
