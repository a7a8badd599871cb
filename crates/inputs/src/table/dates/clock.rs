//! Times of day.

use jiff::civil::Time;

/// The seconds since midnight and the offset from UTC of `14:30`, `2:30 PM` or `143000.5+02:00`.
pub(super) fn parse_clock(text: &str) -> Option<(f64, f64)> {
    let is_separator = |c| matches!(c, ':' | '.' | ',' | 'h' | '時' | '时' | '分' | '秒');
    let end = text.find(|c: char| !c.is_ascii_digit() && !is_separator(c)).unwrap_or(text.len());
    let mut fields = text[..end].trim_end_matches(is_separator).splitn(3, is_separator);
    let (hour, minute, second) = (fields.next()?, fields.next(), fields.next());
    let time: Time = match (hour, minute, second) {
        // ISO 8601 may leave out the colons.
        (_, _, None) if hour.len() > 2 => text[..end].parse().ok()?,
        _ if hour.len() == 2 && text[2..].starts_with(':') && hour != "24" => {
            text[..end].parse().ok()?
        }
        ("24", Some("00"), None | Some("00")) => return Some((86_400.0, offset(&text[end..])?)),
        _ if hour.is_empty() => return None,
        _ => format!("{hour:0>2}:{}:{}", minute.unwrap_or("00"), second.unwrap_or("00"))
            .parse()
            .ok()?,
    };
    let seconds = time.duration_since(Time::midnight()).as_secs_f64();
    let rest = text[end..].trim_start();
    for (word, start) in [("am", 0.0), ("a.m.", 0.0), ("pm", 43_200.0), ("p.m.", 43_200.0)] {
        if let Some((first, zone)) = rest.split_at_checked(word.len())
            && first.eq_ignore_ascii_case(word)
            && !zone.starts_with(char::is_alphabetic)
        {
            return (time.hour() <= 12).then_some((seconds % 43_200.0 + start, offset(zone)?));
        }
    }
    Some((seconds, offset(rest)?))
}

/// Of `Z`, `+02:00` or `GMT-0500 (EST)`. A name alone, such as `IST`, may mean several, and is 0.
pub(super) fn offset(zone: &str) -> Option<f64> {
    let zone = zone.split(['[', '(']).next()?.trim();
    let number = zone.trim_matches(|c: char| c.is_ascii_uppercase() || c == ' ' || c == 'z');
    if number.is_empty() {
        return (zone.len() <= 5).then_some(0.0);
    }
    let (sign, digits) = match number.strip_prefix('+') {
        Some(digits) => (1.0, digits),
        None => (-1.0, number.strip_prefix('-')?),
    };
    let unsplit = || digits.split_at_checked(2).filter(|_| digits.len() == 4);
    let (hours, minutes) = digits.split_once(':').or_else(unsplit).unwrap_or((digits, "0"));
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    let seconds = f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0;
    (hours <= 18 && minutes < 60).then_some(sign * seconds)
}
