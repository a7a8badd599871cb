//! Shell patterns on parameter names, as Python's `fnmatch` reads them.

use glob::Pattern;
use gradkiln_backend::{Param, Params};

use crate::{Error, Result};

/// The parameters whose whole name matches any of `patterns`, in the model's order.
///
/// `*` is any text, dots included; `?` is one character; `[abc]` and `[!abc]` are sets.
/// A pattern that matches nothing is an error.
pub fn matching<'a>(params: &'a Params, patterns: &[impl AsRef<str>]) -> Result<Vec<&'a Param>> {
    let patterns = Patterns::required(patterns, params)?;
    Ok(params.parameters().filter(|param| patterns.contains(param)).collect())
}

pub(super) struct Patterns(Vec<Pattern>);

impl Patterns {
    fn new(patterns: &[impl AsRef<str>]) -> Result<Self> {
        let compile = |text: &str| {
            // `glob` reserves `**` for folders, and to `fnmatch` it is one `*`.
            let mut symbols: Vec<char> = text.chars().collect();
            symbols.dedup_by(|a, b| *a == '*' && *b == '*');
            Pattern::new(&String::from_iter(symbols)).map_err(|error| Error::Pattern {
                pattern: text.into(),
                reason: format!("is malformed: {}", error.msg),
            })
        };
        patterns.iter().map(|text| compile(text.as_ref())).collect::<Result<_>>().map(Self)
    }

    fn required(patterns: &[impl AsRef<str>], params: &Params) -> Result<Self> {
        let compiled = Self::new(patterns)?;
        for (pattern, text) in compiled.0.iter().zip(patterns) {
            if !params.parameters().any(|param| pattern.matches(param.name())) {
                return Err(no_match(text.as_ref(), params));
            }
        }
        Ok(compiled)
    }

    pub(super) fn contains(&self, param: &Param) -> bool {
        self.0.iter().any(|pattern| pattern.matches(param.name()))
    }
}

fn no_match(pattern: &str, params: &Params) -> Error {
    let names: Vec<_> = params.parameters().map(Param::name).collect();
    let advice = if names.iter().any(|name| name.starts_with(pattern)) {
        format!("patterns match whole names, so try `{pattern}*`")
    } else if let [first, .., last] = names[..] {
        format!("the names run from `{first}` to `{last}`")
    } else {
        format!("the names are {names:?}")
    };
    Error::Pattern { pattern: pattern.into(), reason: format!("matches no parameter: {advice}") }
}

/// The patterns of the parameters without weight decay, and of those for the fallback optimizer.
pub(super) fn exceptions(
    params: &Params,
    [no_weight_decay, fallback]: [&[String]; 2],
    fallback_no_weight_decay: bool,
) -> Result<(Patterns, Patterns)> {
    let mut no_weight_decay = Patterns::required(no_weight_decay, params)?;
    // A model's own list may name tensors that only some of its variants have.
    no_weight_decay.0.extend(Patterns::new(&params.hints().no_weight_decay)?.0);
    let mut fallback = Patterns::required(fallback, params)?;
    if fallback_no_weight_decay {
        fallback.0.extend(no_weight_decay.0.clone());
    }
    Ok((no_weight_decay, fallback))
}
