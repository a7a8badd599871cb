//! The address of a PostgreSQL server. Its password goes to the server and nowhere else.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use postgres::config::SslMode;
use postgres::{Client, Config, NoTls};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::storage::connection::Fault;
use crate::{Error, Result};

#[derive(Clone)]
pub(in crate::storage) struct Server {
    config: Config,
    /// The address without its password and its options, which may hold one too, but for TLS.
    shown: String,
}

impl Server {
    pub(super) fn connect(&self) -> Result<Client, Fault> {
        if self.config.get_ssl_mode() != SslMode::Require {
            return Ok(self.config.connect(NoTls)?);
        }
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(BuilderVerifierExt::with_platform_verifier)
            .map_err(Fault::fatal)?;
        Ok(self.config.connect(MakeRustlsConnect::new(tls.with_no_client_auth()))?)
    }
}

impl FromStr for Server {
    type Err = Error;

    /// Parses what follows `postgresql://`.
    fn from_str(address: &str) -> Result<Self> {
        let (login, place) = address.split_once('@').unwrap_or(("", address));
        // Otherwise a piece of the password could be taken for the host, and be shown.
        if login.contains('?') || place.contains('@') {
            return Err(Error::Address("must spell `@` in a value as %40, and `?` as %3F".into()));
        }
        // The driver's own message may quote the address.
        let malformed = |_| {
            let form = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE";
            Error::Address(format!("has an unknown option, or is not of the form {form}"))
        };
        // The driver knows no `verify-full`, and that is what `require` does here.
        let url =
            format!("postgresql://{address}").replace("sslmode=verify-full", "sslmode=require");
        let mut config: Config = url.parse().map_err(malformed)?;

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
        let place = place.split_once('?').map_or(place, |(place, _options)| place);
        let tls = if config.get_ssl_mode() == SslMode::Require { "?sslmode=require" } else { "" };
        Ok(Self { shown: format!("postgresql://{user}{place}{tls}"), config })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}
