use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use super::zip_file::damage;
use super::*;
use crate::download::archive::unpack;

/// Names go straight into the headers, since `tar` refuses to write the bad ones.
fn tar_gz_of(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for &(name, kind, contents) in entries {
        let mut header = Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(contents.len() as u64);
        header.set_link_name("..").unwrap();
        header.set_cksum();
        tar.append(&header, contents.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn unpack_all(fixture: &Fixture, name: &str, archive: &[u8]) -> Result<(), Error> {
    fixture.put(name, archive);
    unpack(&fixture.path(name), &fixture.path("out"), |parts| Some(parts.to_vec()))
}

#[test]
fn an_archives_files_end_up_directly_in_the_folder() {
    let tar = tar_gz_of(&[
        ("./batches/", EntryType::Directory, ""),
        ("./batches/test.bin", EntryType::Regular, "pixels"),
    ]);
    for (name, archive) in [("toy.tar.gz", tar), ("toy.zip", zip_of(&[("test.bin", "pixels")]))] {
        let (fixture, digest) = (Fixture::new(), sha256(&archive));
        let server = Server::start(move |_, _| Reply::File(archive.clone()));
        let folder =
            fixture.fetch_as(name, Checksum::Sha256(&digest), Some(&["test.bin"]), &[&server]);
        assert_eq!(fs::read_to_string(folder.unwrap().join("test.bin")).unwrap(), "pixels");
    }
}

#[test]
fn an_entry_that_points_outside_is_refused() {
    let fixture = Fixture::new();
    let outside = fixture.path("escaped");
    let absolute = outside.to_str().unwrap();
    for entry in ["../escaped", "a/../../escaped", r"..\escaped", "C:escaped", absolute] {
        let tar = tar_gz_of(&[(entry, EntryType::Regular, "x")]);
        for (name, archive) in [("a.tar.gz", tar), ("a.zip", zip_of(&[(entry, "x")]))] {
            assert_fails_with(
                unpack_all(&fixture, name, &archive),
                &[name, entry, "points outside"],
            );
            assert!(!outside.exists());
        }
    }
}

#[test]
fn nothing_is_written_through_a_link() {
    for kind in [EntryType::Symlink, EntryType::Link] {
        let fixture = Fixture::new();
        let tar = tar_gz_of(&[("up", kind, ""), ("up/escaped", EntryType::Regular, "x")]);
        assert_fails_with(unpack_all(&fixture, "a.tar.gz", &tar), &["`up` is not a plain file"]);
        assert!(!fixture.path("escaped").exists());
    }
}

#[test]
fn a_damaged_entry_is_named() {
    let zip = damage(zip_of(&[("test.bin", "pixels")]), "pixels");
    assert_fails_with(
        unpack_all(&Fixture::new(), "a.zip", &zip),
        &["a.zip", "`test.bin` is damaged"],
    );
}
