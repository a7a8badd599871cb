use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

#[test]
fn only_the_data_set_is_left() {
    let fixture = Fixture::new();
    fixture.put("data/toy.staging/left-by-a-kill", b"");
    fixture.fetch(&[&good_server()]).unwrap();
    let count = |folder| fs::read_dir(fixture.path(folder)).unwrap().count();
    assert_eq!(["data", "data/toy", "downloads/toy"].map(count), [1, 1, 0]);
}

#[test]
fn a_wrong_file_placed_by_hand_is_named_and_kept() {
    let (fixture, path) = (Fixture::new(), "downloads/toy/toy.bin");
    fixture.put(path, b"wrong");
    assert_fails_with(
        fixture.fetch(&[]),
        &[&fixture.path(path).to_string_lossy(), "SHA-256", "Delete it"],
    );
    assert!(fixture.path(path).exists());
}

#[test]
fn a_folder_that_lost_a_file_is_named() {
    let fixture = Fixture::new();
    fixture.put("data/toy/other", b"");
    assert_fails_with(fixture.fetch(&[]), &["it lacks toy.bin", "Delete it"]);
}

#[test]
fn a_file_compressed_anew_passes_by_its_contents() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let (fixture, digest) = (Fixture::new(), sha256(&contents()));
    let fetch = || fixture.fetch_as("toy.gz", Checksum::GunzippedSha256(&digest), None, &[]);
    let members = [gzip(&contents()[..400]), gzip(&contents()[400..])];

    fixture.put("downloads/toy/toy.gz", &members[0]);
    assert_fails_with(fetch(), &["the SHA-256 of its contents"]);
    fixture.put("downloads/toy/toy.gz", &members.concat());
    assert_eq!(fs::read(fetch().unwrap().join("toy.gz")).unwrap(), members.concat());
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let (fixture, server) = (Fixture::new(), good_server());
    fixture.put("data", b"a file in the folder's place");
    assert_fails_with(
        fixture.fetch(&[&server]),
        &["cannot create", &fixture.path("data").to_string_lossy()],
    );
    assert_eq!(server.requests(), []);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_gets_the_fix_and_is_not_blamed_on_the_server() {
    let (fixture, server) = (Fixture::new(), good_server());
    fs::create_dir_all(fixture.path("downloads/toy")).unwrap();
    std::os::unix::fs::symlink("/dev/full", fixture.path("downloads/toy/toy.bin.part")).unwrap();
    assert_fails_with(fixture.fetch(&[&server, &server]), &["toy.bin.part", "Free some space"]);
    assert_eq!(server.requests().len(), 1);
}
