//! Conversations, written out by the model's own template.

use std::collections::BTreeMap;
use std::ops::Range;

use minijinja::{Environment, ErrorKind, Value};
use serde::{Deserialize, Serialize};

use super::Tokenizer;
use crate::{Error, Result, ensure};

/// Stands for an answer while its place is found. It starts and ends as no text does.
const MARKER: &str = "\u{e000}\u{e001}";

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// `system`, `user` or `assistant`, or another that the template knows.
    pub role: String,
    /// What is said.
    pub content: String,
    /// Any other keys, for the template.
    #[serde(flatten)]
    others: BTreeMap<String, serde_json::Value>,
}

impl Message {
    /// One with no other keys.
    pub fn new(role: &str, content: &str) -> Self {
        Self { role: role.into(), content: content.into(), others: BTreeMap::new() }
    }
}

pub(super) struct Template<'a> {
    tokenizer: &'a Tokenizer,
    environment: Environment<'a>,
}

fn failed(error: minijinja::Error) -> Error {
    Error::BadArgument(format!("the model's chat template failed: {error}"))
}

impl<'a> Template<'a> {
    pub(super) fn of(tokenizer: &'a Tokenizer) -> Result<Self> {
        let stored = tokenizer.settings.get("chat_template").unwrap_or(&serde_json::Value::Null);
        let named = stored.as_array().into_iter().flatten().find(|it| it["name"] == "default");
        let Some(source) = named.map_or(stored, |it| &it["template"]).as_str() else {
            let reason = "this model has no chat template: choose an instruction-tuned one, or give it plain text";
            return Err(Error::BadArgument(reason.into()));
        };
        // As `transformers` sets up Jinja.
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_template("chat", source).map_err(failed)?;
        Ok(Self { tokenizer, environment })
    }

    fn render(&self, messages: &[Message], asks: bool) -> Result<String> {
        let mut context = BTreeMap::from([
            ("messages", Value::from_serialize(messages)),
            ("add_generation_prompt", asks.into()),
        ]);
        for name in ["bos_token", "eos_token", "pad_token", "unk_token"] {
            context.extend(self.tokenizer.special(name).map(|text| (name, text.into())));
        }
        self.environment.get_template("chat").and_then(|it| it.render(context)).map_err(failed)
    }

    /// The tokens of a conversation, and whether each belongs to one of the `answers` or ends it.
    pub(super) fn encode(
        &self,
        messages: &[Message],
        answers: &[usize],
    ) -> Result<(Vec<u32>, Vec<bool>)> {
        let text = self.render(messages, false)?;
        let encoding = self.tokenizer.encode_with_offsets(&text)?;
        let (ids, offsets) = (encoding.get_ids(), encoding.get_offsets());
        let mut is_trained = vec![false; ids.len()];
        for &answer in answers {
            let Range { start, end } = self.place_of(messages, answer, &text)?;
            let first = offsets.partition_point(|token| token.1 <= start && token.0 < start);
            let after = offsets.partition_point(|token| token.0 < end);
            let is_blank = |at: &usize| {
                text.get(offsets[*at].0..offsets[*at].1).is_some_and(|it| it.trim().is_empty())
            };
            let closing = (after..ids.len())
                .find(|at| !is_blank(at))
                .filter(|&at| self.tokenizer.is_special(ids[at]));
            is_trained[first.min(after)..closing.map_or(after, |at| at + 1)].fill(true);
        }
        Ok((ids.into(), is_trained))
    }

    /// The part of `text` that changes with one message's content. Rendering the messages before it
    /// would not do, as some templates write the last turn in another way.
    fn place_of(&self, messages: &[Message], index: usize, text: &str) -> Result<Range<usize>> {
        let mut marked = messages.to_vec();
        marked[index].content = MARKER.into();
        let marked = self.render(&marked, false)?;
        ensure!(marked != text, "the model's chat template leaves out message {}", index + 1);
        let (ours, theirs) = (text.as_bytes(), marked.as_bytes());
        let start = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
        let ending = ours[start..].iter().rev().zip(theirs[start..].iter().rev());
        Ok(start..ours.len() - ending.take_while(|(a, b)| a == b).count())
    }
}

impl Tokenizer {
    /// The tokens that ask the model for the assistant's next turn.
    pub fn encode_chat(&self, messages: &[Message]) -> Result<Vec<u32>> {
        self.encode(&Template::of(self)?.render(messages, true)?, false)
    }
}
