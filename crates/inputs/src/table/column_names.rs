//! What the name of a column says of its values.

/// The lower-case words of `user_id`, `User ID` and `userId`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip([' '].into_iter().chain(name.chars())) {
        if before.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether one of the words of `name` is among `wanted`, perhaps with a number as in `date2`.
pub(super) fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.trim_matches(char::is_numeric)))
}

pub(super) fn ends_in_word(name: &str, wanted: &[&str]) -> bool {
    words(name).last().is_some_and(|word| wanted.contains(&word.as_str()))
}
