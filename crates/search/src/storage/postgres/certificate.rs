//! What an X.509 certificate of any version says.

use std::net::IpAddr;

use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, Error};
use webpki::RawPublicKeyEntity;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::{TbsCertificate, Version};

type Algorithms<'a> = &'a [&'static dyn SignatureVerificationAlgorithm];

pub(super) struct Certificate {
    body: TbsCertificate,
    signature: Vec<u8>,
    pub public_key: SubjectPublicKeyInfoDer<'static>,
}

impl Certificate {
    pub(super) fn parse(der: &CertificateDer<'_>) -> Result<Self, Error> {
        let malformed = |_| CertificateError::BadEncoding;
        let parsed = x509_cert::Certificate::from_der(der).map_err(malformed)?;
        let (body, signature) = (parsed.tbs_certificate, parsed.signature.raw_bytes().to_vec());
        let public_key = body.subject_public_key_info.to_der().map_err(malformed)?.into();
        Ok(Self { body, signature, public_key })
    }

    /// Such a certificate has no extensions.
    pub(super) fn is_version_1(&self) -> bool {
        self.body.version == Version::V1 && self.extensions().is_empty()
    }

    pub(super) fn check_dates(&self, now: UnixTime) -> Result<(), Error> {
        let (now, validity) = (now.as_secs(), self.body.validity);
        if now < validity.not_before.to_unix_duration().as_secs() {
            Err(CertificateError::NotValidYet.into())
        } else if now > validity.not_after.to_unix_duration().as_secs() {
            Err(CertificateError::Expired.into())
        } else {
            Ok(())
        }
    }

    /// Whether it is an authority that may have `below` others between itself and a server.
    /// One with a restriction that is not checked here may not.
    pub(super) fn may_issue(&self, below: usize) -> bool {
        let is_authority = matches!(self.body.get::<BasicConstraints>(), Ok(Some((_, basic)))
            if basic.ca && basic.path_len_constraint.is_none_or(|most| below <= most.into()));
        let may_sign = (self.body.get::<KeyUsage>())
            .is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()));
        let is_restricted = self.extensions().iter().any(|extension| match extension.extn_id {
            BasicConstraints::OID | KeyUsage::OID => false,
            NameConstraints::OID | ExtendedKeyUsage::OID => true,
            _ => extension.critical,
        });
        self.is_version_1() || (is_authority && may_sign && !is_restricted)
    }

    pub(super) fn constrains_names(&self) -> bool {
        self.extensions().iter().any(|extension| extension.extn_id == NameConstraints::OID)
    }

    pub(super) fn has_signed(&self, other: &Self, algorithms: Algorithms) -> bool {
        let verifies = |body: Vec<u8>| self.verifies(&body, &other.signature, algorithms);
        self.body.subject == other.body.issuer && other.body.to_der().is_ok_and(verifies)
    }

    /// Whether its key has made `signature`, by one of the `algorithms`.
    pub(super) fn verifies(
        &self,
        message: &[u8],
        signature: &[u8],
        algorithms: Algorithms,
    ) -> bool {
        RawPublicKeyEntity::try_from(&self.public_key).is_ok_and(|key| {
            algorithms.iter().any(|&each| key.verify_signature(each, message, signature).is_ok())
        })
    }

    /// The names that libpq compares with `host`: the alternative ones, and the common name unless
    /// one of those is of the host's kind.
    pub(super) fn names_for(&self, host: &ServerName<'_>) -> Vec<String> {
        let Ok(alternatives) = self.body.get::<SubjectAltName>() else { return Vec::new() };
        let is_address = matches!(host, ServerName::IpAddress(_));
        let (mut names, mut has_hosts_kind) = (Vec::new(), false);
        for name in alternatives.into_iter().flat_map(|(_, names)| names.0) {
            match name {
                GeneralName::DnsName(name) => {
                    names.push(name.to_string());
                    has_hosts_kind |= !is_address;
                }
                GeneralName::IpAddress(bytes) => {
                    names.extend(ip_address(bytes.as_bytes()).map(|address| address.to_string()));
                    has_hosts_kind |= is_address;
                }
                _ => {}
            }
        }
        names.extend(self.common_name().filter(|_| !has_hosts_kind));
        names
    }

    fn common_name(&self) -> Option<String> {
        let mut attributes = self.body.subject.0.iter().flat_map(|part| part.0.iter());
        let name = attributes.find(|attribute| attribute.oid == COMMON_NAME)?;
        String::from_utf8(name.value.value().to_vec()).ok()
    }

    fn extensions(&self) -> &[Extension] {
        self.body.extensions.as_deref().unwrap_or_default()
    }
}

fn ip_address(bytes: &[u8]) -> Option<IpAddr> {
    let version_4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    version_4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}
