//! Texts as the tokens of a pretrained model.

mod chat;
mod corpus;
mod documents;
mod sequence;
mod tokenizer;

pub use chat::Message;
pub use corpus::Corpus;
pub use sequence::{IGNORED, Sequence, pack};
pub use tokenizer::Tokenizer;
