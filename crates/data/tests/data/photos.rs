use std::collections::{BTreeSet, HashMap};
use std::fs;

use gradkiln_backend::Tensor;
use gradkiln_data::inputs::image::{self, RgbImage};
use gradkiln_data::photos::{self, CropMode, Interpolation, Photos, Preprocess, RandomCrop};
use gradkiln_data::{Dataset, Draw, Images, Loader, Result};
use tempfile::tempdir;

use crate::{assert_refused, fixture, write};

fn whole(height: usize, width: usize) -> Preprocess {
    Preprocess::default().height(height).width(width).crop_fraction(1.0)
}

fn references() -> HashMap<String, Tensor> {
    Tensor::read_npz(fixture("pixels.npz")).unwrap().into_iter().collect()
}

/// The largest difference from `expected`, in levels of 255.
fn difference(photos: &Photos, index: usize, expected: &Tensor) -> f64 {
    let (pixels, _) = photos.batch(&[index], Draw::default()).unwrap();
    assert_eq!(pixels.size()[1..], expected.size());
    ((pixels * 255.0).round() - expected).abs().max().double_value(&[])
}

#[test]
fn preprocessing_gives_timms_pixels() -> Result<()> {
    let references = references();
    for (name, preprocess) in [
        ("16x16", whole(16, 16).crop_fraction(0.875)),
        ("15x15", whole(15, 15).crop_fraction(0.95).interpolation(Interpolation::Bilinear)),
        ("12x20", whole(12, 20).crop_fraction(0.9).interpolation(Interpolation::Lanczos)),
        ("44x44", whole(44, 44)),
        ("squash", whole(20, 16).crop_fraction(0.9).crop_mode(CropMode::Squash)),
        (
            "border",
            whole(20, 16).crop_fraction(0.9).crop_mode(CropMode::Border).fill([51, 128, 204]),
        ),
        ("grey", whole(37, 58).channels(1)),
    ] {
        let photos = photos::list(fixture("wide.png"))?.0.preprocessed(preprocess)?;
        let difference = difference(&photos, 0, &references[name]);
        assert!(difference <= 1.0, "{name}: {difference}");
    }
    assert_refused(photos::list(fixture("wide.png"))?.0.preprocessed(whole(0, 8)), "0×8");
    Ok(())
}

#[test]
fn the_nearest_filter_repeats_pixels() -> Result<()> {
    let wide = |size: Preprocess| photos::list(fixture("wide.png"))?.0.preprocessed(size);
    let pixels = (wide(whole(37, 58))?.batch(&[0], Draw::default())?.0 * 255.0).round();
    let doubled = pixels.upsample_nearest2d([74, 116], None, None).get(0);
    let nearest = wide(whole(74, 116).interpolation(Interpolation::Nearest))?;
    assert_eq!(difference(&nearest, 0, &doubled), 0.0);
    Ok(())
}

#[test]
fn an_image_of_any_shape_can_be_cropped() -> Result<()> {
    let root = tempdir().unwrap();
    for (width, height) in [(1, 1), (1, 300), (300, 1), (2, 3), (7, 7), (49, 23)] {
        let path = root.path().join(format!("{width}x{height}.png"));
        RgbImage::from_pixel(width, height, [51; 3].into()).save(path).unwrap();
    }
    for preprocess in [whole(7, 7), whole(3, 11), whole(9, 9).crop_fraction(0.875)] {
        let fixed = photos::list(&root)?.0.preprocessed(preprocess)?;
        for photos in [fixed.clone(), fixed.augmented(RandomCrop::default())?] {
            let (pixels, _) = photos.batch(&[0, 1, 2, 3, 4, 5], Draw::default())?;
            assert_eq!(pixels, pixels.full_like(0.2));
        }
    }
    Ok(())
}

#[test]
fn batches_do_not_depend_on_the_workers_though_the_first_image_is_slow() -> Result<()> {
    let root = tempdir().unwrap();
    for item in 0..10_u8 {
        let side = if item == 0 { 600 } else { 20 };
        let image = RgbImage::from_fn(side, side, |x, y| [item * 20, x as u8, y as u8].into());
        image.save(write(&root, &format!("{item}/1.bmp"), "")).unwrap();
    }
    let photos =
        photos::scan(&root)?.train.preprocessed(whole(8, 6))?.augmented(RandomCrop::default())?;
    let epoch = |workers| -> Result<Vec<_>> {
        let loader = Loader::new(photos.clone().workers(workers), 4)?;
        // An abandoned pass leaves a batch in the background, which must not be served.
        loader.epoch(2).next();
        loader.epoch(1).collect()
    };
    let batches = epoch(0)?;
    let labels = batches.iter().map(|(_, labels)| Vec::<i64>::try_from(labels).unwrap());
    assert_eq!(Vec::from_iter(labels), [vec![0, 1, 2, 3], vec![4, 5, 6, 7], vec![8, 9]]);
    assert_eq!(batches[0].0.stride(), [144, 1, 18, 3]);
    assert_eq!(epoch(1)?, batches);
    assert_eq!(epoch(4)?, batches);

    photos.prefetch(&[4, 5, 6, 7], Draw::new(0, 2));
    assert_eq!(photos.batch(&[4, 5, 6, 7], Draw::new(0, 1))?, batches[1]);
    Ok(())
}

