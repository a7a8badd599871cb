//! Finding the other processes, by the environment variables of `torchrun` or of our launcher.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};
use std::os::fd::IntoRawFd;
use std::str::FromStr;
use std::time::Duration;
use std::{env, io};

use super::World;
use super::calls::{Place, Store};
use super::roll::Roll;
use crate::{Error, Result};

/// Names the store of processes that our launcher has started.
pub(super) const STORE_FILE: &str = "GRADKILN_STORE_FILE";

pub(super) struct Meeting {
    rank: usize,
    size: usize,
    local_rank: usize,
    store_file: Option<String>,
}

impl Meeting {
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

    pub(super) fn is_ours(&self) -> bool {
        self.store_file.is_some()
    }

    pub(super) fn attend(self, timeout: Duration) -> Result<World> {
        let (store, place) = match &self.store_file {
            Some(path) => (open_store_file(path)?, Place::Address(Ipv4Addr::LOCALHOST.to_string())),
            None => self.reach_master(timeout)?,
        };
        let roll = Roll { store, rank: self.rank, size: self.size, timeout };
        World::connect(roll, &place, self.local_rank, self.is_ours())
    }

    fn reach_master(&self, timeout: Duration) -> Result<(Store, Place)> {
        let (host, port): (String, u16) = (required("MASTER_ADDR")?, required("MASTER_PORT")?);
        if port == 0 {
            return Err(Error::BadArgument("MASTER_PORT cannot be 0".into()));
        }
        let unreachable = |cause: &dyn std::fmt::Display| {
            Error::Cluster(format!("cannot meet the other processes at {host}:{port}: {cause}"))
        };
        let (master, own) = route_to(&host, port).map_err(|cause| unreachable(&cause))?;

        // `torchrun` serves the store itself, and keeps it when it restarts its workers.
        let is_served = env::var("TORCHELASTIC_USE_AGENT_STORE").is_ok_and(|flag| flag == "True");
        let prefix = format!("gradkiln/{}", variable("TORCHELASTIC_RESTART_COUNT")?.unwrap_or(0));
        let listener = (self.rank == 0 && !is_served).then(|| TcpListener::bind(master));
        let listener = listener.transpose().map_err(|cause| unreachable(&cause))?;
        let address = (&*master.ip().to_string(), port);
        let store = Store::open(address, listener.map(IntoRawFd::into_raw_fd), &prefix, timeout)
            .map_err(|cause| unreachable(&cause))?;

        let interface = variable::<String>("GLOO_SOCKET_IFNAME")?;
        let interface = interface.and_then(|list| list.split(',').next().map(String::from));
        Ok((store, interface.map_or(Place::Address(own.to_string()), Place::Interface)))
    }
}

pub(super) fn open_store_file(path: &str) -> Result<Store> {
    Store::open((path, 0), None, "gradkiln", Duration::ZERO)
}

/// The master's address, and ours on the way to it. A host name often stands for loopback, which
/// makes it a poor guess of where other machines can reach us.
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
