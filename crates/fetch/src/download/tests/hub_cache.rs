use super::mock_hub::*;
use super::*;

const NEXT_COMMIT: &str = "fedcba9876543210fedcba9876543210fedcba98";

#[test]
fn the_layout_is_that_of_pythons_client() {
    let user = User::new();
    let snapshot = user.fetch(&hub_at(COMMIT, &good_server())).unwrap();

    let folder = user.home().join(FOLDER);
    assert_eq!(snapshot, folder.join("snapshots").join(COMMIT));
    assert_complete(&snapshot);
    assert_eq!(fs::read_to_string(folder.join("refs/main")).unwrap(), COMMIT);
    assert_eq!(fs::read_dir(folder.join("blobs")).unwrap().count(), 2);
    #[cfg(unix)]
    assert_eq!(
        fs::read_link(snapshot.join("config.json")).unwrap(),
        PathBuf::from("../../blobs").join(CONFIG_HASH)
    );
}

#[test]
#[cfg(unix)]
fn the_cache_is_found_as_pythons_client_finds_it() {
    let (user, hub) = (User::new(), hub_at(COMMIT, &good_server()));
    for (cache, home, xdg, expected) in [
        ("~/a", "~/b", "~/c", "a"),
        ("", "~/b", "~/c", "b/hub"),
        ("", "", "~/c", "c/huggingface/hub"),
        ("", "", "", ".cache/huggingface/hub"),
    ] {
        let variables = [
            ("HF_HUB_CACHE", cache),
            ("HF_HOME", home),
            ("XDG_CACHE_HOME", xdg),
            ("HOME", user.home().to_str().unwrap()),
        ];
        let snapshot = user.fetcher(&hub, &variables).hub_model(MODEL).unwrap();
        assert_eq!(snapshot.ancestors().nth(3).unwrap(), user.home().join(expected));
    }
}

#[test]
fn a_branch_is_followed_and_unchanged_files_are_not_fetched_again() {
    let (user, storage) = (User::new(), good_server());
    user.fetch(&hub_at(COMMIT, &storage)).unwrap();

    let moved = hub_at(NEXT_COMMIT, &storage);
    let snapshot = user.fetch(&moved).unwrap();
    assert!(snapshot.ends_with(NEXT_COMMIT));
    assert_complete(&snapshot);
    assert!(moved.requests().iter().all(|request| request.is_head));
    assert_eq!(
        fs::read_to_string(user.home().join(FOLDER).join("refs/main")).unwrap(),
        NEXT_COMMIT
    );
}

#[test]
fn a_revision_may_have_slashes() {
    let (user, hub) = (User::new(), hub_at(COMMIT, &good_server()));
    user.fetcher(&hub, &[]).hub_model(&format!("{MODEL}@refs/pr/1")).unwrap();
    assert_eq!(hub.requests()[0].path, format!("/{MODEL}/resolve/refs%2Fpr%2F1/config.json"));
    assert!(user.home().join(FOLDER).join("refs/refs/pr/1").is_file());
}

#[test]
fn a_cached_commit_and_offline_mode_need_no_request() {
    let (user, unused) = (User::new(), Server::start(|_, _| Reply::Status(500)));
    let offline = user.fetcher(&unused, &[("HF_HUB_OFFLINE", "True")]);
    assert_fails_with(offline.hub_model(MODEL), &[MODEL, "HF_HUB_OFFLINE"]);

    let snapshot = user.fetch(&hub_at(COMMIT, &good_server())).unwrap();
    assert_eq!(offline.hub_model(MODEL).unwrap(), snapshot);
    assert_eq!(
        user.fetcher(&unused, &[]).hub_model(&format!("{MODEL}@{COMMIT}")).unwrap(),
        snapshot
    );
    assert_eq!(unused.requests(), []);
}

#[test]
fn transformers_offline_counts_unless_hf_hub_offline_has_a_value() {
    let (user, hub) = (User::new(), hub_at(COMMIT, &good_server()));
    let fetch = |value| {
        let variables = [("HF_HUB_OFFLINE", value), ("TRANSFORMERS_OFFLINE", "1")];
        user.fetcher(&hub, &variables).hub_model(MODEL)
    };
    assert_fails_with(fetch(""), &["TRANSFORMERS_OFFLINE is set"]);
    assert_eq!(hub.requests(), []);
    assert_complete(&fetch("0").unwrap());
}

