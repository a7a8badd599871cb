//! Finding the other processes, by the environment variables of `torchrun` or of our launcher.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};
use std::os::fd::IntoRawFd;
use std::str::FromStr;
use std::time::Duration;
use std::{env, io};

use super::c10d::{Endpoint, Role, Store};
use super::monitor::Monitor;
use super::{World, generation};
use crate::{Error, Result};

/// Names the store of processes that our launcher has started.
pub(super) const STORE_FILE: &str = "GRADKILN_STORE_FILE";

pub(super) struct Rendezvous {
    rank: usize,
    size: usize,
    local_rank: usize,
    store_file: Option<String>,
}

impl Rendezvous {
    pub(super) fn from_environment() -> Result<Option<Self>> {
        let Some(size) = variable::<u16>("WORLD_SIZE")?.filter(|&size| size != 1) else {
            return Ok(None);
        };
        let (rank, size) = (required("RANK")?, usize::from(size));
        if rank >= size {
            return Err(Error::BadArgument(format!(
                "RANK is {rank}, and must be below WORLD_SIZE, which is {size}"
            )));
        }
        let local_rank = variable::<u16>("LOCAL_RANK")?.map_or(0, usize::from);
        Ok(Some(Self { rank, size, local_rank, store_file: variable(STORE_FILE)? }))
    }

    pub(super) fn is_from_our_launcher(&self) -> bool {
        self.store_file.is_some()
    }

    pub(super) fn join(self, timeout: Duration) -> Result<World> {
        let (monitor, endpoint) = match &self.store_file {
            Some(path) => {
                let store = open_store_file(path)?;
                let monitor = Monitor { store, rank: self.rank, size: self.size, timeout };
                monitor.wait_for_all()?;
                (monitor, Endpoint::Address(Ipv4Addr::LOCALHOST.to_string()))
            }
            None => self.join_at_master(timeout)?,
        };
        World::connect(monitor, &endpoint, self.local_rank, self.is_from_our_launcher())
    }

    fn join_at_master(&self, timeout: Duration) -> Result<(Monitor, Endpoint)> {
        let (host, port): (String, u16) = (required("MASTER_ADDR")?, required("MASTER_PORT")?);
        if port == 0 {
            return Err(Error::BadArgument("MASTER_PORT cannot be 0".into()));
        }
        let unreachable = |cause: &dyn std::fmt::Display| {
            Error::Cluster(format!("cannot reach the other processes at {host}:{port}: {cause}"))
        };
        let (master, own) = route_to(&host, port).map_err(|cause| unreachable(&cause))?;

        // `torchrun` serves the store itself.
        let is_served = env::var("TORCHELASTIC_USE_AGENT_STORE").is_ok_and(|flag| flag == "True");
        let role = if self.rank != 0 || is_served {
            Role::Client
        } else if master.ip().is_loopback() && variable("LOCAL_WORLD_SIZE")? == Some(self.size) {
            let listener = TcpListener::bind(master).map_err(|cause| unreachable(&cause))?;
            Role::ServerOn(listener.into_raw_fd())
        } else {
            // Other machines may know this one by another address than it does itself.
            Role::Server
        };
        let store = Store::open((&master.ip().to_string(), port), role, "gradkiln", timeout)
            .map_err(|cause| unreachable(&cause))?;
        let monitor = generation::join(&store, self.rank, self.size, timeout).map_err(|error| {
            if matches!(error, Error::Rank { .. }) { error } else { unreachable(&error) }
        })?;
        monitor.store.set(&format!("address/{}", self.rank), &own.to_string())?;
        monitor.wait_for_all()?;

        let interfaces = variable::<String>("GLOO_SOCKET_IFNAME")?;
        let endpoint = match interfaces.as_ref().and_then(|list| list.split(',').next()) {
            Some(interface) => Endpoint::Interface(interface.into()),
            None => Endpoint::Address(reachable_address(&monitor, own, port)?.to_string()),
        };
        Ok((monitor, endpoint))
    }
}

/// Where the others can reach a process that reaches the master from `own`. On the master's machine
/// that may be loopback, and then it is our end of the route to a rank on another machine.
fn reachable_address(monitor: &Monitor, own: IpAddr, port: u16) -> Result<IpAddr> {
    if !own.is_loopback() {
        return Ok(own);
    }
    for rank in 0..monitor.size {
        let address = monitor.store.get(&format!("address/{rank}"))?;
        let is_external = |text: &String| text.parse().is_ok_and(|ip: IpAddr| !ip.is_loopback());
        if let Some(address) = address.filter(is_external) {
            return route_to(&address, port).map(|(_, own)| own).map_err(|cause| {
                Error::Cluster(format!(
                    "rank {} has no route to rank {rank} at {address}; GLOO_SOCKET_IFNAME chooses \
                     the network: {cause}",
                    monitor.rank
                ))
            });
        }
    }
    Ok(own)
}

pub(super) fn open_store_file(path: &str) -> Result<Store> {
    Store::open((path, 0), Role::Client, "gradkiln", Duration::ZERO)
}

/// The address of `host`, and ours on the route to it. Our own host name often stands for loopback,
/// which makes it a poor guess of where other machines can reach us.
fn route_to(host: &str, port: u16) -> io::Result<(SocketAddr, IpAddr)> {
    let master = (host, port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
    let master = master.ok_or(io::ErrorKind::NotFound)?;
    let any: IpAddr =
        if master.is_ipv6() { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
    // Connecting a UDP socket looks up the route, and sends nothing.
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(master)?;
    Ok((master, socket.local_addr()?.ip()))
}

fn variable<T: FromStr<Err: std::fmt::Display>>(name: &str) -> Result<Option<T>> {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    let text = text.to_string_lossy();
    let parsed = text.parse().map(Some);
    parsed.map_err(|error| Error::BadArgument(format!("{name} cannot be `{text}`: {error}")))
}

fn required<T: FromStr<Err: std::fmt::Display>>(name: &str) -> Result<T> {
    variable(name)?.ok_or_else(|| {
        Error::BadArgument(format!(
            "WORLD_SIZE asks for several processes, but {name} is not set: start them with \
             `torchrun --no-python`, or unset WORLD_SIZE"
        ))
    })
}
