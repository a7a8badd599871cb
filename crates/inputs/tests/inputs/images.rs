use std::io::Write;

use flate2::write::GzEncoder;
use gradkiln_inputs::images::{read_cifar, read_idx, read_idx_bytes, to_unit_range};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::assert_refused;

const IMAGES: &str = "train-images-idx3-ubyte";
const LABELS: &str = "train-labels-idx1-ubyte";

pub(crate) fn idx(shape: &[u32], values: &[u8]) -> Vec<u8> {
    let sides = shape.iter().flat_map(|side| side.to_be_bytes());
    [0, 0, 8, shape.len() as u8].into_iter().chain(sides).chain(values.iter().copied()).collect()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn folder_of(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

fn two_images() -> (Vec<u8>, Vec<u8>) {
    (idx(&[2, 1, 3], &[0, 1, 2, 253, 254, 255]), idx(&[2], &[2, 0]))
}

#[test]
fn idx_files_are_read_under_all_their_names() {
    let (images, labels) = two_images();
    let in_two_members = [gzip(&images[..9]), gzip(&images[9..])].concat();
    for files in [
        &[(IMAGES, &images[..]), (LABELS, &labels)][..],
        &[
            ("train-images.idx3-ubyte", &images),
            ("Train-Labels.idx1-ubyte", &labels),
            ("._train-images.idx3-ubyte", b"x"),
        ],
        &[
            ("raw/emnist-train-images-idx3-ubyte.gz", &in_two_members),
            ("raw/emnist-train-labels-idx1-ubyte.gz", &labels),
        ],
        &[
            (IMAGES, &gzip(&images)),
            (LABELS, &labels),
            ("train-labels-idx1-ubyte.gz", &gzip(&labels)),
        ],
    ] {
        let splits = read_idx(folder_of(files)).unwrap();
        assert_eq!(splits.train.pixels, [0, 1, 2, 253, 254, 255]);
        assert_eq!((splits.train.size, splits.train.labels), ([1, 3, 1], vec![2, 0]));
        assert_eq!(splits.train.classes, ["0", "1", "2"]);
        assert!(splits.test.is_none());
    }
    assert_refused(read_idx(folder_of(&[("notes.txt", b"")])), "-idx3-ubyte` is missing");
}

#[test]
fn a_bad_idx_file_is_named_with_its_cause() {
    let (images, labels) = two_images();
    let (zipped, test_images) = (gzip(&images), "t10k-images-idx3-ubyte");
    let mut flipped = zipped.clone();
    flipped[zipped.len() - 6] ^= 1;
    for (name, bytes, expected) in [
        (IMAGES, &images[..images.len() - 1], "holds only 5: it is truncated"),
        (IMAGES, &images[..7], "truncated"),
        (IMAGES, &zipped[..zipped.len() / 2], "truncated"),
        (IMAGES, &flipped, "gzip data is damaged"),
        (IMAGES, &idx(&[1_000_000, 28, 28], &[0]), "claims 784000000 bytes"),
        (IMAGES, &idx(&[u32::MAX; 3], &[0]), "more than the file holds"),
        (IMAGES, &idx(&[2, 1, 1], &[0; 3]), "holds more"),
        (IMAGES, &idx(&[0, 28, 28], &[]), "above 0"),
        (IMAGES, b"<html>Not found", "not an IDX file"),
        (IMAGES, &idx(&[1; 200], &[0]), "it has 200 dimensions"),
        (IMAGES, &[0, 0, 0x0d, 3], "only unsigned bytes"),
        (IMAGES, &labels, "its shape is [2]"),
        (LABELS, &idx(&[3], &[0; 3]), "has 2 images"),
        (LABELS, &idx(&[2], &[0, 77]), "example 2 has the label 77, which is out of range"),
        ("t10k-labels-idx1-ubyte", &idx(&[2], &[10, 0]), "the label 10, which is out of range"),
        (test_images, &idx(&[2, 3, 1], &[0; 6]), "and the training images [1, 3]"),
        ("other-train-images-idx3-ubyte", &images, "its own folder"),
    ] {
        let folder = folder_of(&[
            (IMAGES, &images),
            (LABELS, &labels),
            (test_images, &images),
            ("t10k-labels-idx1-ubyte", &labels),
            (name, bytes),
        ]);
        let message = read_idx(&folder).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(expected), "{message}");
    }
    let message = read_idx(folder_of(&[(IMAGES, &images)])).unwrap_err().to_string();
    assert!(message.contains("`train-labels-idx1-ubyte` is missing"), "{message}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_changed_or_cut_idx_header_is_always_refused(at in 0..16_usize, change in 1..=255_u8, cut in 0..22_usize) {
        let (mut images, labels) = two_images();
        prop_assert!(read_idx_bytes("test", [&images[..cut], &labels], None).is_err());
        images[at] ^= change;
        prop_assert!(read_idx_bytes("test", [&images, &labels], None).is_err());
    }
}

pub(crate) fn cifar_record(labels: &[u8]) -> Vec<u8> {
    labels.iter().copied().chain((0..3072).map(|at| (at % 251) as u8)).collect()
}

#[test]
fn both_kinds_of_cifar_are_read() {
    let names = "a\r\nb\nc\nd\ne\nf\ng\nh\ni\nj\n\n";
    let ten = folder_of(&[
        ("cifar-10-batches-bin/data_batch_2.bin", &cifar_record(&[9])),
        ("cifar-10-batches-bin/data_batch_1.bin", &cifar_record(&[3])),
        ("cifar-10-batches-bin/test_batch.bin", &cifar_record(&[0])),
        ("cifar-10-batches-bin/batches.meta.txt", names.as_bytes()),
    ]);
    let splits = read_cifar(ten).unwrap();
    assert_eq!((&splits.train.labels[..], &splits.train.classes[0][..]), (&[3, 9][..], "a"));
    let (planes, pixels) = (cifar_record(&[]), splits.test.unwrap().pixels);
    assert!((0..3072).all(|at| pixels[at] == planes[at % 3 * 1024 + at / 3]));

    let hundred = read_cifar(folder_of(&[("train.bin", &cifar_record(&[19, 99]))])).unwrap();
    assert_eq!((&hundred.train.labels[..], hundred.train.classes.len()), (&[99][..], 100));
}

#[test]
fn a_copy_of_a_cifar_file_is_not_read_as_well() {
    let folder = folder_of(&[
        ("data_batch_1.bin", &cifar_record(&[3])),
        ("data_batch_1 (2).bin", &cifar_record(&[4])),
        ("cifar-10-batches-bin/data_batch_1.bin", &cifar_record(&[5])),
    ]);
    assert_eq!(read_cifar(folder).unwrap().train.labels, [3]);
}

#[test]
#[cfg(unix)]
fn a_cifar_file_past_the_limit_is_refused_unread() {
    let folder = folder_of(&[("data_batch_1.bin", b"")]);
    let file = std::fs::File::create(folder.path().join("data_batch_1.bin")).unwrap();
    file.set_len((8 << 30) + 1).unwrap();
    let message = read_cifar(folder).unwrap_err().to_string();
    assert!(
        message.contains("data_batch_1.bin: its split is past the limit of 8 GiB"),
        "{message}"
    );
}

#[test]
fn a_bad_cifar_file_is_named_with_its_cause() {
    for (files, expected) in [
        (
            &[("data_batch_1.bin", &cifar_record(&[10])[..])][..],
            "data_batch_1.bin: record 1 has the label 10",
        ),
        (&[("data_batch_1.bin", &cifar_record(&[]))], "data_batch_1.bin: it is truncated"),
        (&[("data_batch_1", b"\x80"), ("batches.meta", b"\x80")], "Python version"),
        (&[("notes.txt", b"")], "it has neither"),
    ] {
        let message = read_cifar(folder_of(files)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn scaling_pixels_is_exactly_a_division() {
    let (bytes, mut scaled) = (Vec::from_iter(0..=u8::MAX), [0.0; 256]);
    to_unit_range(&bytes, &mut scaled);
    assert!(bytes.iter().zip(scaled).all(|(&byte, scaled)| scaled == f32::from(byte) / 255.0));
}
