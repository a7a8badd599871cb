//! All that lies around the network: from a file to its inputs, and from its outputs to an answer.

use std::fmt;

use gradkiln_data::inputs::card::Answers;

use super::examples::{Examples, Origin};
use super::inputs::{INPUTS, Input, InputKind, NewData, READS};
use super::new_data::Inputs;
use super::objectives::{Objective, objective_of};
use super::signature::Signature;
use crate::job::Card;
use crate::recipe::Source;
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub(super) input_name: &'static str,
    pub(crate) input: Box<dyn Input>,
    pub(crate) signature: Signature,
    pub(crate) objective: Box<dyn Objective>,
    /// How `predict` shows the outputs. A model without any is for `generate`.
    pub(crate) answers: Option<Answers>,
}

impl Pipeline {
    pub(super) fn from_card(card: &Card) -> Result<Self> {
        let (kind, signature) = (input_kind(card)?, card.fields::<Signature>()?);
        let objective = objective_of(&signature.head).ok_or_else(|| {
            card.damaged(format!("its keys make no objective `{}`", signature.head.objective))
        })?;
        let (input, answers) = ((kind.from_card)(card)?, Answers::of(&signature.head));
        Ok(Self { input_name: kind.name, input, signature, objective, answers })
    }

    /// Reads `data` as the training data was read. Unless it `is_labelled`, targets are dummies.
    pub(crate) fn read(
        &self,
        data: &Inputs,
        is_labelled: bool,
        notes: &mut Vec<String>,
    ) -> Result<Examples> {
        let takes =
            |key| INPUTS.iter().any(|it| it.name == self.input_name && it.keys.contains(&key));
        if let Some(key) = data.keys().find(|key| !takes(key)) {
            let (flag, takers) = (key.replace("data.", "--").replace('_', "-"), takers_of(key));
            let message = format!("`{flag}` is for {takers}, and this model reads {self}");
            return Err(Error::BadInput(message));
        }
        let (source, signature) = (Source::find(&data.source)?, &self.signature);
        self.input.read(&NewData { source, data, signature, is_labelled }, notes)?.ok_or_else(
            || {
                let source = &data.source;
                let message = "is not the kind of data that this model reads";
                Error::BadInput(format!("{source} {message}, which is {self}"))
            },
        )
    }

    /// The columns that training left out as identifiers, as far as `origin` has them.
    pub(crate) fn identifiers(&self, origin: &dyn Origin) -> Vec<&str> {
        let names = self.input.identifiers().iter().map(String::as_str);
        names.filter(|name| origin.column(name).is_ok()).collect()
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = Vec::from_iter(self.signature.input.iter().map(i64::to_string)).join("×");
        write!(out, "{}{}", self.input.describe(&size), self.objective.describe())
    }
}

/// The kind of the card's input.
pub(super) fn input_kind(card: &Card) -> Result<&'static InputKind> {
    let name = card.entries.get(READS).and_then(|reads| reads["kind"].as_str());
    let kind = INPUTS.iter().find(|kind| Some(kind.name) == name);
    Ok(kind.ok_or_else(|| card.damaged(format!("`{READS}` names no known kind of data")))?)
}

/// The kinds of data that take a recipe's `key`, in words.
pub(super) fn takers_of(key: &str) -> String {
    let takers = INPUTS.iter().filter(|kind| kind.keys.contains(&key));
    Vec::from_iter(takers.map(|kind| kind.noun)).join(" and ")
}
