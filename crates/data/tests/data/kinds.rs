use gradkiln_data::{DataKind, Draw, read_cifar};

use crate::{assert_refused, bytes_of, write};

#[test]
fn a_path_is_recognised_by_its_names() {
    let root = tempfile::tempdir().unwrap();
    for (file, asked, kind) in [
        ("a/train-images-idx3-ubyte.gz", "a", DataKind::Idx),
        ("b/cifar-10-batches-bin/data_batch_1.bin", "b", DataKind::Cifar),
        ("c/train/ant/1.JPG", "c", DataKind::Photos),
        ("d/rows.CSV", "d/rows.CSV", DataKind::Table),
        ("d/arrays.npz", "d/arrays.npz", DataKind::Npz),
        ("d/enwik8", "d/enwik8", DataKind::Bytes),
    ] {
        write(&root, file, "");
        assert_eq!(DataKind::of(root.path().join(asked)).unwrap(), kind);
    }
    assert_refused(DataKind::of(root.path().join("d")).map_err(Into::into), "no class folders");
    assert_refused(DataKind::of(root.path().join("absent.csv")).map_err(Into::into), "absent.csv");
}

#[test]
fn a_cifar_folder_becomes_a_data_set() {
    let root = tempfile::tempdir().unwrap();
    let planes = Vec::from_iter((0..3072).map(|at| (at % 251) as u8));
    write(&root, "data_batch_1.bin", [&[3], &planes[..]].concat());
    let train = read_cifar(&root).unwrap().train;
    assert_eq!((train.shape(), train.labels()), ([3, 32, 32], &[3][..]));
    assert_eq!(bytes_of(&train, Draw::default()), planes);
}
