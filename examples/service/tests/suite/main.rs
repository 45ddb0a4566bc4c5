//! The service, and other people's libraries on twoply's thread. Every socket is on loopback.
//!
//! The tests that need PostgreSQL or Redis are ignored unless asked for. To run them all:
//! `.ci/with-servers cargo test --manifest-path examples/service/Cargo.toml -- --include-ignored`.

mod support;
mod tls;

mod grpc;
mod http_client;
mod hyper_alone;
mod postgres;
mod redis;
mod service;
mod websockets;
