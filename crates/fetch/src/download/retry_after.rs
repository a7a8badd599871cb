//! How long a rate-limiting server asks us to wait.

use std::time::{Duration, SystemTime};

use httpdate::parse_http_date;
use ureq::http::HeaderMap;

/// The wait in `Retry-After`, or else in the Hugging Face hub's `RateLimit`. A malformed one is none.
pub(super) fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let retry_after = header("Retry-After").and_then(|value| {
        seconds(value).or_else(|| {
            // By the server's own clock, since ours may differ.
            let now = header("Date").and_then(|date| parse_http_date(date).ok());
            parse_http_date(value).ok()?.duration_since(now.unwrap_or_else(SystemTime::now)).ok()
        })
    });
    retry_after.or_else(|| header("RateLimit")?.split(',').filter_map(until_reset).max())
}

/// Reads `"NAME";r=REMAINING;t=SECONDS`, if nothing remains.
fn until_reset(limit: &str) -> Option<Duration> {
    let field = |key| limit.split(';').find_map(|field| field.trim().strip_prefix(key));
    let wait = seconds(field("t=")?).filter(|_| field("r=") == Some("0"))?;
    // The seconds are rounded.
    Some(wait.saturating_add(Duration::from_secs(1)))
}

fn seconds(text: &str) -> Option<Duration> {
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| Duration::from_secs(text.parse().unwrap_or(u64::MAX)))
}