#[test]
fn random_crops_cover_the_stated_areas_and_both_directions() -> Result<()> {
    let root = tempdir().unwrap();
    let path = root.path().join("ruler.png");
    RgbImage::from_fn(100, 100, |x, y| [x as u8, y as u8, 0].into()).save(&path).unwrap();
    let crop = RandomCrop::default().min_scale(0.4);
    let photos = photos::list(path)?.0.preprocessed(whole(100, 100))?.augmented(crop)?;

    let (mut tenths, mut mirrored) = (BTreeSet::new(), 0);
    for epoch in 0..100 {
        let pixels = photos.batch(&[0], Draw::new(0, epoch))?.0 * 255.0;
        let span =
            |axis| pixels.double_value(&[0, axis, 99, 99]) - pixels.double_value(&[0, axis, 0, 0]);
        tenths.insert((span(0).abs() * span(1) / 1000.0).round() as u8);
        mirrored += usize::from(span(0) < 0.0);
    }
    assert!(tenths.first() == Some(&4) && tenths.last() >= Some(&9), "{tenths:?}");
    assert!((35..=65).contains(&mirrored), "{mirrored}");
    Ok(())
}

#[test]
fn a_broken_image_is_named_and_left_out_only_on_request() -> Result<()> {
    let root = tempdir().unwrap();
    let jpeg = fs::read(fixture("formats/turned.jpg")).unwrap();
    let mut huge = fs::read(fixture("formats/plain.bmp")).unwrap();
    huge[18..26].copy_from_slice([20_000_u32.to_le_bytes(); 2].as_flattened());
    write(&root, "1.jpg", &jpeg);
    write(&root, "2.jpg", &jpeg[..jpeg.len() - 20]);
    write(&root, "3.png", "<html>Not found</html>");
    write(&root, "4.bmp", huge);
    write(&root, "5.png", &fs::read(fixture("wide.png")).unwrap()[..200]);

    let (photos, _) = photos::list(&root)?;
    assert_refused(photos.batch(&[0, 1, 2], Draw::default()), "2.jpg: the image is truncated");
    let (sound, notes) = photos.without_broken()?;
    assert_eq!((sound.examples(), notes.len()), (1, 4));
    let causes = ["truncated", "3.png: this is not", "20000×20000", "5.png: the image is broken"];
    assert!(notes.iter().zip(causes).all(|(note, cause)| note.contains(cause)), "{notes:?}");
    assert_refused(photos.select(&[1])?.without_broken(), "every image is broken");
    Ok(())
}

#[test]
fn thumbnails_are_image_files() -> Result<()> {
    let small =
        image::load_from_memory(&photos::list(fixture("wide.png"))?.0.thumbnail(0, 29)?).unwrap();
    assert_eq!((small.width(), small.height()), (29, 19));

    let images = Images::new((0..12).collect(), [2, 3, 1], vec![0, 0], vec!["only".into()])?;
    let second = image::load_from_memory(&images.thumbnail(1)?).unwrap();
    assert_eq!((second.width(), second.as_bytes()), (3, &[6, 7, 8, 9, 10, 11][..]));
    Ok(())
}

#[test]
fn the_fingerprint_follows_the_files_and_not_their_folder() -> Result<()> {
    let [one, other] = [(); 2].map(|()| tempdir().unwrap());
    for root in [&one, &other] {
        write(root, "ant/1.png", "");
        write(root, "bee/1.png", "");
    }
    let fingerprint = |root| photos::scan(root).map(|found| found.train.fingerprint());
    assert_eq!(fingerprint(&one)?, fingerprint(&other)?);
    write(&other, "bee/1.png", "changed");
    assert_ne!(fingerprint(&one)?, fingerprint(&other)?);
    Ok(())
}

#[test]
fn stored_preprocessing_is_the_same_without_libtorch() {
    use gradkiln_data::inputs::photos::Preprocess as Plain;
    use serde_json::to_value;

    assert_eq!(to_value(Preprocess::default()).unwrap(), to_value(Plain::default()).unwrap());
    let other = whole(3, 4).interpolation(Interpolation::Lanczos).crop_mode(CropMode::Border);
    let stored = to_value(other).unwrap();
    let plain: Plain = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(to_value(plain).unwrap(), stored);
}
