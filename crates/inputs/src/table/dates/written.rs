//! The fields of a date as one cell writes them.

use jiff::fmt::strtime::BrokenDownTime;

use super::clock::{offset, parse_clock};
use super::recognise::{SEPARATORS, is_name, is_suffix, parts};

#[derive(Clone, Copy)]
pub(super) struct Written {
    pub(super) day: Day,
    /// The seconds since midnight, and the offset from UTC.
    pub(super) clock: (f64, f64),
}

#[derive(Clone, Copy)]
pub(super) enum Day {
    /// A time of day alone.
    Absent,
    /// A year and a month.
    Month([i16; 2]),
    /// A year, a month and a day.
    Known([i16; 3]),
    Unordered(Unordered),
}

/// Three numbers such as `03/04/2020`, whose order the column has to show.
#[derive(Clone, Copy)]
pub(super) struct Unordered {
    pub(super) fields: [i16; 3],
    pub(super) has_short_year: bool,
    pub(super) has_dots: bool,
}

#[derive(Clone, Copy)]
enum Field {
    /// Of one or two digits.
    Short(i16),
    Year(i16),
    Month(i16),
}

impl Written {
    pub(super) fn parse(cell: &str) -> Option<Self> {
        let digits = cell.bytes().take_while(u8::is_ascii_digit).count();
        let rest = &cell[digits..];
        if digits <= 2 && (rest.starts_with(':') || is_hour_suffix(rest)) {
            // `09:00-17:00` is a range, and not a time with an offset.
            let clock = parse_clock(cell).filter(|_| !cell.contains('-'))?;
            return Some(Self { day: Day::Absent, clock });
        }
        let (day, rest) = if digits == 8 && rest.starts_with(['T', ' ']) && rest.len() > 4 {
            let [year, month, day] = [0..4, 4..6, 6..8].map(|range| cell[range].parse().ok());
            (Day::Known([year?, month?, day?]), rest)
        } else {
            split_day(cell)?
        };
        if rest == "Z" || rest.trim_start().starts_with(['(', '（', '+']) {
            return Some(Self { day, clock: (0.0, offset(&rest.replace('（', "("))?) });
        }
        let time = rest.trim_start_matches([' ', ',', 'T', ':', '_', '-', '@', '.']);
        let time = time.strip_prefix("at ").unwrap_or(time);
        let clock = if time.is_empty() { (0.0, 0.0) } else { parse_clock(time)? };
        // Otherwise `10.1.2020.5` would be five in the morning.
        let is_apart = time.is_empty() || !rest.starts_with(['.', '-']) || time.contains(':');
        is_apart.then_some(Self { day, clock })
    }
}

fn is_hour_suffix(text: &str) -> bool {
    ["am", "pm"].iter().any(|word| text.trim_start().eq_ignore_ascii_case(word))
}

/// As C's `strptime` reads `%y`.
pub(super) fn full_year(year: i16) -> i16 {
    year + if year < 69 { 2000 } else { 1900 }
}

/// The day that starts a cell, and the text after it.
fn split_day(cell: &str) -> Option<(Day, &str)> {
    use Field::{Month, Short, Year};
    let (mut fields, mut rest) = ([None; 3], cell);
    let mut count = 0;
    while let Some(part) = parts(rest).next() {
        let after = &rest.trim_start_matches(SEPARATORS)[part.len()..];
        let is_word = !part.starts_with(|first: char| first.is_ascii_digit());
        if is_word && part != "T" && (is_suffix(part) || is_name(part, "%a", "%A")) {
            rest = after;
            continue;
        }
        if count == 3 {
            break;
        }
        if count == 2 && part.len() <= 2 && after.starts_with(':') && rest.starts_with(' ') {
            // The year follows the time in `Thu Oct 15 14:30:00 2020`.
            let (time, year) = rest.rsplit_once(' ')?;
            (fields[2], rest) = (Some(field(year).filter(|year| matches!(year, Year(_)))?), time);
            break;
        }
        (fields[count], rest) = (Some(field(part)?), after);
        count += 1;
    }
    let text = cell.strip_suffix(rest).unwrap_or(cell);
    let day = match fields {
        [Some(Year(y)), Some(Short(m) | Month(m)), Some(Short(d))]
        | [Some(Year(y)), Some(Short(d)), Some(Month(m))]
        | [Some(Short(d)), Some(Month(m)), Some(Year(y))]
        | [Some(Month(m)), Some(Short(d)), Some(Year(y))] => Day::Known([y, m, d]),
        [Some(Short(y @ 32..)), Some(Month(m)), Some(Short(d))]
        | [Some(Short(d)), Some(Month(m)), Some(Short(y))]
        | [Some(Month(m)), Some(Short(d)), Some(Short(y))] => Day::Known([full_year(y), m, d]),
        [Some(Short(y)), Some(Short(m)), Some(Short(d))] if text.contains('年') => {
            Day::Known([full_year(y), m, d])
        }
        [
            Some(Short(first)),
            Some(Short(second @ 1..=31)),
            Some(last @ (Short(third) | Year(third))),
        ] => {
            let has_short_year = matches!(last, Short(_));
            // With a short year, `1.2.10` is more likely a version.
            let is_padded = |word: &str| word.len() == 8 && word.matches(['.', '-']).count() == 2;
            let is_date = match has_short_year {
                true => text.matches('/').count() == 2 || text.split(' ').any(is_padded),
                false => (1..=31).contains(&first),
            };
            let (fields, has_dots) = ([first, second, third], text.matches('.').count() >= 2);
            is_date.then_some(Day::Unordered(Unordered { fields, has_short_year, has_dots }))?
        }
        [Some(Year(y @ 1800..2200)), Some(Month(m)), None]
        | [Some(Month(m)), Some(Year(y @ 1800..2200)), None] => Day::Month([y, m]),
        [Some(Year(y @ 1800..2200)), Some(Short(m @ 1..=12)), None]
        | [Some(Short(m @ 1..=12)), Some(Year(y @ 1800..2200)), None]
            if text.contains(['-', '/', '年']) && text.starts_with(char::is_numeric) =>
        {
            Day::Month([y, m])
        }
        _ => return None,
    };
    match day {
        Day::Known([_, month, day]) if month.max(day) > 31 => None,
        Day::Month(_) if !rest.is_empty() => None,
        _ => Some((day, rest)),
    }
}

fn field(part: &str) -> Option<Field> {
    match (part.parse(), part.len()) {
        (Ok(number), 1 | 2) if number >= 0 => Some(Field::Short(number)),
        (Ok(number), 4) if number >= 0 => Some(Field::Year(number)),
        _ => {
            let month = BrokenDownTime::parse_prefix("%b", part).ok()?.0.month()?;
            is_name(part, "%b", "%B").then_some(Field::Month(month.into()))
        }
    }
}
