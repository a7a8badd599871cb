//! Checks a server's certificate as far as `sslmode` asks.
//!
//! rustls does so where it can. It refuses the certificates that PostgreSQL's manual has its readers
//! make: one that is its own root, one of X.509's version 1, and one with only a common name.

use std::path::Path;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::certificate::Certificate;
use crate::storage::connection::{DbError, DbResult};

/// The certificates of a root file.
#[derive(Debug)]
pub(super) struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Roots {
    pub(super) fn read(file: &Path) -> DbResult<Self> {
        let unusable = |problem: String| {
            DbError::Fatal(format!("the root certificate file {} {problem}", file.display()))
        };
        let certificates: Vec<_> = CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| unusable(format!("cannot be read: {error}")))?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        if store.is_empty() {
            return Err(unusable("holds no certificate in PEM form".into()));
        }
        Ok(Self { certificates, store })
    }
}

#[derive(Debug)]
pub(super) struct Verifier {
    /// With none, any certificate is accepted.
    pub roots: Option<Roots>,
    pub checks_host: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn check_chain(
        &self,
        roots: &Roots,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        if roots.certificates.contains(server) {
            return Certificate::parse(server)?.check_dates(now);
        }
        match ParsedCertificate::try_from(server) {
            Ok(parsed) => verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots.store,
                intermediates,
                now,
                self.algorithms.all,
            ),
            Err(error) => match Certificate::parse(server) {
                Ok(server) if server.is_version_1() => {
                    self.check_version_1_chain(roots, server, intermediates, now)
                }
                _ => Err(error),
            },
        }
    }

    /// Follows the intermediates in the order that the server sent them, up to a root.
    fn check_version_1_chain(
        &self,
        roots: &Roots,
        mut subject: Certificate,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        let roots: Vec<_> = roots.certificates.iter().flat_map(Certificate::parse).collect();
        for below in 0..=intermediates.len() {
            subject.check_dates(now)?;
            let has_issued = |issuer: &Certificate| {
                issuer.may_issue(below) && issuer.has_signed(&subject, self.algorithms.all)
            };
            if roots.iter().any(|root| root.check_dates(now).is_ok() && has_issued(root)) {
                return Ok(());
            }
            match intermediates.get(below).map(Certificate::parse).transpose()? {
                // Only a root is an authority without saying so.
                Some(issuer) if !issuer.is_version_1() && has_issued(&issuer) => subject = issuer,
                _ => break,
            }
        }
        Err(CertificateError::UnknownIssuer.into())
    }
}

fn check_host<'a>(
    server: &CertificateDer<'_>,
    mut issuers: impl Iterator<Item = &'a CertificateDer<'a>>,
    host: &ServerName<'_>,
) -> Result<(), Error> {
    if ParsedCertificate::try_from(server).and_then(|it| verify_server_name(&it, host)).is_ok() {
        return Ok(());
    }
    // rustls holds only the names that it reads itself to an issuer's constraints.
    let is_constrained = |issuer| Certificate::parse(issuer).is_ok_and(|it| it.constrains_names());
    let names = Certificate::parse(server)?.names_for(host);
    if names.iter().any(|name| covers(name, &host.to_str())) && !issuers.any(is_constrained) {
        return Ok(());
    }
    let (expected, presented) = (host.to_owned(), names);
    Err(CertificateError::NotValidForNameContext { expected, presented }.into())
}

/// A leading `*` stands for one label.
fn covers(name: &str, host: &str) -> bool {
    match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, hosts_domain))) => domain.eq_ignore_ascii_case(hosts_domain),
        _ => name.eq_ignore_ascii_case(host),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            self.check_chain(roots, server, intermediates, now)?;
            if self.checks_host {
                check_host(server, intermediates.iter().chain(&roots.certificates), host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let scheme = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = scheme.map_or(&[][..], |(_, algorithms)| algorithms);
        match Certificate::parse(server)?.verifies(message, signed.signature(), algorithms) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let server = Certificate::parse(server)?;
        verify_tls13_signature_with_raw_key(message, &server.public_key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
