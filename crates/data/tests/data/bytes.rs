use std::collections::BTreeSet;

use gradkiln_data::bytes::Windows;
use gradkiln_data::{Dataset, Draw, Result};
use proptest::prelude::*;
use tempfile::tempdir;

use crate::loading::seeded;
use crate::{assert_refused, write};

/// An epoch's targets in a file whose bytes count up, after checking each against its input.
fn targets(windows: &Windows, epoch: u64) -> Vec<i64> {
    let indices = Vec::from_iter(0..windows.examples());
    let (inputs, targets) = windows.batch(&indices, Draw::new(0, epoch)).unwrap();
    assert_eq!(inputs + 1, targets);
    Vec::try_from(targets.reshape(-1)).unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn validation_scores_the_tail_once_and_training_never_sees_it(
        length in 40..=255_u8,
        context in 1..12_usize,
        fraction in 0.05..0.5,
    ) {
        let folder = tempdir().unwrap();
        let whole = Windows::open(write(&folder, "a", Vec::from_iter(0..length)), context).unwrap();
        let (train, val) = whole.split(fraction).unwrap();
        let border = i64::from(length) - val.scored() as i64;
        prop_assert_eq!(targets(&val, 7), Vec::from_iter(border..length.into()));
        prop_assert_eq!(val.left_out(), 0);
        prop_assert!((val.scored() as f64 - f64::from(length) * fraction).abs() <= context as f64);

        let seen = targets(&train, 1);
        prop_assert!(seen.is_sorted_by(|a, b| a < b) && seen[seen.len() - 1] < border);
        prop_assert!(seen.len() + 2 * context > border as usize);
        prop_assert_eq!(targets(&whole, 0), Vec::from_iter(1 + whole.left_out() as i64..length.into()));
    }
}

#[test]
fn training_windows_start_at_every_offset_over_the_epochs() -> Result<()> {
    let folder = tempdir().unwrap();
    let windows = Windows::open(write(&folder, "a", Vec::from_iter(0..33)), 8)?.shifted();
    let offsets: BTreeSet<_> = (0..100).map(|epoch| targets(&windows, epoch)[0] % 8).collect();
    assert_eq!(offsets.len(), 8);
    Ok(())
}

#[test]
fn a_short_or_changed_file_is_noticed() -> Result<()> {
    let folder = tempdir().unwrap();
    let path = write(&folder, "a", "123456789");
    assert_refused(Windows::open(&path, 9), "9 bytes are too few");
    let windows = Windows::open(&path, 8)?;
    assert_refused(windows.split(0.1), "too few to hold out");
    assert_ne!(
        windows.fingerprint(),
        Windows::open(write(&folder, "b", "123456780"), 8)?.fingerprint()
    );

    write(&folder, "a", "1234");
    assert_refused(windows.batch(&[0], Draw::default()), "shrunk");
    Ok(())
}
