//! Ranks that another launcher has started, each with an environment of its own.

use std::io::{BufRead, BufReader};
use std::net::{IpAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use gradkiln_backend::collectives::Cluster;

/// How the kernel's tables write all interfaces, for IPv4 and IPv6, and 127.0.0.1.
const ANY: [&str; 2] = ["00000000", "00000000000000000000000000000000"];
const LOOPBACK: &str = "0100007F";
const AGENT_STORE: (&str, &str) = ("TORCHELASTIC_USE_AGENT_STORE", "True");

#[test]
#[ignore = "the other tests run it, once for each rank"]
fn rank() {
    let Ok(seconds) = env::var("TIMEOUT") else { return };
    let cluster = Cluster::new().timeout(Duration::from_secs(seconds.parse().unwrap()));
    let world = match cluster.start() {
        Ok(world) => world.unwrap(),
        Err(error) => return println!("outcome: {error}"),
    };
    let [sum] = world.sum([world.rank() as f64 + 1.0]).unwrap();
    if env::var_os("FAILS").is_some() {
        world.abandon("an earlier failure");
    }
    println!("outcome: {sum}");
    // It keeps its sockets until the test is over.
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

struct Rank(Child);

impl Rank {
    fn start(rank: usize, port: u16, variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["parallel::rendezvous::rank", "--exact", "--ignored", "--nocapture"]);
        command.env("RANK", rank.to_string()).env("MASTER_PORT", port.to_string());
        command.envs([("WORLD_SIZE", "2"), ("MASTER_ADDR", "127.0.0.1"), ("TIMEOUT", "30")]);
        command.env_remove("GLOO_SOCKET_IFNAME").envs(variables.iter().copied());
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    /// The sum over all ranks, or why this one could not join them.
    fn outcome(&mut self) -> String {
        let mut lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines();
        lines.find_map(|line| Some(line.unwrap().split_once("outcome: ")?.1.into())).unwrap()
    }

    /// The addresses on which it listens, in the kernel's hexadecimal.
    fn listening(&self) -> Vec<String> {
        let files = fs::read_dir(format!("/proc/{}/fd", self.0.id())).unwrap().flatten();
        let files: Vec<_> = files.filter_map(|entry| fs::read_link(entry.path()).ok()).collect();
        let read = |name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default();
        let tables = read("tcp") + &read("tcp6");
        let rows = tables.lines().map(|row| Vec::from_iter(row.split_whitespace()));
        rows.filter(|row| row[3] == "0A" && files.contains(&format!("socket:[{}]", row[9]).into()))
            .map(|row| row[1].split(':').next().unwrap().into())
            .collect()
    }
}

impl Drop for Rank {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
fn connected_pair(port: u16, variables: [&[(&str, &str)]; 2]) -> [Rank; 2] {
    let mut ranks = [1, 0].map(|rank| Rank::start(rank, port, variables[rank]));
    ranks.reverse();
    assert_eq!(ranks.each_mut().map(Rank::outcome), ["3", "3"]);
    ranks
}

/// An agent counts the failures of its own workers, and no restart for a change of members.
#[test]
fn ranks_meet_whatever_their_agents_have_counted() {
    let count = |count| [("TORCHELASTIC_RESTART_COUNT", count)];
    connected_pair(free_port(), [&count("0"), &count("1")]);
}

/// The first group's rank 0 stands in for the agent, whose store outlives its workers.
#[test]
fn a_restarted_group_reads_nothing_of_the_earlier_ones() {
    let (port, fails) = (free_port(), ("FAILS", "1"));
    let _agent = connected_pair(port, [&[], &[fails]]);
    connected_pair(port, [&[AGENT_STORE], &[AGENT_STORE, fails]]);

    // An earlier group's rank is not taken for one of this group's.
    for (alone, absent) in [(1, 0), (0, 1)] {
        let outcome = Rank::start(alone, port, &[AGENT_STORE, ("TIMEOUT", "1")]).outcome();
        assert_eq!(outcome, format!("rank {absent}: it did not join within 1s"));
    }
    connected_pair(port, [&[AGENT_STORE], &[AGENT_STORE]]);
}

/// Debian gives a machine's own name the address 127.0.1.1.
#[test]
fn a_master_whose_name_means_loopback_is_reached_by_its_other_addresses() {
    let listed = Command::new("hostname").arg("-I").output().map(|output| output.stdout);
    let listed = String::from_utf8(listed.unwrap_or_default()).unwrap();
    let mut addresses = listed.split_whitespace();
    let outer = addresses.find(|text| text.parse::<IpAddr>().is_ok_and(|ip| ip.is_ipv4()));

    let others_view = [("MASTER_ADDR", outer.unwrap_or("127.0.0.2"))];
    let [master, _other] =
        connected_pair(free_port(), [&[("MASTER_ADDR", "127.0.1.1")], &others_view]);
    let listening = master.listening();
    assert!(listening.iter().any(|address| ANY.contains(&&**address)), "{listening:?}");
    // Gloo listens where the other rank can reach it, unless loopback is all that there is.
    assert_eq!(listening.contains(&LOOPBACK.into()), outer.is_none(), "{listening:?}");
}

#[test]
fn ranks_that_are_all_on_one_machine_stay_on_loopback() {
    let local = [("LOCAL_WORLD_SIZE", "2")];
    let [master, other] = connected_pair(free_port(), [&local, &local]);
    assert_eq!([master.listening(), other.listening()].concat(), [LOOPBACK; 3]);
}
