//! Reading the keys of a `config.json`. Each error names the key.

use gradkiln_backend::Options;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::nonlinearity::Nonlinearity;

pub(super) type Parsed<T> = Result<T, String>;

/// Far past any real model, and small enough that no product of two sizes overflows.
const MAX_SIZE: i64 = 1 << 24;

#[derive(Clone, Copy)]
pub(super) struct Keys<'a>(pub(super) &'a Options);

impl<'a> Keys<'a> {
    /// A null counts as absent.
    pub(super) fn find(self, key: &str) -> Option<&'a Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    pub(super) fn get<T: DeserializeOwned>(self, key: &str, default: T) -> Parsed<T> {
        self.find(key)
            .map_or(Ok(default), T::deserialize)
            .map_err(|error| format!("`{key}`: {error}"))
    }

    pub(super) fn size(self, key: &str, default: i64) -> Parsed<i64> {
        match self.get(key, default)? {
            size @ 1..=MAX_SIZE => Ok(size),
            size => Err(format!("`{key}` must be from 1 to {MAX_SIZE}, not {size}")),
        }
    }

    pub(super) fn probability(self, key: &str, default: f64) -> Parsed<f64> {
        let value = Some(self.get(key, default)?).filter(|value| (0.0..1.0).contains(value));
        value.ok_or_else(|| format!("`{key}` must be at least 0 and below 1"))
    }

    pub(super) fn activation(self, key: &str, default: &str) -> Parsed<Nonlinearity> {
        match self.get(key, default.to_owned())?.as_str() {
            "gelu" => Ok(Nonlinearity::Gelu),
            "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => Ok(Nonlinearity::GeluTanh),
            "relu" => Ok(Nonlinearity::Relu),
            "silu" | "swish" => Ok(Nonlinearity::Silu),
            other => Err(format!("`{key}` is `{other}`, which is not implemented")),
        }
    }

    /// Refuses any other value than the one that is implemented, as it would change the result.
    pub(super) fn fixed(self, key: &str, implemented: impl Into<Value>) -> Parsed<()> {
        let implemented = implemented.into();
        let is_same = |value: &Value| {
            *value == implemented || (value.is_number() && value.as_f64() == implemented.as_f64())
        };
        match self.find(key).filter(|value| !is_same(value)) {
            Some(value) => {
                Err(format!("`{key}` is {value}, and only {implemented} is implemented"))
            }
            None => Ok(()),
        }
    }
}
