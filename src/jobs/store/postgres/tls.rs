//! libpq's TLS options, on rustls. An error here is its cause, as text.

use std::convert::Infallible;
use std::error::Error as _;
use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use futures_util::future::{Either, Ready, err};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{AlertDescription, ClientConfig};
use tokio_postgres::Socket;
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::describe;
use super::url::UrlOptions;
use super::verifier::{Trust, Verifier};

const NO_PROVIDER: &str = "TLS needs a rustls crypto provider: enable punctual's `postgres-ring` \
    feature, or call `CryptoProvider::install_default` first; `sslmode=disable` needs neither";

const NO_COMMON_ALGORITHM: &str = "the server may need a cipher, a curve or a kind of key that the \
    crypto provider lacks, as ring lacks P-521; install another provider, or change the server's";
const BINDING_NEEDS: &str = "channel binding needs TLS, and a password that is checked by SCRAM";

/// By their numbers in the protocol.
const VERSIONS: [(&str, u16); 4] =
    [("TLSv1", 0x301), ("TLSv1.1", 0x302), ("TLSv1.2", 0x303), ("TLSv1.3", 0x304)];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum TlsMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, TlsMode); 6] = [
    ("disable", TlsMode::Disable),
    ("allow", TlsMode::Allow),
    ("prefer", TlsMode::Prefer),
    ("require", TlsMode::Require),
    ("verify-ca", TlsMode::VerifyCa),
    ("verify-full", TlsMode::VerifyFull),
];

#[derive(Clone)]
enum Roots {
    System,
    File(String),
}

#[derive(Clone)]
pub(super) struct TlsOptions {
    mode: TlsMode,
    roots: Option<Roots>,
    /// The files of the client's certificate and of its key.
    identity: Option<(String, String)>,
    versions: RangeInclusive<u16>,
    sends_host_name: bool,
    requires_binding: bool,
}

impl TlsOptions {
    /// libpq ignores the mode on a Unix socket, where no server offers TLS.
    pub fn take(
        options: &mut UrlOptions,
        uses_tcp: bool,
        binding: ChannelBinding,
    ) -> Result<Self, String> {
        let flag = [("0", false), ("1", true)];
        let roots = options.take_text("sslrootcert")?;
        let roots =
            roots.map(|path| if path == "system" { Roots::System } else { Roots::File(path) });
        let default_mode = match (&roots, options.take_choice("requiressl", &flag)?) {
            (Some(Roots::System), _) => TlsMode::VerifyFull,
            (_, Some(true)) => TlsMode::Require,
            _ => TlsMode::Prefer,
        };
        let mode = options.take_choice("sslmode", &MODES)?.unwrap_or(default_mode);
        let mode = if uses_tcp { mode } else { TlsMode::Disable };
        let roots = match (mode, roots) {
            _ if !uses_tcp => None,
            (TlsMode::VerifyFull, roots) => roots.or(Some(Roots::System)),
            // Anyone can have a certificate from a public authority, for a name of their own.
            (_, Some(Roots::System)) => {
                return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
            }
            (TlsMode::VerifyCa, None) => {
                return Err("`sslmode=verify-ca` needs `sslrootcert`".into());
            }
            (_, roots) => roots,
        };
        let presents =
            options.take_choice("sslcertmode", &[("allow", true), ("disable", false)])?;
        let identity = match (options.take_text("sslcert")?, options.take_text("sslkey")?) {
            _ if presents == Some(false) || mode == TlsMode::Disable => None,
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err("`sslcert` and `sslkey` must be given together".into()),
        };
        let oldest = options.take_choice("ssl_min_protocol_version", &VERSIONS)?.unwrap_or(0);
        let newest = options.take_choice("ssl_max_protocol_version", &VERSIONS[2..])?;
        let versions = oldest..=newest.unwrap_or(u16::MAX);
        let sends_host_name = options.take_choice("sslsni", &flag)?.unwrap_or(true);
        options.allow("sslcompression", &["0"])?;
        let requires_binding = binding == ChannelBinding::Require;
        Ok(Self { mode, roots, identity, versions, sends_host_name, requires_binding })
    }

