//! A file as the examples of a language model.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;

use super::chat::Template;
use super::documents::{self, Document};
use super::{Sequence, Tokenizer};
use crate::messages::counted;
use crate::{Error, Result, ensure};

/// The examples of a file: each prompt or conversation, and each window of a plain text.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Corpus {
    /// In the file's order. Each has a token to train on.
    pub examples: Vec<Sequence>,
    /// For each example, a number that it shares with the rest of its document, and with copies of that.
    pub documents: Vec<usize>,
    /// Whether all are plain text, of which short documents may share a row.
    pub is_plain: bool,
    /// What was cut or left out.
    pub notes: Vec<String>,
}

impl Corpus {
    /// Reads plain text, or JSON Lines or a table with `text`, with `prompt` and `completion`, or
    /// with `messages`. Only completions and the assistant's turns get labels.
    ///
    /// A text goes on in further examples after `max_length` tokens, and anything else is cut there.
    pub fn read(path: &Path, tokenizer: &Tokenizer, max_length: usize) -> Result<Self> {
        ensure!(max_length >= 2, "an example needs at least 2 tokens, not {max_length}");
        let mut corpus = Self::default();
        let documents = documents::read(path, &mut corpus.notes)?;
        corpus.is_plain = documents.iter().all(|(_, it)| matches!(it, Document::Text(_)));
        let has_chat = documents.iter().any(|(_, it)| matches!(it, Document::Chat { .. }));
        let template = has_chat.then(|| Template::of(tokenizer)).transpose()?;
        let end = tokenizer.stop_tokens().first().copied();
        let encode = |(line, document): (usize, Document)| {
            let encoded = Encoder { tokenizer, template: template.as_ref(), end, max_length }
                .encode(&document);
            encoded.map_err(|error| Error::bad_file(path, format!("line {line}: {error}")))
        };
        let encoded: Vec<_> = documents.into_par_iter().map(encode).collect();

        let (count, mut firsts, mut cut, mut empty) = (encoded.len(), HashMap::new(), 0, 0);
        for (index, outcome) in encoded.into_iter().enumerate() {
            let (mut examples, was_cut) = outcome?;
            examples.retain(|example| !example.ids.is_empty());
            (cut, empty) = (cut + usize::from(was_cut), empty + usize::from(examples.is_empty()));
            let checksum = examples.iter().fold(0, |digest, example| example.checksum(digest));
            let document = *firsts.entry(checksum).or_insert(index);
            corpus.documents.extend(examples.iter().map(|_| document));
            corpus.examples.extend(examples);
        }
        if cut > 0 {
            corpus
                .notes
                .push(format!("cut {cut} of {} to {max_length} tokens", counted(count, "example")));
        }
        let advice = if cut > 0 { ": raise `--max-length`" } else { "" };
        ensure!(empty < count, path, "it has no token to train on{advice}");
        if empty > 0 {
            corpus.notes.push(format!(
                "left out {} with no token to train on{advice}",
                counted(empty, "example")
            ));
        }
        Ok(corpus)
    }
}

struct Encoder<'a> {
    tokenizer: &'a Tokenizer,
    template: Option<&'a Template<'a>>,
    /// The token that follows a text or a completion.
    end: Option<u32>,
    max_length: usize,
}

impl Encoder<'_> {
    /// A document's examples, and whether it was cut.
    fn encode(&self, document: &Document) -> Result<(Vec<Sequence>, bool)> {
        let ended = |mut tokens: Vec<u32>| {
            tokens.extend(self.end.filter(|end| tokens.last() != Some(end)));
            tokens
        };
        let (tokens, is_trained) = match (document, self.template) {
            (Document::Text(text), _) if !text.trim().is_empty() => {
                let tokens = ended(self.tokenizer.encode(text, true)?);
                // Neighbours overlap by one token, so that each is predicted once.
                let window =
                    |start: usize| &tokens[start..tokens.len().min(start + self.max_length + 1)];
                let windows = (0..tokens.len()).step_by(self.max_length).map(window);
                return Ok((
                    windows.map(|tokens| Sequence::predicting(tokens, |_| true)).collect(),
                    false,
                ));
            }
            (Document::Completion { prompt, completion }, _) if !completion.is_empty() => {
                // Apart, as generation will have only the prompt. It starts an empty one as this does.
                let mut prompt = self.tokenizer.encode(prompt, true)?;
                prompt.extend(self.end.filter(|_| prompt.is_empty()));
                let completion = ended(self.tokenizer.encode(completion, false)?);
                let is_trained = [vec![false; prompt.len()], vec![true; completion.len()]].concat();
                ([prompt, completion].concat(), is_trained)
            }
            (Document::Chat { messages, answers }, Some(template)) => {
                template.encode(messages, answers)?
            }
            _ => return Ok((Vec::new(), false)),
        };
        let kept = &tokens[..tokens.len().min(self.max_length)];
        Ok((
            vec![Sequence::predicting(kept, |at| is_trained[at])],
            is_trained[kept.len()..].contains(&true),
        ))
    }
}
