use gradkiln_inputs::Result;
use gradkiln_inputs::npz::Archive;
use gradkiln_inputs::photos::{self, Preprocess};

use crate::fixture;

#[test]
fn every_kind_of_file_gives_pillows_pixels() -> Result<()> {
    let whole = Preprocess { height: 16, width: 16, crop_fraction: 1.0, ..Default::default() };
    let (files, references) = (photos::list(fixture("formats"))?.0.files, fixture("pixels.npz"));
    let mut references = Archive::open(&references)?;
    assert_eq!(files.len(), 12);
    for file in &files {
        let name = file.path.file_name().unwrap().to_str().unwrap();
        let pixels = whole.apply(&photos::decode(&file.path, whole.levels)?)?;
        let expected = references.array(name)?.unwrap().read::<u8>()?.permuted_axes(vec![1, 2, 0]);
        assert_eq!(pixels.len(), expected.len());

        let difference = pixels.iter().zip(&expected).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
        let is_lossy = name.to_lowercase().ends_with(".jpg") || name == "lossy.webp";
        assert!(difference <= if is_lossy { 3 } else { 0 }, "{name}: {difference}");
    }
    Ok(())
}
