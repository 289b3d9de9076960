//! TLS for the HTTP door, with a certificate that is read again when it changes.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pointsman_base::{Error, Setting, files, lock};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

use crate::cores::blocking::blocking;
use crate::host::shared::Shared;

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The last certificate that was good.
#[derive(Debug)]
struct Current(Mutex<Arc<CertifiedKey>>);

impl ResolvesServerCert for Current {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(&lock(&self.0)))
    }
}

/// A renewal writes two files, so a key that does not fit its certificate is refused. This blocks.
fn read((certificate, key): &(PathBuf, PathBuf), cryptography: &CryptoProvider) -> Result<Arc<CertifiedKey>, Error> {
    let (certificate_name, key_name) = (files::name(certificate), files::name(key));
    let chain = CertificateDer::pem_slice_iter(files::read(certificate)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    let chain = chain.ok_or_else(|| Error::input(format!("{certificate_name} holds no certificate in PEM")))?;
    // The parser's own message may quote the key.
    let key = PrivateKeyDer::from_pem_slice(files::read(key)?.as_bytes())
        .map_err(|_| Error::input(format!("{key_name} holds no private key in PEM, or one that needs a password")))?;
    CertifiedKey::from_der(chain, key, cryptography).map(Arc::new).map_err(|why| {
        Error::input(format!("{key_name} is not the key of the first certificate in {certificate_name}: {why}"))
    })
}

/// It gives `None` for a host that speaks plain HTTP.
pub(super) fn acceptor(host: &Shared) -> Result<Option<TlsAcceptor>, Error> {
    let Some(paths) = host.config.https.clone() else { return Ok(None) };
    let cryptography = pointsman_endpoints::cryptography();
    let first = read(&paths, &cryptography).map_err(|why| why.about(Setting::Certificate.flag()))?;
    let current = Arc::new(Current(Mutex::new(first)));
    let config = ServerConfig::builder_with_provider(Arc::clone(&cryptography)).with_safe_default_protocol_versions();
    let mut config =
        config.map_err(Error::unavailable)?.with_no_client_auth().with_cert_resolver(Arc::clone(&current) as _);
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    let metrics = Arc::clone(&host.metrics);
    // Reading is cheap, and also sees a link that was swapped, which is how Kubernetes renews a secret.
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
        let mut complaint = None;
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let (paths, cryptography) = (paths.clone(), Arc::clone(&cryptography));
            let found = blocking(move || read(&paths, &cryptography)).await;
            let before = std::mem::replace(&mut complaint, found.as_ref().err().map(ToString::to_string));
            match found {
                Ok(new) if new.cert != lock(&current.0).cert => {
                    *lock(&current.0) = new;
                    tracing::info!("read a new certificate");
                }
                Err(why) if complaint != before => {
                    metrics.refused_loads.inc();
                    tracing::error!(why = why.message, "the certificate is refused; the last good one stays in use");
                }
                _ => {}
            }
        }
    }));
    Ok(Some(TlsAcceptor::from(Arc::new(config))))
}
