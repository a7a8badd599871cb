//! A throw-away PostgreSQL server on the loopback interface.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) const PASSWORD: &str = "hunter2";

pub(crate) struct Cluster {
    programs: PathBuf,
    folder: PathBuf,
    port: u16,
    /// The user and group to run as, since the server refuses to be root.
    owner: Option<(u32, u32)>,
    /// Removes the cluster when its input closes, however the tests end.
    janitor: Option<Child>,
    databases: AtomicUsize,
}

impl Cluster {
    /// `None`, with a notice, if no server is installed. In CI that is a failure.
    pub(crate) fn start() -> Option<Self> {
        let Some(programs) = server_programs() else {
            assert!(std::env::var_os("CI").is_none(), "CI needs PostgreSQL's server programs");
            // The harness would swallow `eprintln!`.
            let notice = "SKIPPED the PostgreSQL tests: no server programs are installed\n";
            std::io::stderr().write_all(notice.as_bytes()).unwrap();
            return None;
        };
        let folder = tempfile::tempdir().unwrap().keep();
        fs::write(folder.join("password"), PASSWORD).unwrap();
        let id =
            |flag| output(Command::new("id").args([flag, "postgres"])).unwrap().parse().unwrap();
        let owner = (folder.metadata().unwrap().uid() == 0).then(|| (id("-u"), id("-g")));
        for path in [folder.clone(), folder.join("password")] {
            chown(path, owner.map(|owner| owner.0), None).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let databases = AtomicUsize::new(0);
        let mut cluster = Self { programs, folder, port, owner, janitor: None, databases };

        let mut janitor = cluster.command(Path::new("sh"));
        janitor.args(["-c", r#"read -r _; "$0" stop -m immediate; rm -rf "$1""#]);
        janitor.arg(cluster.programs.join("pg_ctl")).arg(&cluster.folder).process_group(0);
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        cluster.janitor = Some(janitor.spawn().unwrap());

        cluster
            .run("initdb", &["-N", "-EUTF8", "-Utester", "-Ascram-sha-256", "--pwfile=password"]);
        // A zone far from UTC shows up any mix of local and universal time.
        let options = format!("-h 127.0.0.1 -p {port} -k '' -F -c timezone=Asia/Tokyo");
        cluster.run("pg_ctl", &["start", "-l", "log", "-o", &options]);
        Some(cluster)
    }

    /// The address of a new, empty database.
    pub(crate) fn database(&self) -> String {
        let server = format!("postgresql://tester:{PASSWORD}@127.0.0.1:{}", self.port);
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let mut client = postgres::Client::connect(&format!("{server}/postgres"), postgres::NoTls);
        client.as_mut().unwrap().batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        format!("{server}/{name}")
    }

    /// Adds `files` to the server's folder, or replaces them, and restarts it.
    pub(crate) fn reconfigure(&self, files: &[(&str, &[u8])]) {
        for (name, contents) in files {
            let path = self.folder.join("data").join(name);
            fs::write(&path, contents).unwrap();
            // The server refuses a key that others can read.
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
            chown(path, self.owner.map(|owner| owner.0), None).unwrap();
        }
        self.restart();
    }

    /// PostgreSQL's own client, which connects through libpq.
    pub(crate) fn psql(&self) -> Command {
        Command::new(self.programs.join("psql"))
    }

    /// Stops the server as a crash would, and starts it again.
    pub(crate) fn restart(&self) {
        self.run("pg_ctl", &["restart", "-m", "immediate", "-l", "log"]);
    }

    pub(crate) fn stop(&self) {
        self.run("pg_ctl", &["stop", "-m", "immediate"]);
    }

    fn run(&self, program: &str, args: &[&str]) {
        let result = self.command(&self.programs.join(program)).args(args).output().unwrap();
        assert!(result.status.success(), "{program}: {}", String::from_utf8_lossy(&result.stderr));
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env("PGDATA", self.folder.join("data"))
            .env("LC_ALL", "C");
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(janitor) = &mut self.janitor {
            // Waiting closes its input first.
            _ = janitor.wait();
        }
    }
}

fn server_programs() -> Option<PathBuf> {
    let configured = output(Command::new("pg_config").arg("--bindir")).map(PathBuf::from);
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders = configured.into_iter().chain(debian.map(|entry| entry.path().join("bin")));
    folders.find(|folder| folder.join("initdb").exists())
}

fn output(command: &mut Command) -> Option<String> {
    Some(String::from_utf8(command.output().ok()?.stdout).ok()?.trim().into())
}
