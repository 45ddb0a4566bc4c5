//! TLS clients, each with a server of the same library on another fiber. OpenSSL reads and writes
//! from inside its own C frames.

use std::fmt::Debug;
use std::io::{Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslConnector, SslMethod};
use openssl::x509::{X509, X509Name, extension::SubjectAlternativeName};
use openssl::{asn1::Asn1Time, hash::MessageDigest};
use twoply::{block_on, io::SyncIo, net::UnixStream, spawn_fiber};

use crate::gate::{Gate, Gated, Trace};
use crate::recipes::openssl::OwnErrors;
use crate::trial::{COPIES, Outcome, Peer, trial};

const HOST: &str = "twoply.test";

/// A new key, and a certificate for `HOST` that it has signed.
fn identity() -> Outcome<(PKey<Private>, X509)> {
    let key = PKey::ec_gen("prime256v1")?;
    let (mut name, mut builder) = (X509Name::builder()?, X509::builder()?);
    name.append_entry_by_text("CN", HOST)?;
    let name = name.build();
    builder.set_version(2)?;
    builder.set_subject_name(&name)?;
    builder.set_issuer_name(&name)?;
    builder.set_pubkey(&key)?;
    builder.set_not_before(&*Asn1Time::from_unix(0)?)?;
    builder.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    let context = builder.x509v3_context(None, None);
    let hosts = SubjectAlternativeName::new().dns(HOST).build(&context)?;
    builder.append_extension(hosts)?;
    builder.sign(&key, MessageDigest::sha256())?;
    Ok((key, builder.build()))
}

/// A trial in which a client sends its text, and the server sends it back.
fn echo<C: Read + Write, S: Read + Write>(
    connect: impl Fn(SyncIo<Gated<UnixStream>>) -> Outcome<C> + 'static,
    accept: impl Fn(SyncIo<UnixStream>) -> Outcome<S> + 'static,
) {
    let accept = Rc::new(accept);
    trial(move |gate| {
        let ((near, far), text, accept) = (UnixStream::pair()?, gate.text(), Rc::clone(&accept));
        let (mut request, mut reply) = (vec![0; text.len()], vec![0; text.len()]);
        let _server = Peer::spawn(move || {
            let mut stream = accept(SyncIo::new(far))?;
            stream.read_exact(&mut request)?;
            stream.write_all(&request)?;
            Ok(stream.flush()?)
        });
        let mut stream = connect(SyncIo::new(gate.before(near)))?;
        stream.write_all(text.as_bytes())?;
        stream.flush()?;
        stream.read_exact(&mut reply)?;
        assert_eq!(reply, text.as_bytes());
        Ok(())
    });
}

#[test]
fn rustls_works_as_it_is() -> Outcome {
    use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection, StreamOwned};
    let ((key, certificate), mut roots) = (identity()?, rustls::RootCertStore::empty());
    roots.add(certificate.to_der()?.into())?;
    #[expect(deprecated, reason = "the other provider takes minutes to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let client = ClientConfig::builder_with_provider(provider.clone());
    let client = client
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let mut client = client.with_no_client_auth();
    // A cache of sessions that grows would look like a leak.
    client.resumption = rustls::client::Resumption::disabled();
    let key = key.private_key_to_pkcs8()?.try_into()?;
    let server = ServerConfig::builder_with_provider(provider);
    let server = server
        .with_safe_default_protocol_versions()?
        .with_no_client_auth();
    let mut server = server.with_single_cert(vec![certificate.to_der()?.into()], key)?;
    server.send_tls13_tickets = 0;
    let (client, server) = (Arc::new(client), Arc::new(server));
    echo(
        move |io| {
            let connection = ClientConnection::new(client.clone(), HOST.try_into()?)?;
            Ok(StreamOwned::new(connection, io))
        },
        move |io| Ok(StreamOwned::new(ServerConnection::new(server.clone())?, io)),
    );
    Ok(())
}

fn openssl_ends() -> Outcome<(SslConnector, SslAcceptor)> {
    let (key, certificate) = identity()?;
    let mut server = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls())?;
    server.set_private_key(&key)?;
    server.set_certificate(&certificate)?;
    let mut client = SslConnector::builder(SslMethod::tls())?;
    client.cert_store_mut().add_cert(certificate)?;
    Ok((client.build(), server.build()))
}

#[test]
fn openssl_works_with_a_recipe() -> Outcome {
    let (client, server) = openssl_ends()?;
    echo(
        move |io| Ok(client.connect(HOST, OwnErrors(io))?),
        move |io| Ok(server.accept(OwnErrors(io))?),
    );
    Ok(())
}

#[test]
fn native_tls_works_with_a_recipe() -> Outcome {
    use native_tls::{Certificate, Identity, TlsAcceptor, TlsConnector};
    let (key, certificate) = identity()?;
    let (key, certificate) = (key.private_key_to_pem_pkcs8()?, certificate.to_pem()?);
    let server = TlsAcceptor::new(Identity::from_pkcs8(&certificate, &key)?)?;
    let root = Certificate::from_pem(&certificate)?;
    let client = TlsConnector::builder().add_root_certificate(root).build()?;
    echo(
        move |io| Ok(client.connect(HOST, OwnErrors(io))?),
        move |io| Ok(server.accept(OwnErrors(io))?),
    );
    Ok(())
}

/// Of clients that all ask for the wrong host at once, how many are given their own error alone.
fn told_why<S: Read + Write + Debug + 'static>(wrap: fn(SyncIo<Gated<UnixStream>>) -> S) -> usize {
    let (client, server) = openssl_ends().unwrap();
    let start = |copy| {
        let (client, server) = (client.clone(), server.clone());
        let (near, far) = UnixStream::pair().unwrap();
        spawn_fiber(move || {
            let _server = Peer::spawn(move || Ok(server.accept(SyncIo::new(far)).map(drop)?));
            let gate = Gate::new(copy, usize::MAX, &Trace::default());
            let refused = client.connect("other.test", wrap(SyncIo::new(gate.before(near))));
            let error = refused.unwrap_err().to_string();
            error.matches("certificate verify failed").count() == 1
        })
    };
    let told = block_on(async { futures::future::try_join_all((0..COPIES).map(start)).await });
    told.unwrap().into_iter().filter(|it| *it).count()
}

#[test]
fn openssl_mixes_up_the_errors_of_fibers_without_the_recipe() {
    assert!(told_why(|stream| stream) < COPIES);
    assert_eq!(told_why(OwnErrors), COPIES);
}
