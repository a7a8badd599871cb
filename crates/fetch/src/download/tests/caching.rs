use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

#[test]
fn only_the_data_set_is_left() {
    let rig = Rig::new();
    rig.put("data/toy.staging/left-by-a-kill", b"");
    rig.fetch(&[&good_server()]).unwrap();
    let count = |folder| fs::read_dir(rig.path(folder)).unwrap().count();
    assert_eq!(["data", "data/toy", "downloads/toy"].map(count), [1, 1, 0]);
}

#[test]
fn a_wrong_file_placed_by_hand_is_named_and_kept() {
    let (rig, path) = (Rig::new(), "downloads/toy/toy.bin");
    rig.put(path, b"wrong");
    assert_fails_with(rig.fetch(&[]), &[&rig.path(path).to_string_lossy(), "SHA-256", "Delete it"]);
    assert!(rig.path(path).exists());
}

#[test]
fn a_folder_that_lost_a_file_is_named() {
    let rig = Rig::new();
    rig.put("data/toy/other", b"");
    assert_fails_with(rig.fetch(&[]), &["it lacks toy.bin", "Delete it"]);
}

#[test]
fn a_file_compressed_anew_passes_by_its_contents() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let (rig, digest) = (Rig::new(), sha256(&contents()));
    let fetch = || rig.fetch_as("toy.gz", Check::GunzippedSha256(&digest), None, &[]);
    let members = [gzip(&contents()[..400]), gzip(&contents()[400..])];

    rig.put("downloads/toy/toy.gz", &members[0]);
    assert_fails_with(fetch(), &["the SHA-256 of its contents"]);
    rig.put("downloads/toy/toy.gz", &members.concat());
    assert_eq!(fs::read(fetch().unwrap().join("toy.gz")).unwrap(), members.concat());
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let (rig, server) = (Rig::new(), good_server());
    rig.put("data", b"a file in the folder's place");
    assert_fails_with(
        rig.fetch(&[&server]),
        &["cannot create", &rig.path("data").to_string_lossy()],
    );
    assert_eq!(server.requests(), []);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_gets_the_fix_and_is_not_blamed_on_the_server() {
    let (rig, server) = (Rig::new(), good_server());
    fs::create_dir_all(rig.path("downloads/toy")).unwrap();
    std::os::unix::fs::symlink("/dev/full", rig.path("downloads/toy/toy.bin.part")).unwrap();
    assert_fails_with(rig.fetch(&[&server, &server]), &["toy.bin.part", "Free some space"]);
    assert_eq!(server.requests().len(), 1);
}
