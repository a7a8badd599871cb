use gradkiln_data::DataKind;

use crate::{assert_refused, write};

#[test]
fn a_path_is_told_by_its_names() {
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
    assert_refused(DataKind::of(root.path().join("d")), "no class folders");
    assert_refused(DataKind::of(root.path().join("absent.csv")), "absent.csv");
}
