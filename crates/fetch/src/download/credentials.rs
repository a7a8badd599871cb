//! Keeping tokens and passwords out of messages.

use std::fmt;

/// A bearer token, which cannot be printed.
#[derive(Clone)]
pub(super) struct Token(pub(super) String);

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

/// A URL without its user and password.
pub(super) fn redact(url: &str) -> String {
    let host_at = url.find("://").map_or(0, |at| at + "://".len());
    let authority = url[host_at..].split('/').next().unwrap_or_default();
    let login = authority.rfind('@').map_or(0, |at| at + 1);
    [&url[..host_at], &url[host_at + login..]].concat()
}
