//! `sslmode` and `sslrootcert` against a real server. `psql` has to give each expected outcome too.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use gradkiln_search::Study;
use tempfile::TempDir;

use crate::cluster::Cluster;
use Outcome::{Encrypted, Plain, Refused};

const ADDRESS: &str = "GRADKILN_TEST_STUDY";
const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
/// Makes every new study keep whether the connection that made it was encrypted.
const RECORD_TLS: &str = "
    CREATE FUNCTION is_encrypted() RETURNS boolean LANGUAGE sql
        AS 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
    CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO study_user_attributes (study_id, key, value_json)
        VALUES (NEW.study_id, 'encrypted', is_encrypted()::text); RETURN NEW; END $$;
    CREATE TRIGGER record AFTER INSERT ON studies FOR EACH ROW EXECUTE FUNCTION record()";

#[derive(Clone, Copy, Debug)]
enum Outcome {
    Encrypted,
    Plain,
    /// With a part of our message.
    Refused(&'static str),
}

/// A server, and the home folder of its user, which holds the certificates.
struct Fixture {
    cluster: Cluster,
    address: String,
    home: TempDir,
}

impl Fixture {
    fn start() -> Option<Self> {
        let cluster = Cluster::start()?;
        let address = cluster.database();
        Study::builder(format!("{address}?sslmode=disable").parse().unwrap()).open().unwrap();
        let mut client = postgres::Client::connect(&address, postgres::NoTls).unwrap();
        client.batch_execute(RECORD_TLS).unwrap();

        let fixture = Self { cluster, address, home: tempfile::tempdir().unwrap() };
        // The impostor has the root's name, and another key.
        fixture.certify("root", "authority", None, "");
        fixture.certify("impostor", "authority", None, "");
        Some(fixture)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn openssl(&self, line: &str) {
        let mut command = Command::new("openssl");
        let output =
            command.args(line.split_whitespace()).current_dir(&self.home).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Makes `FILE.crt` and `FILE.key` with the commands of PostgreSQL's manual.
    fn certify(&self, file: &str, common_name: &str, issuer: Option<&str>, extensions: &str) {
        let key = format!("-newkey rsa:2048 -nodes -keyout {file}.key -subj /CN={common_name}");
        let Some(issuer) = issuer else {
            return self.openssl(&format!("req -x509 {key} -out {file}.crt"));
        };
        self.openssl(&format!("req {key} -out request"));
        fs::write(self.path("extensions"), extensions).unwrap();
        let extensions = if extensions.is_empty() { "" } else { "-extfile extensions" };
        let issuer = format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial");
        self.openssl(&format!("x509 -req -in request {issuer} {extensions} -out {file}.crt"));
    }

    /// Serves the certificates of `chain` to the connections that the `pg_hba.conf` `kind` admits.
    fn serve(&self, chain: &[&str], kind: &str, settings: &str) {
        let read = |file: &str, extension| fs::read(self.path(file).with_extension(extension));
        let certificates = chain.iter().flat_map(|file| read(file, "crt").unwrap());
        self.cluster.reconfigure(&[
            ("server.crt", &Vec::from_iter(certificates)),
            ("server.key", &read(chain[0], "key").unwrap()),
            ("pg_hba.conf", format!("{kind} all all 127.0.0.1/32 scram-sha-256").as_bytes()),
            ("postgresql.auto.conf", format!("ssl = on\n{settings}").as_bytes()),
        ]);
    }

    fn run(&self, mut command: Command, variables: &[(&str, &str)]) -> String {
        command.env_clear().env("HOME", self.home.path()).current_dir(&self.home);
        let output = command.envs(variables.iter().copied()).output().unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
    }

    #[track_caller]
    fn expect_of_us(&self, address: &str, variables: &[(&str, &str)], expected: Outcome) {
        let mut client = Command::new(env::current_exe().unwrap());
        client.args(["tls::client", "--exact", "--ignored", "--nocapture"]);
        let said = self.run(client, &[variables, &[(ADDRESS, address)]].concat());
        let is_right = match expected {
            Encrypted => said.contains("encrypted: true"),
            Plain => said.contains("encrypted: false"),
            Refused(cause) => said.contains("refused: ") && said.contains(cause),
        };
        assert!(is_right, "{address} {variables:?} is not {expected:?}: {said}");
    }

    #[track_caller]
    fn expect_at(&self, address: &str, variables: &[(&str, &str)], expected: Outcome) {
        let mut psql = self.cluster.psql();
        psql.args([address, "-XAtc", "SELECT is_encrypted()"]);
        let said = self.run(psql, variables);
        let start = match expected {
            Encrypted => "t\n",
            Plain => "f\n",
            Refused(_) => "psql: error",
        };
        assert!(said.starts_with(start), "{address} {variables:?} is not {expected:?}: {said}");
        self.expect_of_us(address, variables, expected);
    }

    #[track_caller]
    fn expect(&self, options: &str, variables: &[(&str, &str)], expected: Outcome) {
        self.expect_at(&format!("{}?{options}", self.address), variables, expected);
    }

    #[track_caller]
    fn expect_by_mode(&self, root: &str, expected: [Outcome; 6]) {
        for (mode, expected) in MODES.into_iter().zip(expected) {
            self.expect(&format!("sslmode={mode}&sslrootcert={root}"), &[], expected);
        }
    }

    /// Connects with `verify-full` to a server that is called `host`.
    #[track_caller]
    fn expect_for_host(&self, host: &str, root: &str, expected: Outcome) {
        let address = self.address.replace("127.0.0.1", host);
        let options = format!("hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={root}");
        self.expect_at(&format!("{address}?{options}"), &[], expected);
    }
}

#[test]
#[ignore = "the other tests run it, each time with another environment"]
fn client() {
    let Ok(address) = env::var(ADDRESS) else { return };
    let name = std::process::id().to_string();
    match address.parse().and_then(|storage| Study::builder(storage).name(name).open()) {
        Ok(study) => println!("encrypted: {}", study.attrs().unwrap()["encrypted"]),
        Err(error) => println!("refused: {error}"),
    }
}

#[test]
fn each_mode_encrypts_checks_and_falls_back_as_libpqs_does() {
    let Some(fixture) = Fixture::start() else { return };
    let (no_tls, no_entry) = (Refused("does not support TLS"), Refused("no pg_hba.conf entry"));
    let (no_root, untrusted) = (Refused("absent.crt"), Refused("invalid peer certificate"));
    fixture.expect_by_mode("root.crt", [Plain, Plain, Plain, no_tls, no_tls, no_tls]);

    fixture.certify("server", "db", Some("root"), "subjectAltName=IP:127.0.0.1");
    fixture.serve(&["server"], "host", "");
    fixture.expect_by_mode("root.crt", [Plain, Plain, Encrypted, Encrypted, Encrypted, Encrypted]);
    fixture.expect_by_mode("absent.crt", [Plain, Plain, Encrypted, Encrypted, no_root, no_root]);
    fixture.expect_by_mode("impostor.crt", [Plain, Plain, Plain, untrusted, untrusted, untrusted]);
    fixture.expect("sslmode=require&sslrootcert=root.key", &[], Refused("root.key"));

    fixture.serve(&["server"], "hostssl", "");
    fixture.expect_by_mode(
        "root.crt",
        [no_entry, Encrypted, Encrypted, Encrypted, Encrypted, Encrypted],
    );
    fixture.expect("sslrootcert=impostor.crt", &[], untrusted);
    fixture.serve(&["server"], "hostnossl", "");
    fixture.expect_by_mode("root.crt", [Plain, Plain, Plain, no_entry, no_entry, no_entry]);
}

#[test]
fn the_address_comes_before_the_variables_and_those_before_the_defaults() {
    let Some(fixture) = Fixture::start() else { return };
    fixture.expect("", &[("PGSSLMODE", "require")], Refused("does not support TLS"));
    fixture.expect("", &[("PGREQUIRESSL", "1")], Refused("does not support TLS"));
    fixture.expect("", &[("PGSSLMODE", "always")], Refused("PGSSLMODE"));

    fixture.certify("server", "db", Some("root"), "subjectAltName=IP:127.0.0.1");
    fixture.serve(&["server"], "host", "");
    fixture.expect("", &[], Encrypted);
    fixture.expect("", &[("PGSSLMODE", "disable")], Plain);
    fixture.expect("sslmode=require", &[("PGSSLMODE", "disable")], Encrypted);
    let (login, store) = fixture.address.split_once("127.0.0.1:").unwrap();
    let (port, database) = store.split_once('/').unwrap();
    fixture.expect_at(
        &format!("{login}/{database}?hostaddr=127.0.0.1&port={port}"),
        &[],
        Encrypted,
    );

    let untrusted = Refused("invalid peer certificate");
    fixture.expect("sslmode=verify-full", &[], Refused(".postgresql/root.crt"));
    fs::create_dir(fixture.path(".postgresql")).unwrap();
    fs::copy(fixture.path("root.crt"), fixture.path(".postgresql/root.crt")).unwrap();
    fixture.expect("sslmode=verify-full", &[], Encrypted);
    let impostor = [("PGSSLROOTCERT", "impostor.crt")];
    fixture.expect("sslmode=require", &impostor, untrusted);
    fixture.expect("sslmode=require&sslrootcert=root%2Ecrt", &impostor, Encrypted);

    // `system` is libpq's from version 16 on, and only Linux takes its roots from a variable.
    let system = format!("{}?sslrootcert=system", fixture.address);
    fixture.expect_of_us(&format!("{system}&sslmode=require"), &[], Refused("verify-full"));
    if cfg!(target_os = "linux") {
        fixture.expect_of_us(&system, &[("SSL_CERT_FILE", "root.crt")], Encrypted);
        fixture.expect_of_us(&system, &[("SSL_CERT_FILE", "impostor.crt")], untrusted);
        let renamed = format!("{}&hostaddr=127.0.0.1", system.replace("127.0.0.1", "other.test"));
        fixture.expect_of_us(&renamed, &[("SSL_CERT_FILE", "root.crt")], untrusted);
    }
}

#[test]
fn only_verify_full_checks_the_host_name() {
    let Some(fixture) = Fixture::start() else { return };
    fixture.certify(
        "server",
        "common.test",
        Some("root"),
        "subjectAltName=DNS:db.test,DNS:*.pool.test",
    );
    fixture.serve(&["server"], "host", "");
    let misnamed = Refused("not valid for name");
    fixture.expect_by_mode("root.crt", [Plain, Plain, Encrypted, Encrypted, Encrypted, misnamed]);
    for (host, expected) in [
        ("DB.test", Encrypted),
        ("a.pool.test", Encrypted),
        ("a.b.pool.test", misnamed),
        ("pool.test", misnamed),
        ("common.test", misnamed),
    ] {
        fixture.expect_for_host(host, "root.crt", expected);
    }
}

/// They have a common name alone, and are authorities themselves or of X.509's version 1.
#[test]
fn the_certificates_of_postgresqls_manual_are_accepted() {
    let Some(fixture) = Fixture::start() else { return };
    fixture.certify("self_signed", "db.test", None, "");
    fixture.certify("signed", "db.test", Some("root"), "");
    fixture.certify("intermediate", "intermediate", Some("root"), "basicConstraints=CA:true");
    fixture.certify("chained", "db.test", Some("intermediate"), "");
    for (chain, root, settings) in [
        (&["self_signed"][..], "self_signed.crt", ""),
        (&["signed"], "root.crt", ""),
        (&["signed"], "root.crt", "ssl_max_protocol_version = 'TLSv1.2'"),
        (&["chained", "intermediate"], "root.crt", ""),
    ] {
        fixture.serve(chain, "host", settings);
        fixture.expect("", &[], Encrypted);
        fixture.expect_for_host("db.test", root, Encrypted);
        fixture.expect_for_host("other.test", root, Refused("not valid for name"));
        fixture.expect_for_host("db.test", "impostor.crt", Refused("invalid peer certificate"));
    }
}

#[test]
fn a_certificate_is_refused_if_it_has_expired_or_its_issuer_may_not_issue_it() {
    let Some(fixture) = Fixture::start() else { return };
    let no_authority = "basicConstraints=CA:false";
    let confined = "basicConstraints=CA:true\nnameConstraints=critical,permitted;DNS:other.test";
    let no_signer = "basicConstraints=CA:true\nkeyUsage=digitalSignature";
    for extensions in [no_authority, confined, no_signer] {
        fixture.certify("issuer", "issuer", Some("root"), extensions);
        fixture.certify("server", "db.test", Some("issuer"), "");
        fixture.serve(&["server", "issuer"], "host", "");
        fixture.expect_for_host("db.test", "root.crt", Refused("invalid peer certificate"));
    }

    fixture.certify("server", "db.test", Some("root"), "");
    fixture.openssl("x509 -req -in request -CA root.crt -CAkey root.key -days -1 -out server.crt");
    fixture.serve(&["server"], "host", "");
    fixture.expect_for_host("db.test", "root.crt", Refused("Expired"));
}
