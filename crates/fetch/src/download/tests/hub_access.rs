use super::mock_hub::*;
use super::*;

const SECRET: &str = "hf_made_up";

fn authorizations(server: &Server) -> Vec<Option<String>> {
    let mut seen: Vec<_> =
        server.requests().into_iter().map(|request| request.authorization).collect();
    seen.dedup();
    seen
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    let storage = good_server();
    let (user, hub) = (User::new(), hub_at(COMMIT, &storage));
    user.fetcher(&hub, &[("HF_TOKEN", SECRET)]).hub_model(MODEL).unwrap();
    assert_eq!(authorizations(&hub), [Some(format!("Bearer {SECRET}"))]);
    assert_eq!(authorizations(&storage), [None]);
}

#[test]
fn the_token_is_the_variables_then_the_files_unless_it_is_disabled() {
    let older = ("HUGGING_FACE_HUB_TOKEN", "from_older");
    for (variables, expected) in [
        (&[("HF_TOKEN", "from_variable"), older][..], Some("Bearer from_variable")),
        (&[older], Some("Bearer from_older")),
        (&[("HF_TOKEN", ""), older], Some("Bearer from_older")),
        (&[("HF_TOKEN", "")], Some("Bearer from_file")),
        (&[("HF_TOKEN", " \n"), older], Some("Bearer from_file")),
        (&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"), older], None),
    ] {
        let (user, hub) = (User::new(), hub_at(COMMIT, &good_server()));
        fs::write(user.home().join("token"), "from_file\n").unwrap();
        user.fetcher(&hub, variables).hub_model(MODEL).unwrap();
        assert_eq!(authorizations(&hub), [expected.map(String::from)]);
    }
}

#[test]
fn the_token_is_never_printed() {
    let (user, hub) = (User::new(), Server::start(|_, _| Reply::Status(401)));
    let broken = format!("{SECRET}\nmore");
    for (variable, token, cause) in [
        ("HF_TOKEN", SECRET, "401"),
        ("HF_TOKEN", &broken, "HF_TOKEN holds"),
        ("HUGGING_FACE_HUB_TOKEN", &broken, "HUGGING_FACE_HUB_TOKEN holds"),
    ] {
        let fetcher = user.fetcher(&hub, &[(variable, token)]);
        let error = fetcher.hub_model(MODEL).unwrap_err();
        let printed = format!("{fetcher:?} {error:?} {error}");
        assert!(printed.contains(cause) && !printed.contains(SECRET), "{printed}");
    }
}

#[test]
fn a_name_that_could_leave_the_cache_is_refused_before_any_request() {
    let (user, hub) = (User::new(), good_server());
    let names =
        ["", "toy", "../toy", "acme/..", "/acme/toy", "acme/toy/more", "a--b/toy", r"a\b/toy"];
    let revisions = ["", "..", "../../x", "/x", "a//b", "a/../b", "a%2Fb", "a?b", r"C:\x", "a@b"];
    let at_revisions = revisions.map(|revision| format!("{MODEL}@{revision}"));
    for name in names.into_iter().chain(at_revisions.iter().map(String::as_str)) {
        assert_fails_with(user.fetcher(&hub, &[]).hub_model(name), &["OWNER/NAME@REVISION"]);
    }
    assert_eq!(hub.requests(), []);
    assert_eq!(fs::read_dir(user.home()).unwrap().count(), 0);
}

#[test]
fn a_commit_or_digest_that_could_leave_the_cache_is_refused() {
    for (commit, digest) in [("../../out", CONFIG_HASH), (COMMIT, "../../out")] {
        let (user, hub) =
            (User::new(), Server::start(move |_, _| described(200, commit, digest, "/")));
        assert_fails_with(user.fetch(&hub), &["without a commit and a digest"]);
        assert_eq!(fs::read_dir(user.home()).unwrap().count(), 0);
    }
}

#[test]
fn a_refusal_comes_with_its_fix() {
    for (file, status, fix) in [
        ("config.json", 401, "HF_TOKEN"),
        ("config.json", 404, "the revision"),
        ("model.safetensors", 404, "pickle"),
    ] {
        let storage = good_server().url;
        let hub = Server::start(move |request, _| match request.path.ends_with(file) {
            true => Reply::Status(status),
            false => answer(request, COMMIT, &storage),
        });
        assert_fails_with(User::new().fetch(&hub), &[MODEL, file, &status.to_string(), fix]);
    }
}

#[test]
fn a_passing_failure_of_a_lookup_is_retried() {
    let storage = good_server().url;
    let hub = Server::start(move |request, earlier| match earlier {
        0 | 1 => Reply::Status(429),
        _ => answer(request, COMMIT, &storage),
    });
    assert_complete(&User::new().fetch(&hub).unwrap());
}

#[test]
fn a_bad_endpoint_is_named() {
    let fetcher = User::new().fetcher(&good_server(), &[("HF_ENDPOINT", "no-scheme")]);
    assert_fails_with(fetcher.hub_model(MODEL), &["HF_ENDPOINT", "http://"]);
}
