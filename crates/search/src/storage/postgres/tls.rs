//! `sslmode` and `sslrootcert`, with the meanings that libpq gives them.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode, SslNegotiation};
use postgres::{Client, Config, NoTls};
use rustls::ClientConfig;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::verifier::{Roots, Verifier};
use crate::storage::connection::{DbError, DbResult};
use crate::{Error, Result};

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

/// The value of `sslrootcert` that stands for the operating system's roots.
const SYSTEM: &str = "system";

#[derive(Clone)]
pub(super) struct Tls {
    mode: Mode,
    /// `None` for a user who names no file and has no home folder.
    root_file: Option<PathBuf>,
    trusts_system: bool,
}

impl Tls {
    /// Whether an address's `KEY=VALUE` is for [`Tls::new`], and not for the driver.
    pub(super) fn is_tls_option(option: &str) -> bool {
        matches!(option.split_once('='), Some(("sslmode" | "sslrootcert", _)))
    }

    /// What the `options` leave open comes from the environment.
    pub(super) fn new(options: &[&str], config: &Config) -> Result<Self> {
        let option = |key: &str| {
            let value = options.iter().rev().find_map(|option| option.strip_prefix(key))?;
            Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
        };
        let root = option("sslrootcert=").map(PathBuf::from);
        let root = root.or_else(|| env::var_os("PGSSLROOTCERT").map(PathBuf::from));
        let root = root.filter(|path| !path.as_os_str().is_empty());
        let trusts_system = root.as_ref().is_some_and(|path| path.as_os_str() == SYSTEM);

        let default = if trusts_system { Mode::VerifyFull } else { Mode::Prefer };
        let mut mode = chosen_mode(option("sslmode="))?.unwrap_or(default);
        let refuse = |problem: &str| Err(Error::Address(problem.into()));
        // Anyone can get a public authority's certificate for some host.
        if trusts_system && mode < Mode::VerifyFull {
            return refuse(
                "needs sslmode=verify-full, as sslrootcert or PGSSLROOTCERT is `system`",
            );
        }
        if config.get_ssl_negotiation() == SslNegotiation::Direct && mode < Mode::Require {
            return refuse("needs sslmode=require or a stronger one for sslnegotiation=direct");
        }
        // A server offers no TLS on a Unix socket.
        let is_tcp = |host: &Host| matches!(host, Host::Tcp(_));
        if config.get_hostaddrs().is_empty() && !config.get_hosts().iter().any(is_tcp) {
            mode = Mode::Disable;
        }
        Ok(Self { mode, root_file: root.or_else(default_root_file), trusts_system })
    }

    pub(super) fn connect(&self, config: &Config) -> DbResult<Client> {
        let plain = || Ok(config.clone().ssl_mode(SslMode::Disable).connect(NoTls)?);
        let encrypted = |mode| Ok(config.clone().ssl_mode(mode).connect(self.connector()?)?);
        let if_offered = || encrypted(SslMode::Prefer);
        match self.mode {
            Mode::Disable => plain(),
            Mode::Allow => with_fallback(plain, "with TLS", if_offered),
            Mode::Prefer => with_fallback(if_offered, "without TLS", plain),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => encrypted(SslMode::Require),
        }
    }

    fn connector(&self) -> DbResult<MakeRustlsConnect> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = self.verifier(&provider)?;
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(DbError::fatal)?
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_no_client_auth();
        // `sslnegotiation=direct` needs it.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }

    /// A root file that exists is checked against in every mode.
    fn verifier(&self, crypto: &Arc<CryptoProvider>) -> DbResult<Arc<dyn ServerCertVerifier>> {
        if self.trusts_system {
            let verifier = rustls_platform_verifier::Verifier::new(crypto.clone());
            return Ok(Arc::new(verifier.map_err(DbError::fatal)?));
        }
        let roots = match &self.root_file {
            Some(file) if file.exists() => Some(Roots::read(file)?),
            _ if self.mode < Mode::VerifyCa => None,
            file => {
                let file = file.as_deref().unwrap_or("~/.postgresql/root.crt".as_ref()).display();
                return Err(DbError::Fatal(format!(
                    "the root certificate file {file} does not exist: name one with sslrootcert, \
                     or trust the system's roots with sslrootcert=system"
                )));
            }
        };
        let algorithms = crypto.signature_verification_algorithms;
        Ok(Arc::new(Verifier { roots, checks_host: self.mode == Mode::VerifyFull, algorithms }))
    }
}

fn chosen_mode(option: Option<String>) -> Result<Option<Mode>> {
    let names = MODES.map(|(name, _)| name);
    let find = |name: &str| MODES.iter().find(|mode| mode.0 == name).map(|mode| mode.1);
    if let Some(name) = option {
        // The value may be a piece of a password.
        let problem = format!("has an sslmode that is not one of {}", names.join(", "));
        return find(&name).map(Some).ok_or(Error::Address(problem));
    }
    if let Some(name) = env::var_os("PGSSLMODE").as_deref().map(|name| name.to_string_lossy()) {
        return find(&name).map(Some).ok_or(Error::unknown_name("PGSSLMODE", &name, &names));
    }
    Ok(env::var("PGREQUIRESSL").is_ok_and(|value| value.starts_with('1')).then_some(Mode::Require))
}

fn default_root_file() -> Option<PathBuf> {
    let folder = match cfg!(windows) {
        true => PathBuf::from(env::var_os("APPDATA")?).join("postgresql"),
        false => env::home_dir()?.join(".postgresql"),
    };
    Some(folder.join("root.crt"))
}

/// Only a refusal leads to the `second` way. A server that is down or busy is asked again later.
fn with_fallback(
    first: impl FnOnce() -> DbResult<Client>,
    second_way: &str,
    second: impl FnOnce() -> DbResult<Client>,
) -> DbResult<Client> {
    let refusal = match first() {
        Err(DbError::Fatal(reason)) => reason,
        outcome => return outcome,
    };
    second().map_err(|error| match error {
        DbError::Fatal(reason) if reason != refusal => {
            DbError::Fatal(format!("{refusal}; and {second_way}: {reason}"))
        }
        error => error,
    })
}
