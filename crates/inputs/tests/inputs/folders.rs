use gradkiln_inputs::{Result, photos};
use tempfile::{TempDir, tempdir};

use crate::{assert_refused, write};

/// A scan opens no file that has an image's extension, so these can be empty.
fn folder_of(files: impl IntoIterator<Item: AsRef<str>>) -> TempDir {
    let root = tempdir().unwrap();
    for file in files {
        write(&root, file.as_ref(), "");
    }
    root
}

#[test]
fn splits_share_the_training_classes_and_a_new_one_is_named() -> Result<()> {
    let classes = ["train/ant", "train/bee", "train/cat", "val/ant", "val/cat"];
    let root = folder_of(classes.map(|class| format!("{class}/1.png")));
    let found = photos::scan(&root)?;
    assert_eq!(found.train.labels, [0, 1, 2]);
    assert_eq!(found.val.unwrap().labels, [0, 2]);
    let (chosen, notes) = photos::scan_against(&root, &found.train.classes)?;
    assert_eq!(chosen.labels, [0, 2]);
    assert_eq!(notes, ["left out 1 folder of another split: `train`"]);

    write(&root, "val/dog/1.png", "");
    assert_refused(photos::scan(&root), "`dog`");
    assert_refused(photos::scan_against(root.path().join("val"), &found.train.classes), "`dog`");
    Ok(())
}

#[test]
fn classes_and_files_are_in_natural_order() -> Result<()> {
    let root = folder_of((0..=10).rev().map(|class| format!("{class}/1.png")));
    let train = photos::scan(&root)?.train;
    assert_eq!(train.classes, Vec::from_iter((0..=10).map(|class| class.to_string())));
    assert!(train.files[10].path.ends_with("10/1.png") && train.labels[10] == 10);

    let root = folder_of(["B1.png", "a10.png", "a9.png"]);
    let (listed, _) = photos::list(&root)?;
    let names: Vec<_> = listed.files.iter().map(|file| file.path.file_name().unwrap()).collect();
    assert_eq!(names, ["a9.png", "a10.png", "B1.png"]);
    Ok(())
}

#[test]
fn what_is_left_out_is_noted_unless_it_is_hidden() -> Result<()> {
    let root = folder_of([
        "car/1.jpg",
        "car/red/2.JPEG",
        "car/._1.jpg",
        "car/Thumbs.db",
        "train/1.jpg",
        "__MACOSX/car/1.jpg",
        "docs/notes.txt",
        "cover.png",
    ]);
    let found = photos::scan(&root)?;
    assert_eq!(found.train.classes, ["car", "train"]);
    assert_eq!(found.train.labels, [0, 0, 1]);
    assert_eq!(
        found.notes,
        [
            "left out 1 file other than JPEG, PNG, WebP or BMP: `docs/notes.txt`",
            "left out 1 folder with no images: `docs`",
            "left out 1 image in no class folder: `cover.png`",
        ]
    );
    Ok(())
}

#[test]
fn a_folder_without_classes_is_refused() {
    assert_refused(photos::scan(folder_of(["1.png", "2.png"])), "no class folders");
    assert_refused(photos::scan(folder_of(["train/1.png", "test/1.png"])), "no class folders");
    assert_refused(photos::scan(folder_of(["ant/1.png"])), "1 class folder");
    assert_refused(photos::scan(folder_of(["val/ant/1.png"])), "`train` folder is missing");
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_is_refused() {
    let root = folder_of(["ant/1.png", "bee/1.png"]);
    std::os::unix::fs::symlink("..", root.path().join("ant/back")).unwrap();
    assert_refused(photos::scan(&root), "back: this link leads back");
}