    /// How to connect, and what to try if the server's `pg_hba.conf` refuses that.
    pub fn modes(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            TlsMode::Disable => (SslMode::Disable, None),
            // There is no channel to bind to without TLS.
            _ if self.requires_binding => (SslMode::Require, None),
            TlsMode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            TlsMode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            TlsMode::Require | TlsMode::VerifyCa | TlsMode::VerifyFull => (SslMode::Require, None),
        }
    }

    /// Reads the files that the options name. Each connection does, since certificates are rotated.
    pub fn load(&self) -> Result<Tls, String> {
        match provider() {
            _ if self.mode == TlsMode::Disable => Ok(Tls::default()),
            Some(provider) => Ok(Tls(Some(MakeRustlsConnect::new(self.client_config(provider)?)))),
            None if self.mode >= TlsMode::Require => Err(NO_PROVIDER.into()),
            None => Ok(Tls::default()),
        }
    }

    /// Describes a failure to connect, with what the driver's own words leave out.
    pub fn explain(&self, error: &tokio_postgres::Error) -> String {
        let cause = describe(error);
        let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
        let advice = match source.and_then(|source| source.get_ref()?.downcast_ref()) {
            Some(rustls::Error::General(own_words)) => return own_words.clone(),
            Some(
                rustls::Error::AlertReceived(AlertDescription::HandshakeFailure)
                | rustls::Error::PeerIncompatible(_),
            ) => NO_COMMON_ALGORITHM,
            None if self.requires_binding && error.as_db_error().is_none() && source.is_none() => {
                BINDING_NEEDS
            }
            _ => return cause,
        };
        format!("{cause}; {advice}")
    }

    fn client_config(&self, provider: Arc<CryptoProvider>) -> Result<ClientConfig, String> {
        let trusted = self.roots.as_ref().map(|roots| match roots {
            Roots::System => system_certificates(),
            Roots::File(path) => read_certificates("sslrootcert", path),
        });
        let verifier = Verifier {
            trust: trusted.transpose()?.map(Trust::new),
            check_name: self.mode == TlsMode::VerifyFull,
            requires_binding: self.requires_binding,
            algorithms: provider.signature_verification_algorithms,
        };
        let mut versions = rustls::ALL_VERSIONS.to_vec();
        versions.retain(|supported| self.versions.contains(&supported.version.into()));
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)
            .map_err(|_| "`ssl_min_protocol_version` and `ssl_max_protocol_version` leave no usable version")?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let chain = read_certificates("sslcert", certificate)?;
                let key = PrivateKeyDer::from_pem_file(key).map_err(unreadable("sslkey", key))?;
                let config = builder.with_client_auth_cert(chain, key);
                config.map_err(|cause| format!("`sslcert` and `sslkey` cannot be used: {cause}"))?
            }
        };
        config.enable_sni = self.sends_host_name;
        // A server insists on this with `sslnegotiation=direct`.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(config)
    }
}

/// The process's default is the application's to set, or to leave unset, so this only reads it.
fn provider() -> Option<Arc<CryptoProvider>> {
    let installed = CryptoProvider::get_default().cloned();
    #[cfg(feature = "postgres-ring")]
    #[allow(deprecated, reason = "the other provider needs a much heavier C build")]
    let installed = installed.or_else(|| Some(Arc::new(rustls::crypto::ring::default_provider())));
    installed
}

fn read_certificates(option: &str, path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(unreadable(option, path))?;
    if certificates.is_empty() {
        return Err(format!("`{option}` {path} holds no PEM certificate"));
    }
    Ok(certificates)
}

fn unreadable<E: Display>(option: &str, path: &str) -> impl FnOnce(E) -> String {
    move |error| format!("`{option}` {path} cannot be read: {error}")
}

fn system_certificates() -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates = rustls_native_certs::load_native_certs().certs;
    if certificates.is_empty() {
        return Err("this system has no root certificates; name a file in `sslrootcert`".into());
    }
    Ok(certificates)
}

/// The driver's way to start TLS. Without a provider it still asks the server, and fails if that
/// offers TLS, where the driver's own `NoTls` would go on in plain text.
#[derive(Clone, Default)]
pub(super) struct Tls(Option<MakeRustlsConnect>);

pub(super) struct Handshake(Option<RustlsHandshake>);

type RustlsHandshake = <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect;
type RustlsStream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

impl Tls {
    pub fn handshake_with(&self, host: &str) -> Option<RustlsHandshake> {
        let Ok(handshake) = MakeTlsConnect::<Socket>::make_tls_connect(&mut self.0.clone()?, host);
        Some(handshake)
    }
}

impl MakeTlsConnect<Socket> for Tls {
    type Stream = RustlsStream;
    type TlsConnect = Handshake;
    type Error = Infallible;

    fn make_tls_connect(&mut self, host: &str) -> Result<Handshake, Infallible> {
        Ok(Handshake(self.handshake_with(host)))
    }
}

impl TlsConnect<Socket> for Handshake {
    type Stream = RustlsStream;
    type Error = io::Error;
    type Future =
        Either<<RustlsHandshake as TlsConnect<Socket>>::Future, Ready<io::Result<RustlsStream>>>;

    fn connect(self, socket: Socket) -> Self::Future {
        match self.0 {
            Some(handshake) => Either::Left(handshake.connect(socket)),
            None => Either::Right(err(io::Error::other(NO_PROVIDER))),
        }
    }
}
