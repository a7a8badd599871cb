//! Folders of photos as people have them.

use image::{DynamicImage, GrayImage, ImageBuffer, Luma};

use crate::{Desk, normals};

/// Small pictures train in a moment.
const SMALL: &str = "--data photos --image-size 16";

fn save(desk: &Desk, name: &str, image: impl Into<DynamicImage>) {
    desk.write(&format!("photos/{name}"), "");
    image.into().save(desk.path(&format!("photos/{name}"))).unwrap();
}

fn noise(seed: u64) -> GrayImage {
    let mut n = normals(seed);
    GrayImage::from_fn(16, 16, |_, _| Luma([(128.0 + 40.0 * n()) as u8]))
}

#[test]
fn sixteen_bit_pictures_that_use_little_of_their_range_are_not_black() {
    let (desk, mut n) = (Desk::new(), normals(0));
    for index in 0..120 {
        let (class, at) = (["across", "upright"][index % 2], 5 + index as u32 / 2 % 6);
        let bar = ImageBuffer::from_fn(16, 16, |x, y| {
            let level = if [y, x][index % 2].abs_diff(at) <= 1 { 100.0 } else { 20.0 };
            Luma([(level + 4.0 * n()) as u16])
        });
        save(&desk, &format!("{class}/{index}.png"), bar);
    }
    assert!(desk.trained(&format!("{SMALL} --out run"), "val/accuracy") > 0.9);
    assert!(desk.json("eval run --data photos")["eval/accuracy"].as_f64().unwrap() > 0.9);
}

#[test]
fn no_default_turns_a_left_arrow_into_a_right_one() {
    let desk = Desk::new();
    for index in 0..120 {
        let mut arrow = noise(index);
        for (x, y, pixel) in arrow.enumerate_pixels_mut() {
            let from_tip = if index % 2 == 0 { x } else { 15 - x };
            if (3..13).contains(&from_tip) && y.abs_diff(8) * 2 <= from_tip - 3 {
                *pixel = Luma([0]);
            }
        }
        save(&desk, &format!("{}/{index}.png", ["left", "right"][index as usize % 2]), arrow);
    }
    assert!(desk.trained(&format!("{SMALL} --val 0.2"), "val/accuracy") > 0.9);
    assert!(desk.run("recipes finetune").contains("flip = false"));
}

#[test]
fn equal_pictures_stay_on_one_side_in_any_kind_of_file() {
    let desk = Desk::new();
    for index in 0..160 {
        let extension = ["png", "bmp"][index as usize / 80];
        save(&desk, &format!("{}/{index}.{extension}", index % 2), noise(index % 40));
    }
    assert!(
        desk.trained(&format!("{SMALL} --val 0.4 --set augment.crop_scale=1"), "val/accuracy")
            < 0.8
    );
}

#[test]
fn folders_named_for_splits_are_splits_and_one_without_labels_is_not_scored() {
    let layouts: [(&[&str], _); 3] = [
        (&["seg_train/a", "seg_train/b", "seg_test/a", "seg_test/b"], 20),
        (&["Train Set/Train Set/a", "Train Set/Train Set/b", "test2017/a"], 10),
        (&["train/a", "train/b", "test/images"], 0),
    ];
    for (folders, tested) in layouts {
        let desk = Desk::new();
        for index in 0..folders.len() * 10 {
            save(&desk, &format!("{}/{index}.png", folders[index / 10]), noise(index as u64));
        }
        let notes = desk.notes(&format!("train {SMALL} --epochs 1 --out run"));
        assert!(notes.contains("2 classes (a, b)"), "{notes}");
        assert_eq!(notes.contains("`test` has no labels"), tested == 0, "{notes}");
        assert_eq!(desk.json("train --out run --resume --epochs 2")["examples"]["test"], tested);
        desk.run("eval run --data photos");
    }
}

#[test]
fn training_accuracy_cannot_be_watched_under_mixup() {
    let desk = Desk::new();
    desk.refuses("train --set augment.mixup=0.2 --watch train/accuracy --out run", &["mixup"]);
    assert!(!desk.path("run").exists());
}
