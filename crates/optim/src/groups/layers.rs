//! Numbers each parameter's layer, from 0 at the input. Results follow `Params::parameters`.

use std::collections::BTreeMap;

use gradkiln_backend::{Param, Params};
use regex_lite::Regex;

use crate::{Error, Result};

/// Layers from the model's patterns, as timm's `group_with_matcher`.
pub(super) fn by_pattern(params: &Params) -> Result<Vec<usize>> {
    let patterns = &params.hints().layers;
    let bad_pattern =
        |index: usize, reason| Error::Pattern { pattern: patterns[index].regex.clone(), reason };
    let mut regexes = Vec::new();
    for (index, pattern) in patterns.iter().enumerate() {
        // Python's `match` anchors every alternative at the start, and Rust's does not.
        // The pattern is first compiled alone, as `a)|(b` would break out of the brackets.
        let anchored = Regex::new(&pattern.regex)
            .and_then(|_| Regex::new(&format!("^(?:{})", pattern.regex)))
            .map_err(|error| bad_pattern(index, format!("is not a regular expression: {error}")))?;
        regexes.push(anchored);
    }

    // A layer's key is its pattern's index and the captured numbers. The head's sorts last.
    let key_of = |param: &Param| {
        let mut numbered = regexes.iter().enumerate();
        let found =
            numbered.find_map(|(index, regex)| Some((index, regex.captures(param.name())?)));
        let Some((index, captures)) = found else { return Ok((patterns.len(), Vec::new())) };
        let numbers = captures.iter().skip(1).flatten().map(|capture| {
            let (text, name) = (capture.as_str(), param.name());
            let reason = || format!("captures `{text}` of `{name}`, which is not a number");
            text.parse::<u64>().map_err(|_| bad_pattern(index, reason()))
        });
        Ok((index, numbers.collect::<Result<Vec<_>>>()?))
    };
    let keys = params.parameters().map(key_of).collect::<Result<Vec<_>>>()?;

    let mut layers: BTreeMap<_, usize> = keys.iter().map(|key| (key, 0)).collect();
    let mut latest = 0;
    for ((index, _), layer) in layers.iter_mut().skip(1) {
        latest += usize::from(!patterns.get(*index).is_some_and(|pattern| pattern.joins_previous));
        *layer = latest;
    }
    Ok(keys.iter().map(|key| layers[key]).collect())
}

/// Layers of equal numbers of tensors and then the head, as timm's `auto_group_layers`.
pub(super) fn by_count(
    params: &Params,
    tensors_per_layer: usize,
    num_groups: Option<usize>,
) -> Result<Vec<usize>> {
    let in_head = head_flags(params)?;
    let backbone = in_head.iter().filter(|&&in_head| !in_head).count();
    let per_layer = num_groups.map_or(tensors_per_layer, |layers| backbone.div_ceil(layers)).max(1);

    let mut seen = 0;
    let layer_of = |in_head: bool| {
        seen += usize::from(!in_head);
        if in_head { backbone.div_ceil(per_layer) } else { (seen - 1) / per_layer }
    };
    Ok(in_head.into_iter().map(layer_of).collect())
}

fn head_flags(params: &Params) -> Result<Vec<bool>> {
    let names: Vec<_> = params.parameters().map(Param::name).collect();
    let prefixes = &params.hints().head;
    let is_unused = |prefix: &&String| !names.iter().any(|name| name.starts_with(*prefix));
    if let Some(unused) = prefixes.iter().find(is_unused) {
        let reason = "is the prefix of a head, but starts no parameter's name".into();
        return Err(Error::Pattern { pattern: unused.clone(), reason });
    }

    // With no prefix the head is the last module. In timm it is then the whole model.
    fn module(name: &str) -> &str {
        match name.rsplit_once('.') {
            Some((module, _)) => module,
            None if matches!(name, "weight" | "bias") => "",
            None => name,
        }
    }
    let in_head = |name: &str| match names.last() {
        Some(last) if prefixes.is_empty() => module(name) == module(last),
        _ => prefixes.iter().any(|prefix| name.starts_with(prefix)),
    };
    Ok(names.iter().map(|name| in_head(name)).collect())
}
