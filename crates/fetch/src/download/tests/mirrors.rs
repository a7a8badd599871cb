use super::*;

fn answering(status: u16) -> Server {
    Server::start(move |_, _| Reply::Status(status))
}

#[test]
fn after_a_403_and_a_503_the_next_mirror_is_used_and_a_second_load_asks_nobody() {
    let (fixture, servers) = (Fixture::new(), [answering(403), answering(503), good_server()]);
    let counts = || servers.each_ref().map(|server| server.requests().len());
    for _ in 0..2 {
        assert_eq!(fixture.fetch(&servers.each_ref()).unwrap(), contents());
        assert_eq!(counts(), [1, 4, 1], "only the 503 is worth retrying");
    }
}

#[test]
fn when_all_fail_the_error_gives_each_reason_and_a_place_that_works() {
    let (fixture, forbidden, busy) = (Fixture::new(), answering(403), answering(503));
    assert_fails_with(
        fixture.fetch(&[&forbidden, &busy]),
        &[
            &format!("{}/toy.bin answered 403 Forbidden", forbidden.url),
            &format!("{}/toy.bin answered 503 Service Unavailable", busy.url),
            &format!("{} by hand:\n  toy.bin", fixture.path("downloads/toy").display()),
        ],
    );
    assert!(!fixture.path("data/toy").exists());

    fs::write(fixture.path("downloads/toy/toy.bin"), contents()).unwrap();
    assert_eq!(fixture.fetch(&[&forbidden]).unwrap(), contents());
    assert_eq!(forbidden.requests().len(), 1);
}

#[test]
fn a_busy_server_is_asked_again() {
    let server = Server::start(|_, earlier| match earlier {
        0 => Reply::Status(503),
        1 => Reply::Status(429),
        _ => Reply::File(contents()),
    });
    assert_eq!(Fixture::new().fetch(&[&server]).unwrap(), contents());
}

#[test]
fn the_users_mirror_comes_first_with_or_without_a_folder_for_each_set() {
    for path in ["/toy/toy.bin", "/toy.bin"] {
        let mirror = Server::start(move |request, _| match request.path == path {
            true => Reply::File(contents()),
            false => Reply::Status(404),
        });
        let (mut fixture, publisher) = (Fixture::new(), good_server());
        fixture.fetcher.mirrors = vec![mirror.url.clone()];
        assert_eq!(fixture.fetch(&[&publisher]).unwrap(), contents());
        assert_eq!(publisher.requests(), []);
    }
}

#[test]
fn mirror_only_keeps_away_from_the_publisher() {
    let (mut fixture, publisher) = (Fixture::new(), good_server());
    fixture.fetcher.mirror_only = true;
    assert_fails_with(fixture.fetch(&[&publisher]), &[&publisher.url, "GRADKILN_MIRROR_ONLY"]);
    assert_eq!(publisher.requests(), []);
}

#[test]
fn a_corrupt_copy_is_dropped_and_the_next_mirror_starts_afresh() {
    let (fixture, good) = (Fixture::new(), good_server());
    let corrupt = Server::start(|_, _| Reply::File(b"<html>Log in</html>".into()));
    assert_fails_with(
        fixture.fetch(&[&corrupt]),
        &["sent a bad file", &sha256(b"<html>Log in</html>"), &sha256(&contents())],
    );
    assert_eq!(fixture.fetch(&[&corrupt, &good]).unwrap(), contents());
    assert_eq!(good.requests()[0].from, 0);
}

#[test]
fn a_server_that_cannot_be_reached_is_named() {
    let mut fixture = Fixture::new();
    // Nothing can listen on port 0.
    fixture.fetcher.mirrors = vec!["http://127.0.0.1:0".into()];
    assert_fails_with(
        fixture.fetch(&[]),
        &["127.0.0.1:0/toy.bin cannot be reached", "Check the network"],
    );
}

#[test]
fn a_mirrors_password_is_not_shown() {
    let (mut fixture, forbidden) = (Fixture::new(), answering(403));
    fixture.fetcher.mirrors = vec![forbidden.url.replace("://", "://ada:s@cret@")];
    let message = fixture.fetch(&[]).unwrap_err().to_string();
    assert!(message.contains(&format!("{}/toy.bin answered 403", forbidden.url)), "{message}");
    assert!(!message.contains("cret"), "{message}");
}

#[test]
fn a_failed_handshake_is_an_error() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut fixture = Fixture::new();
    let mirror = format!("https://{}", listener.local_addr().unwrap());
    fixture.fetcher.mirrors = vec![mirror.clone()];
    std::thread::spawn(move || listener.incoming().for_each(drop));
    assert_fails_with(fixture.fetch(&[]), &[&mirror]);
}
