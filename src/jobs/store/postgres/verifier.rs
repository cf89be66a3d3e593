//! Checking a server's certificate as libpq would.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::{DB, rfc5912};
use x509_cert::der::{Decode, Encode};

/// The last three are those of an RSA-PSS key, for which rustls has no names.
const SCHEMES_THAT_A_PROVIDER_MAY_LACK: [SignatureScheme; 5] = [
    SignatureScheme::ECDSA_NISTP521_SHA512,
    SignatureScheme::ED448,
    SignatureScheme::Unknown(0x0809),
    SignatureScheme::Unknown(0x080a),
    SignatureScheme::Unknown(0x080b),
];

/// Channel binding hashes the certificate as its signature does, and the driver knows only these.
const BINDABLE_SIGNATURES: [ObjectIdentifier; 6] = [
    rfc5912::SHA_1_WITH_RSA_ENCRYPTION,
    rfc5912::SHA_256_WITH_RSA_ENCRYPTION,
    rfc5912::SHA_384_WITH_RSA_ENCRYPTION,
    rfc5912::SHA_512_WITH_RSA_ENCRYPTION,
    rfc5912::ECDSA_WITH_SHA_256,
    rfc5912::ECDSA_WITH_SHA_384,
];

#[derive(Debug)]
pub(super) struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

impl Trust {
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, roots }
    }
}

/// Checks as much of the server's certificate as the mode asks for.
#[derive(Debug)]
pub(super) struct Verifier {
    pub trust: Option<Trust>,
    pub check_name: bool,
    pub requires_binding: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Whether anything ties the certificate to the real server: a root, or channel binding.
    ///
    /// If nothing does, an impostor can sign the handshake with a certificate of its own. Checking
    /// that signature would then stop no attack, and would only keep us from encrypting with a server
    /// whose key the provider does not support.
    fn authenticates(&self) -> bool {
        self.trust.is_some() || self.requires_binding
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.requires_binding {
            check_can_bind(certificate)?;
        }
        let Some(Trust { certificates, roots }) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(certificate)?;
        let algorithms = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            intermediates,
            now,
            algorithms,
        ) {
            // A self-signed certificate that is itself the root. libpq accepts it, while rustls
            // finds it in date and then objects that an authority is acting as a server.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if certificates.contains(certificate) => {}
            verdict => verdict?,
        }
        if self.check_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.authenticates() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        if self.trust.is_some() {
            return crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms);
        }
        let key = parse(certificate)?.tbs_certificate.subject_public_key_info.subject_public_key;
        // In TLS 1.2 a scheme does not name the curve, so it may stand for several algorithms.
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        for algorithm in schemes.flat_map(|(_, algorithms)| *algorithms) {
            if algorithm.verify_signature(key.raw_bytes(), message, signed.signature()).is_ok() {
                return Ok(HandshakeSignatureValid::assertion());
            }
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.authenticates() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        if self.trust.is_some() {
            return crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms);
        }
        let key = parse(certificate)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = self.algorithms.supported_schemes();
        if !self.authenticates() {
            for scheme in SCHEMES_THAT_A_PROVIDER_MAY_LACK {
                if !schemes.contains(&scheme) {
                    schemes.push(scheme);
                }
            }
        }
        schemes
    }
}

/// Unlike rustls, this reads the version 1 certificates that PostgreSQL's manual has people make
/// with OpenSSL, and that libpq accepts.
fn parse(certificate: &CertificateDer<'_>) -> Result<Certificate, rustls::Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

/// The driver would go on without the binding, and then blame the server for not using it.
fn check_can_bind(certificate: &CertificateDer<'_>) -> Result<(), rustls::Error> {
    let algorithm = parse(certificate)?.signature_algorithm.oid;
    if BINDABLE_SIGNATURES.contains(&algorithm) {
        return Ok(());
    }
    let name = DB.by_oid(&algorithm).map_or_else(|| algorithm.to_string(), str::to_owned);
    Err(rustls::Error::General(format!(
        "punctual cannot do channel binding with a certificate that is signed with {name}; have it \
         signed with RSA or ECDSA and SHA-256, or rely on `sslmode=verify-full`"
    )))
}
