use futures::{AsyncReadExt, AsyncWriteExt};
use send_wrapper::SendWrapper;
use std::io;
use twoply::net::{TcpStream, lookup_host};
use twoply::{Awaitable, time};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};
use ureq::{Agent, Error, config::Config, http::Uri};

/// An agent for this thread's fibers to share.
pub fn agent(config: Config) -> Agent {
    Agent::with_parts(config, OnFiber, OnFiber)
}

fn wait<T>(limit: NextTimeout, step: impl Future<Output = io::Result<T>>) -> Result<T, Error> {
    let timed = time::timeout(*limit.after, step).try_wait();
    let result = timed.map_err(io::Error::from)?;
    Ok(result.map_err(|_| Error::Timeout(limit.reason))??)
}

#[derive(Debug)]
struct OnFiber;

impl Resolver for OnFiber {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        limit: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let parts = uri.scheme().zip(uri.authority());
        let host = parts.and_then(|(scheme, host)| DefaultResolver::host_and_port(scheme, host));
        let found = wait(limit, lookup_host(host.ok_or(Error::HostNotFound)?))?;
        let (mut addresses, family) = (self.empty(), config.ip_family());
        let wanted = family.keep_wanted(found).take(16);
        wanted.for_each(|it| addresses.push(it));
        Ok(addresses)
    }
}

impl Connector for OnFiber {
    type Out = Socket;

    fn connect(&self, to: &ConnectionDetails, _: Option<()>) -> Result<Option<Socket>, Error> {
        let stream = wait(to.timeout, TcpStream::connect(&to.addrs[..]))?;
        stream.set_nodelay(to.config.no_delay())?;
        let buffers = LazyBuffers::new(
            to.config.input_buffer_size(),
            to.config.output_buffer_size(),
        );
        Ok(Some(Socket(SendWrapper::new(stream), buffers)))
    }
}

#[derive(Debug)]
struct Socket(SendWrapper<TcpStream>, LazyBuffers);

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.1
    }

    fn transmit_output(&mut self, count: usize, limit: NextTimeout) -> Result<(), Error> {
        wait(
            limit.for_write(),
            self.0.write_all(&self.1.output()[..count]),
        )
    }

    fn await_input(&mut self, limit: NextTimeout) -> Result<bool, Error> {
        let count = wait(limit.for_read(), self.0.read(self.1.input_append_buf()))?;
        self.1.input_appended(count);
        Ok(count > 0)
    }

    fn is_open(&mut self) -> bool {
        let probe = self.0.try_read(&mut [0]);
        probe.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}
