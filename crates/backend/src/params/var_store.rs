use std::collections::HashMap;
use std::sync::PoisonError;

use tch::nn::VarStore;

use crate::{Error, Params, Result, shim};

impl Params {
    /// The tensors of a `tch` model: parameters in order of creation, then buffers by name.
    ///
    /// Variables that are added to the store later are not included.
    pub fn from_var_store(store: &VarStore) -> Result<Self> {
        let variables = store.variables_.lock().unwrap_or_else(PoisonError::into_inner);
        let mut creation_order = HashMap::new();
        for (position, variable) in variables.trainable_variables.iter().enumerate() {
            creation_order.entry(shim::identity(&variable.tensor)).or_insert(position);
        }

        let mut named: Vec<_> = variables
            .named_variables
            .iter()
            .map(|(name, tensor)| (creation_order.get(&shim::identity(tensor)), name, tensor))
            .collect();
        named.sort_by_key(|&(position, name, _)| (position.is_none(), position, name));

        let mut params = Self::new(store.device());
        for (position, name, tensor) in named {
            // `tch` renames the second tensor of a name to `name__N` without a word.
            if let Some((first, number)) = name.rsplit_once("__")
                && number.parse::<usize>().is_ok()
                && variables.named_variables.contains_key(first)
            {
                return Err(Error::DuplicateName(first.to_owned()));
            }
            params.register(name.clone(), tensor, position.is_none())?;
        }
        Ok(params)
    }
}
