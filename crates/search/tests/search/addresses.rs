use gradkiln_search::{Error, Storage};

fn shown(address: &str) -> String {
    address.parse::<Storage>().unwrap().to_string()
}

#[test]
fn reads_paths_and_optunas_addresses() {
    assert_eq!(shown("runs/study.db"), "runs/study.db");
    assert_eq!(shown("sqlite:///study.db"), "study.db");
    assert_eq!(shown("sqlite:////data/study.db"), "/data/study.db");
    assert!(!"sqlite:///:memory:".parse::<Storage>().unwrap().is_shared());
}

#[cfg(feature = "postgres")]
#[test]
fn shows_a_server_without_its_password() {
    for address in [
        "postgresql://ada:secret@db:5433/runs",
        "postgres://ada:sec/ret:secret@db:5433/runs",
        "postgresql+psycopg2://ada:secret%40secret@db:5433/runs?sslmode=verify-full",
        "postgresql://ada@db:5433/runs?password=secret",
    ] {
        let tls = if address.contains("sslmode") { "?sslmode=verify-full" } else { "" };
        assert_eq!(shown(address), format!("postgresql://ada@db:5433/runs{tls}"));
        assert!(!format!("{:?}", address.parse::<Storage>()).contains("secret"));
    }
}

/// A search's folder stores what is shown, and connects by it later.
#[cfg(feature = "postgres")]
#[test]
fn shows_the_options_that_protect_the_connection() {
    assert_eq!(
        shown("postgresql://db/runs?sslrootcert=/my%20ca.crt&password=secret&sslmode=verify-ca"),
        "postgresql://db/runs?sslrootcert=/my%20ca.crt&sslmode=verify-ca"
    );
}

#[test]
fn refuses_a_malformed_address_without_repeating_it() {
    for address in [
        "",
        "sqlite://study.db",
        "sqlite:///study.db?timeout=5",
        "mysql://ada:secret@db/runs",
        "postgresql:/ada:secret@db/runs",
        "postgresql://ada:top@secret@db/runs",
        "postgresql://ada:secret/runs",
        "postgresql://db/runs?password=top@secret",
        "postgresql://db/runs?password=top&secret=1",
        "postgresql://db/runs?sslmode=secret",
        "postgresql://db/runs?sslmode=prefer&sslnegotiation=direct",
        "host=db password=secret",
    ] {
        let error = address.parse::<Storage>().unwrap_err();
        assert!(matches!(error, Error::Address(_)) && !error.to_string().contains("secret"));
    }
}
