//! A certificate for one test, and tokio-rustls on our own streams.

use std::sync::Arc;

use rcgen::{CertifiedKey, KeyPair};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use twoply::net::TcpStream;

use crate::support::{large_text, tcp_pair, without_tokio};

#[allow(deprecated, reason = "ring is much quicker to build than aws-lc-rs")]
fn provider() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}

pub struct Identity(pub CertifiedKey<KeyPair>);

impl Identity {
    pub fn new() -> Self {
        Self(rcgen::generate_simple_self_signed(["localhost".into()]).unwrap())
    }

    pub async fn connect(&self, stream: TcpStream, protocol: &str) -> TlsStream<TcpStream> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.cert.der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(provider());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let mut config = config.with_root_certificates(roots).with_no_client_auth();
        config.alpn_protocols = vec![protocol.into()];
        let (connector, name) = (TlsConnector::from(Arc::new(config)), "localhost".try_into());
        connector.connect(name.unwrap(), stream).await.unwrap()
    }

    fn acceptor(&self) -> TlsAcceptor {
        let chain = vec![self.0.cert.der().clone()];
        let key = PrivateKeyDer::Pkcs8(self.0.signing_key.serialize_der().into());
        let config = ServerConfig::builder_with_provider(provider());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth();
        Arc::new(config.with_single_cert(chain, key).unwrap()).into()
    }
}

#[test]
fn tokio_rustls_takes_our_streams_as_they_are() {
    without_tokio(async {
        let (identity, (client, server)) = (Identity::new(), tcp_pair().await);
        let accept = identity.acceptor().accept(server);
        let echo = twoply::spawn(async {
            let (mut reader, mut writer) = tokio::io::split(accept.await?);
            tokio::io::copy(&mut reader, &mut writer).await?;
            writer.shutdown().await
        });

        let (mut reader, mut writer) = tokio::io::split(identity.connect(client, "echo").await);
        let (sent, mut received) = (large_text(), String::new());
        let send = async {
            writer.write_all(sent.as_bytes()).await?;
            writer.shutdown().await
        };
        tokio::try_join!(send, reader.read_to_string(&mut received)).unwrap();
        assert!(received == sent);
        echo.await.unwrap().unwrap();
    });
}
