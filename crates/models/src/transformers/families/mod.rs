//! Each family turns its configuration into a [`Spec`], with the defaults of `transformers`.

mod bert;
mod distilbert;
mod gpt2;
mod llama;

use super::keys::{Keys, Parsed};
use super::spec::Spec;

type Describe = fn(Keys) -> Parsed<Spec>;

/// By `model_type`.
pub(super) const FAMILIES: &[(&str, Describe)] = &[
    ("bert", bert::bert),
    ("distilbert", distilbert::distilbert),
    ("roberta", |keys| bert::roberta(keys, "RobertaForSequenceClassification")),
    ("xlm-roberta", |keys| bert::roberta(keys, "XLMRobertaForSequenceClassification")),
    ("gpt2", gpt2::gpt2),
    ("llama", llama::llama),
    ("qwen2", llama::qwen2),
    ("qwen3", llama::qwen3),
];
