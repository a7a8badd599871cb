//! A model's `tokenizer.json`, with what its other files say about special tokens and chat.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokenizers::{Encoding, PostProcessor, TruncationDirection};

use super::Sequence;
use crate::table::Table;
use crate::{Error, Result, ensure};

const TOKENIZER: &str = "tokenizer.json";
const CONFIG: &str = "tokenizer_config.json";
const SPECIAL_TOKENS: &str = "special_tokens_map.json";
const GENERATION: &str = "generation_config.json";
const TEMPLATE: &str = "chat_template.jinja";

/// A long text is tokenized in pieces of about this many bytes, side by side and in little memory.
const PIECE: usize = 1 << 16;

/// It is stored as the texts of its files, by name.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Files", into = "Files")]
pub struct Tokenizer {
    files: Arc<Files>,
    inner: Arc<tokenizers::Tokenizer>,
    /// The keys of its JSON files but the first. Those of `tokenizer_config.json` win.
    pub(super) settings: serde_json::Map<String, Value>,
}

type Files = BTreeMap<String, String>;

impl std::fmt::Debug for Tokenizer {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_tuple("Tokenizer").field(&self.files.keys()).finish()
    }
}

impl TryFrom<Files> for Tokenizer {
    type Error = String;

    fn try_from(files: Files) -> Result<Self, String> {
        let damaged = |name: &str, error: &dyn std::fmt::Display| {
            format!("its `{name}` cannot be read: {error}")
        };
        let json = files.get(TOKENIZER).ok_or(format!(
            "there is no `{TOKENIZER}`: write one in Python with `AutoTokenizer.from_pretrained(…).save_pretrained(…)`"
        ))?;
        let mut inner =
            json.parse::<tokenizers::Tokenizer>().map_err(|error| damaged(TOKENIZER, &error))?;
        inner
            .with_padding(None)
            .with_truncation(None)
            .map_err(|error| damaged(TOKENIZER, &error))?;
        let mut settings = serde_json::Map::new();
        for name in [GENERATION, SPECIAL_TOKENS, CONFIG]
            .into_iter()
            .filter(|name| files.contains_key(*name))
        {
            settings.append(
                &mut serde_json::from_str(&files[name]).map_err(|error| damaged(name, &error))?,
            );
        }
        settings
            .extend(files.get(TEMPLATE).map(|text| ("chat_template".into(), text.as_str().into())));
        Ok(Self { files: files.into(), inner: inner.into(), settings })
    }
}

impl From<Tokenizer> for Files {
    fn from(tokenizer: Tokenizer) -> Self {
        Arc::unwrap_or_clone(tokenizer.files)
    }
}

fn failed(error: tokenizers::Error) -> Error {
    Error::BadArgument(format!("the tokenizer failed: {error}"))
}

impl Tokenizer {
    /// The files that it reads. Only the first is required.
    pub const FILES: [&str; 5] = [TOKENIZER, CONFIG, SPECIAL_TOKENS, GENERATION, TEMPLATE];

    /// Reads a model's folder. `eos_token_id` is that key of its `config.json`, for files that name no such token.
    pub fn open(folder: &Path, eos_token_id: Option<&Value>) -> Result<Self> {
        let mut files = Files::new();
        for path in Self::FILES.map(|name| folder.join(name)).iter().filter(|path| path.exists()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into();
            files.insert(name, std::fs::read_to_string(path).map_err(Error::unreadable(path))?);
        }
        if let Some(ids) = eos_token_id {
            files
                .entry(GENERATION.into())
                .or_insert(serde_json::json!({ "eos_token_id": ids }).to_string());
        }
        files.try_into().map_err(|reason: String| Error::bad_file(folder, reason))
    }

    /// The name and the text of each of its files.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let known = self.files.iter().filter(|(name, _)| Self::FILES.contains(&name.as_str()));
        known.map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// One more than the largest token.
    pub fn vocabulary(&self) -> usize {
        self.inner.get_vocab(true).into_values().max().map_or(0, |last| last as usize + 1)
    }

    /// The text of a special token such as `eos_token`.
    pub(super) fn special(&self, name: &str) -> Option<&str> {
        let token = self.settings.get(name)?;
        token.as_str().or(token["content"].as_str())
    }

