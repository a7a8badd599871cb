//! Recognising dates, however they are spelled.

use jiff::fmt::strtime::BrokenDownTime;

pub(super) const SEPARATORS: [char; 5] = ['-', '/', '.', ',', ' '];

/// What may follow a number within a date.
const SUFFIXES: [&str; 7] = ["st", "nd", "rd", "th", "年", "月", "日"];

/// A year before or after a day and a month. A weekday may lead, and a time may follow.
pub(crate) fn is_date(cell: &str) -> bool {
    let mut parts = parts(cell).filter(|part| !is_name(part, "%a", "%A") && !is_suffix(part));
    let (Some(first), Some(middle), Some(last)) = (parts.next(), parts.next(), parts.next()) else {
        return false;
    };
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_month = |part: &str| is_name(part, "%b", "%B");
    let is_day_or_month = |part| BrokenDownTime::parse("%d", part).is_ok() || is_month(part);
    // With a short year, `1.2.10` is more likely a version, and `10:30:15` is a time.
    let day = cell.split_whitespace().next().unwrap_or_default();
    let allows_short_year = is_month(first)
        || is_month(middle)
        || day.matches('/').count() == 2
        || (day.len() == 8 && day.matches(['.', '-']).count() == 2);
    let is_year =
        |part: &str| is_digits(part) && (part.len() == 4 || (part.len() == 2 && allows_short_year));
    is_day_or_month(middle)
        && ((is_year(first) && is_day_or_month(last)) || (is_day_or_month(first) && is_year(last)))
}

/// The runs of digits and of letters.
pub(super) fn parts(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(SEPARATORS);
        let is_digit = rest.chars().next()?.is_ascii_digit();
        let ends_run = |letter: char| {
            if is_digit { !letter.is_ascii_digit() } else { !letter.is_alphabetic() }
        };
        let (part, after) = rest.split_at(rest.find(ends_run).unwrap_or(rest.len()));
        rest = after;
        Some(part).filter(|part| !part.is_empty())
    })
}

/// Whether `word` is a name in the `full` format, or is cut from one no shorter than the `short`.
pub(super) fn is_name(word: &str, short: &str, full: &str) -> bool {
    let name = BrokenDownTime::parse_prefix(short, word).and_then(|(time, _)| time.to_string(full));
    name.is_ok_and(|name| name.to_lowercase().starts_with(&word.to_ascii_lowercase()))
}

pub(super) fn is_suffix(word: &str) -> bool {
    SUFFIXES.iter().any(|suffix| suffix.eq_ignore_ascii_case(word))
}
