use super::*;

const PARTIAL: &str = "downloads/toy/toy.bin.part";

fn offsets(server: &Server) -> Vec<usize> {
    server.requests().iter().map(|request| request.from).collect()
}

#[test]
fn a_download_that_keeps_gaining_is_never_given_up() {
    let server = Server::start(|_, _| Reply::BreakOff(contents(), 150));
    assert_eq!(Fixture::new().fetch(&[&server]).unwrap(), contents());
    assert_eq!(offsets(&server), [0, 150, 300, 450, 600, 750, 900]);
}

#[test]
fn a_silent_server_times_out() {
    let server = Server::start(|_, earlier| match earlier {
        0 => Reply::Stall(contents(), 400),
        _ => Reply::File(contents()),
    });
    let mut fixture = Fixture::new();
    fixture.fetcher.timeout = Duration::from_millis(300);
    assert_eq!(fixture.fetch(&[&server]).unwrap(), contents());
    assert!(server.requests().len() > 1);
}

#[test]
fn the_next_mirror_resumes_where_the_last_disconnected() {
    let failing = Server::start(|_, earlier| match earlier {
        0 => Reply::BreakOff(contents(), 400),
        _ => Reply::Status(404),
    });
    let good = good_server();
    assert_eq!(Fixture::new().fetch(&[&failing, &good]).unwrap(), contents());
    assert_eq!(offsets(&good), [400]);
}

#[test]
fn a_server_without_ranges_replaces_the_partial_file() {
    let (fixture, server) = (Fixture::new(), Server::start(|_, _| Reply::IgnoreRange(contents())));
    fixture.put(PARTIAL, &contents()[..400]);
    assert_eq!(fixture.fetch(&[&server]).unwrap(), contents());
    assert_eq!(offsets(&server), [400]);
}

#[test]
fn what_an_earlier_run_left_is_used_if_good_and_not_blamed_on_the_server_if_bad() {
    for (left, expected_offsets) in [
        (contents()[..400].to_vec(), vec![400]),
        (contents(), vec![1000]),
        (vec![7; 400], vec![400, 0]),
        (vec![7; 2000], vec![2000, 0]),
    ] {
        let (fixture, server) = (Fixture::new(), good_server());
        fixture.put(PARTIAL, &left);
        assert_eq!(fixture.fetch(&[&server]).unwrap(), contents());
        assert_eq!(offsets(&server), expected_offsets);
    }
}
