//! The address of a PostgreSQL server. Its password goes to the server and nowhere else.

use std::str::FromStr;
use std::time::Duration;

use postgres::Config;

use super::tls::Tls;
use crate::{Error, Result};

#[derive(Clone, derive_more::Display)]
#[display("{shown}")]
pub(in crate::storage) struct Server {
    pub(super) config: Config,
    pub(super) tls: Tls,
    /// The address without its password and its options, which may hold one too, but for TLS.
    shown: String,
}

impl FromStr for Server {
    type Err = Error;

    /// Parses what follows `postgresql://`.
    fn from_str(address: &str) -> Result<Self> {
        let (login, location) = address.split_once('@').unwrap_or(("", address));
        // Otherwise a piece of the password could be taken for the host, and be shown.
        if login.contains('?') || location.contains('@') {
            return Err(Error::Address("must encode `@` in a value as %40, and `?` as %3F".into()));
        }
        // The driver's own message may quote the address.
        let malformed = |_| {
            let form = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE";
            Error::Address(format!("has an unknown option, or is not of the form {form}"))
        };
        let (location, options) = location.split_once('?').unwrap_or((location, ""));
        let options = options.split('&').filter(|option| !option.is_empty());
        let (tls_options, others): (Vec<_>, Vec<_>) =
            options.partition(|each| Tls::is_tls_option(each));
        let login = if login.is_empty() { String::new() } else { format!("{login}@") };
        let url = format!("postgresql://{login}{location}?{}", others.join("&"));
        let mut config: Config = url.parse().map_err(malformed)?;
        // The driver starts no TLS without a host name.
        if config.get_hosts().is_empty() {
            for address in config.get_hostaddrs().to_vec() {
                config.host(&address.to_string());
            }
        }
        let tls = Tls::new(&tls_options, &config)?;

        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(5));
        }
        // A server that vanishes in the middle of a statement closes no connection.
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(Duration::from_secs(30));
            config.keepalives_idle(Duration::from_secs(10));
        }

        let user = config.get_user().map_or(String::new(), |user| format!("{user}@"));
        let mark = if tls_options.is_empty() { "" } else { "?" };
        let shown = format!("postgresql://{user}{location}{mark}{}", tls_options.join("&"));
        Ok(Self { config, tls, shown })
    }
}
