//! Continuing a text, a byte or a token at a time.

use gradkiln_backend::Tensor;
use gradkiln_backend::internal::catch_panic;
use gradkiln_data::text::Message;
use gradkiln_models::transformers::Cache;

use super::Model;
use super::sampling::Sampling;
use crate::error::require;
use crate::{Error, Result};

/// What a decoder goes on from.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Prompt<'a> {
    /// A text to continue.
    Text(&'a str),
    /// A conversation to answer, in the model's own template.
    Chat(&'a [Message]),
}

impl Model {
    /// Whether it is a decoder, for [`generate_text`](Self::generate_text).
    pub fn is_decoder(&self) -> bool {
        self.predictor.decoder.is_some()
    }

    /// The endless bytes that a byte model writes after `prompt`, or after a line break if that is
    /// empty. A `temperature` of 0 always takes the likeliest byte, and 1 samples from the model's own probabilities.
    pub fn generate(
        &self,
        prompt: &[u8],
        temperature: f64,
        seed: u64,
    ) -> Result<impl Iterator<Item = Result<u8>> + use<'_>> {
        self.generate_bytes(prompt, &Sampling::default().temperature(temperature).seed(seed))
    }

    /// As [`generate`](Self::generate), with every option of sampling.
    pub fn generate_bytes(
        &self,
        prompt: &[u8],
        sampling: &Sampling,
    ) -> Result<impl Iterator<Item = Result<u8>> + use<'_>> {
        let pipeline = &self.predictor.pipeline;
        require(
            self.network.reads_bytes(),
            format!("only a byte model or a decoder can generate, and this one reads {pipeline}"),
        )?;
        let prompt = if prompt.is_empty() { b"\n" } else { prompt };
        let (mut window, mut draw) =
            (Vec::from_iter(prompt.iter().map(|&it| i64::from(it))), sampling.sampler()?);
        Ok(std::iter::repeat_with(move || {
            window.drain(..window.len().saturating_sub(self.input_shape()[0] as usize));
            let logits = self.forward(&Tensor::f_from_slice(&window)?.f_unsqueeze(0)?)?;
            let byte = draw(&logits.f_select(1, -1)?)?;
            window.push(byte as i64);
            Ok(byte as u8)
        }))
    }

    /// The text of each token that a decoder writes, until a stop token or the end of its context.
    /// A token that ends within a character gives an empty text, and a later one the whole character.
    pub fn generate_text(
        &self,
        prompt: Prompt,
        sampling: &Sampling,
    ) -> Result<impl Iterator<Item = Result<String>> + use<'_>> {
        let pipeline = &self.predictor.pipeline;
        let Some((decoder, tokenizer)) =
            self.predictor.decoder.as_ref().zip(pipeline.input.tokenizer())
        else {
            return Err(Error::BadInput(format!(
                "only a decoder writes tokens, and this model reads {pipeline}"
            )));
        };
        let stops = tokenizer.stop_tokens();
        let mut unseen = match prompt {
            Prompt::Text(text) => tokenizer.encode(text, true)?,
            Prompt::Chat(messages) => tokenizer.encode_chat(messages)?,
        };
        // The end of one text is where the next begins.
        unseen.extend(stops.first().filter(|_| unseen.is_empty()));
        let (count, context) = (unseen.len(), decoder.context());
        require(
            (1..=context).contains(&count),
            format!("the prompt has {count} tokens, and the model reads from 1 to {context}"),
        )?;

        let (mut decode, mut draw, mut cache) =
            (tokenizer.decoder(&unseen)?, sampling.sampler()?, Cache::default());
        let mut step = move || {
            let ids = std::mem::take(&mut unseen);
            if ids.is_empty() || cache.tokens() + ids.len() > context {
                return Ok(None);
            }
            let token = draw(&catch_panic(|| decoder.next_logits(&mut cache, &ids))?)? as u32;
            if stops.contains(&token) {
                return Ok(None);
            }
            unseen.push(token);
            Ok(Some(decode(token)?))
        };
        Ok(std::iter::from_fn(move || step().transpose()))
    }
}
