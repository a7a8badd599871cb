//! Free text as hashed n-grams. Stored models depend on every detail of this.

use crc32c::{crc32c, crc32c_append};
use foldhash::HashSet;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The CRC-32C of each distinct token of the lower-cased NFKC text, the most telling first: words,
/// then pairs as `one two`, then with `char_grams` each four letters of a longer word, as `#abcd`.
pub(super) fn token_hashes(text: &str, char_grams: bool) -> Vec<u32> {
    let text = match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => String::from_iter(text.nfkc()).to_lowercase(),
    };
    let words = Vec::from_iter(words(&text));
    let mut hashes = Vec::from_iter(words.iter().map(|word| crc32c(word.as_bytes())));
    for (first, second) in words.iter().skip(1).enumerate() {
        hashes.push(crc32c_append(crc32c_append(hashes[first], b" "), second.as_bytes()));
    }
    for word in words.iter().filter(|word| char_grams && word.chars().nth(4).is_some()) {
        let bounds = || word.char_indices().map(|(at, _)| at).chain([word.len()]);
        let grams = bounds().zip(bounds().skip(4)).map(|(start, end)| &word[start..end]);
        hashes.extend(grams.map(|gram| crc32c_append(crc32c(b"#"), gram.as_bytes())));
    }
    let mut seen = HashSet::with_capacity_and_hasher(hashes.len(), Default::default());
    hashes.retain(|&hash| seen.insert(hash));
    hashes
}

/// About how many words a reader would count. An address or a code without spaces is one.
pub(super) fn word_count(text: &str) -> usize {
    let spaced = text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    spaced.max(text.chars().filter(|&letter| is_unspaced(letter)).count() / 2)
}

/// Runs of letters and digits. A character of a script without spaces is a word, as is a symbol.
fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_symbol = |c| matches!(c, '$' | '£' | '€' | '%' | '☀'..='➿' | '🌀'..='\u{1faff}');
    let stands_alone = move |c| is_unspaced(c) || is_symbol(c);
    let joins = move |c: char| (c.is_alphanumeric() || is_combining_mark(c)) && !stands_alone(c);
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric() && !stands_alone(c));
        let first = rest.chars().next()?;
        let length = match stands_alone(first) {
            true => first.len_utf8(),
            false => rest.find(|c| !joins(c)).unwrap_or(rest.len()),
        };
        let word;
        (word, rest) = rest.split_at(length);
        Some(word)
    })
}

/// Thai, Lao, Myanmar, Khmer, kana and Han.
fn is_unspaced(letter: char) -> bool {
    matches!(letter as u32, 0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3040..=0x30ff
        | 0x3400..=0x9fff | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x2_0000..=0x3_ffff)
}