#[test]
fn the_cache_serves_when_the_hub_is_down_or_not_a_hub() {
    let outages: [fn() -> Reply; 3] = [
        || Reply::Status(503),
        || Reply::Status(200),
        || Reply::Headers(307, vec![("Location", "/again".into())]),
    ];
    for outage in outages {
        let (user, down) = (User::new(), Server::start(move |_, _| outage()));
        assert_fails_with(user.fetch(&down), &[MODEL, &down.url, "Check the network"]);
        let snapshot = user.fetch(&hub_at(COMMIT, &good_server())).unwrap();
        assert_eq!(user.fetch(&down).unwrap(), snapshot);
    }
}

#[test]
fn the_cache_serves_when_a_token_has_expired() {
    let user = User::new();
    let snapshot = user.fetch(&hub_at(COMMIT, &good_server())).unwrap();
    assert_eq!(user.fetch(&Server::start(|_, _| Reply::Status(401))).unwrap(), snapshot);
}

#[test]
fn a_download_resumes_through_the_redirect() {
    let storage = Server::start(|_, _| Reply::BreakOff(contents(), 400));
    assert_complete(&User::new().fetch(&hub_at(COMMIT, &storage)).unwrap());
    let offsets: Vec<_> = storage.requests().iter().map(|request| request.from).collect();
    assert_eq!(offsets, [0, 400, 800]);
}

#[test]
fn a_file_with_another_digest_is_not_kept() {
    let (user, forged) = (User::new(), Server::start(|_, _| Reply::File(vec![7; 1000])));
    assert_fails_with(user.fetch(&hub_at(COMMIT, &forged)), &["model.safetensors", "SHA-256"]);
    assert_eq!(fs::read_dir(user.home().join(FOLDER).join("blobs")).unwrap().count(), 1);
    assert!(!user.home().join(FOLDER).join("refs").exists());

    let storage = good_server().url;
    let hub = Server::start(move |request, _| match request.path.as_str() {
        "/small" if !request.is_head => Reply::File(b"[]\n".into()),
        _ => answer(request, COMMIT, &storage),
    });
    assert_fails_with(User::new().fetch(&hub), &["Git hash", CONFIG_HASH]);
}

#[test]
fn a_deleted_blob_is_fetched_again() {
    let (user, hub) = (User::new(), hub_at(COMMIT, &good_server()));
    user.fetch(&hub).unwrap();
    fs::remove_dir_all(user.home().join(FOLDER).join("blobs")).unwrap();
    assert_complete(&user.fetch(&hub).unwrap());
}

#[test]
fn fetchers_at_the_same_time_download_once() {
    let (user, storage) = (User::new(), good_server());
    let hub = hub_at(COMMIT, &storage);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_complete(&user.fetch(&hub).unwrap()));
        }
    });
    assert_eq!(storage.requests().len(), 1);
}

#[test]
fn a_cache_that_cannot_be_written_names_the_hubs_variable() {
    let (user, hub) = (User::new(), hub_at(COMMIT, &good_server()));
    fs::write(user.home().join("hub"), "a file").unwrap();
    assert_fails_with(user.fetch(&hub), &["cannot create", "HF_HUB_CACHE"]);
}

#[test]
fn an_optional_file_is_fetched_or_known_to_be_absent_and_no_name_leaves_the_folder() {
    let (user, storage) = (User::new(), good_server());
    let (hub, pinned) = (hub_at(COMMIT, &storage), format!("{MODEL}@{COMMIT}"));
    let fetch = |optional| user.fetcher(&hub, &[]).hub_files(&pinned, &["config.json"], optional);
    assert!(!fetch(&[]).unwrap().join("model.safetensors").exists());
    assert_complete(&fetch(&["absent.json", "model.safetensors"]).unwrap());

    let requests = hub.requests().len();
    fetch(&["absent.json", "model.safetensors"]).unwrap();
    assert_fails_with(fetch(&["../../secret"]), &["../../secret", "not the name of a file"]);
    assert_eq!(hub.requests().len(), requests);
}