    /// The tokens that end a text. The first is the one that training appends.
    pub fn stop_tokens(&self) -> Vec<u32> {
        let named = self.special("eos_token").and_then(|text| self.inner.token_to_id(text));
        let listed = self
            .settings
            .get("eos_token_id")
            .map(|ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice));
        named
            .into_iter()
            .chain(listed.into_iter().flatten().filter_map(|id| Some(id.as_u64()? as u32)))
            .collect()
    }

    pub(super) fn is_special(&self, id: u32) -> bool {
        self.inner
            .get_added_vocabulary()
            .get_added_tokens_decoder()
            .get(&id)
            .is_some_and(|it| it.special)
    }

    pub(super) fn encode_with_offsets(&self, text: &str) -> Result<Encoding> {
        self.inner.encode(text, false).map_err(failed)
    }

    /// The tokens of `text`, after any that the model wants at the start if it `is_start`.
    pub fn encode(&self, text: &str, is_start: bool) -> Result<Vec<u32>> {
        let encode = |(index, piece): (usize, &str)| {
            Ok(self
                .inner
                .encode_fast(piece, is_start && index == 0)
                .map_err(failed)?
                .get_ids()
                .to_vec())
        };
        Ok(pieces(text)
            .into_par_iter()
            .enumerate()
            .map(encode)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// One text or a pair with the model's special tokens, and whether it was cut to `max_length`.
    /// Of a pair the longer is cut first, as in `transformers`.
    pub fn encode_texts(
        &self,
        first: &str,
        second: Option<&str>,
        max_length: usize,
    ) -> Result<(Sequence, bool)> {
        let added =
            self.inner.get_post_processor().map_or(0, |it| it.added_tokens(second.is_some()));
        ensure!(
            max_length > added,
            "a length of {max_length} leaves no room beside the {added} special tokens"
        );
        let encode = |text| self.inner.encode_fast(text, false).map_err(failed);
        let (mut first, mut second) = (encode(first)?, second.map(encode).transpose()?);
        let (room, lengths) =
            (max_length - added, [first.len(), second.as_ref().map_or(0, Encoding::len)]);
        let shorter = usize::from(lengths[1] < lengths[0]);
        let for_shorter = lengths[shorter].min(room / 2);
        for (index, part) in [Some(&mut first), second.as_mut()].into_iter().flatten().enumerate() {
            part.truncate(
                if index == shorter { for_shorter } else { room - for_shorter },
                0,
                TruncationDirection::Right,
            );
            part.take_overflowing();
        }
        let whole = self.inner.post_process(first, second, true).map_err(failed)?;
        ensure!(!whole.is_empty(), "the tokenizer gives an empty text no token");
        let sequence = Sequence {
            ids: whole.get_ids().into(),
            segments: whole.get_type_ids().into(),
            labels: Vec::new(),
        };
        Ok((sequence, lengths[0] + lengths[1] > room))
    }

    /// [`encode_texts`](Self::encode_texts) for one or two `columns` of these `rows`, with the number that were cut.
    pub fn encode_rows(
        &self,
        table: &Table,
        columns: &[String],
        rows: &[usize],
        max_length: usize,
    ) -> Result<(Vec<Sequence>, usize)> {
        let encode = |&row: &usize| {
            let cell =
                |index| columns.get(index).map(|name: &String| table.cell(row, name)).transpose();
            self.encode_texts(cell(0)?.unwrap_or_default(), cell(1)?, max_length)
        };
        let encoded = rows.par_iter().map(encode).collect::<Result<Vec<_>>>()?;
        let cut = encoded.iter().filter(|(_, was_cut)| *was_cut).count();
        Ok((encoded.into_iter().map(|(sequence, _)| sequence).collect(), cut))
    }

    /// Returns a function that takes each token after the `prompt`, and gives the text that it completes.
    pub fn decoder(&self, prompt: &[u32]) -> Result<impl FnMut(u32) -> Result<String> + use<'_>> {
        let mut stream = self.inner.decode_stream(true);
        let mut step = move |id| Ok(stream.step(id).map_err(failed)?.unwrap_or_default());
        // Whether a token starts with a space may depend on those before it.
        prompt.iter().try_for_each(|&id| step(id).map(drop))?;
        Ok(step)
    }
}

/// Cut where a letter meets a line break or a space, which no token spans.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > 2 * PIECE {
        let window = &text.as_bytes()[PIECE..2 * PIECE];
        let cut_before =
            |gap| window.windows(2).position(|it| it[0].is_ascii_alphabetic() && it[1] == gap);
        let cut =
            cut_before(b' ').or(cut_before(b'\n')).or(window.iter().position(|&it| it == b'\n'));
        let piece;
        (piece, text) = text.split_at(text.ceil_char_boundary(PIECE + cut.unwrap_or(0) + 1));
        pieces.push(piece);
    }
    pieces.push(text);
    pieces
}
