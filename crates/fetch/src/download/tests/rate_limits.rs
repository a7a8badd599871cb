use super::mock_hub::*;
use super::*;

type Headers = &'static [(&'static str, &'static str)];

const DATE: (&str, &str) = ("Date", "Sun, 06 Nov 1994 08:49:00 GMT");

fn limited(status: u16, headers: Headers) -> Reply {
    Reply::Headers(status, headers.iter().map(|&(name, value)| (name, value.into())).collect())
}

#[test]
fn a_lookup_waits_for_as_long_as_the_hub_asks() {
    let cases: [(Headers, u64); 8] = [
        (&[("Retry-After", "120")], 120),
        (&[DATE, ("Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT")], 37),
        (&[DATE, ("Retry-After", "Sunday, 06-Nov-94 08:49:37 GMT")], 37),
        (&[("Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT")], 0),
        (&[("Retry-After", "-5")], 0),
        (&[("Retry-After", "soon")], 0),
        (&[("RateLimit", r#""resolvers";r=0;t=55"#)], 56),
        (&[("RateLimit", r#""resolvers";r=10;t=55"#)], 0),
    ];
    for (headers, seconds) in cases {
        let storage = good_server().url;
        let hub = Server::start(move |request, earlier| match earlier {
            0 => limited(429, headers),
            _ => answer(request, COMMIT, &storage),
        });
        assert_complete(&User::new().fetch(&hub).unwrap());
        assert_eq!(PAUSES.take(), [Duration::from_secs(seconds)], "{headers:?}");
    }
}

#[test]
fn a_download_waits_too() {
    for status in [429, 503] {
        let server = Server::start(move |_, earlier| match earlier {
            0 => limited(status, &[("Retry-After", "7")]),
            _ => Reply::File(contents()),
        });
        assert_eq!(Fixture::new().fetch(&[&server]).unwrap(), contents());
        assert_eq!(PAUSES.take(), [Duration::from_secs(7)]);
    }
}

#[test]
fn a_wait_of_over_five_minutes_in_all_is_an_error_that_says_so() {
    let cases: [(Headers, &str, usize); 3] = [
        (&[("Retry-After", "3600")], "a wait of 3600 s", 1),
        (&[("Retry-After", "99999999999999999999999")], "a wait of", 1),
        (&[("Retry-After", "200")], "a wait of 200 s", 2),
    ];
    for (headers, wait, requests) in cases {
        let hub = Server::start(move |_, _| limited(429, headers));
        let message = User::new().fetch(&hub).unwrap_err().to_string();
        assert!(message.contains("429") && message.contains(wait), "{message}");
        assert!(message.ends_with("at most 300 s in all: try again later"), "{message}");
        assert_eq!((hub.requests().len(), PAUSES.take().len()), (requests, requests - 1));
    }
}

#[test]
fn the_next_mirror_or_the_cache_serves_in_place_of_a_long_wait() {
    let mirror = Server::start(|_, _| limited(429, &[("Retry-After", "3600")]));
    assert_eq!(Fixture::new().fetch(&[&mirror, &good_server()]).unwrap(), contents());

    let user = User::new();
    let snapshot = user.fetch(&hub_at(COMMIT, &good_server())).unwrap();
    let hub = Server::start(|_, _| limited(429, &[("Retry-After", "60")]));
    assert_eq!(user.fetch(&hub).unwrap(), snapshot);
    assert!(PAUSES.take().is_empty());
}
