//! Splits by group, by order and into folds.

use gradkiln_data::{Result, assign_folds, split_by_group, split_by_order};

#[test]
fn a_group_is_never_cut_and_the_share_is_met_within_one() -> Result<()> {
    let groups = Vec::from_iter((0..300).map(|index| index * index % 61));
    for seed in 0..20 {
        let split = split_by_group(&groups, 0.2, seed)?;
        assert_eq!(split.train.len() + split.val.len(), 300);
        assert!(split.val.iter().all(|&a| split.train.iter().all(|&b| groups[a] != groups[b])));
        assert!(split.val.len().abs_diff(60) <= 10, "{}", split.val.len());
    }
    assert_eq!(split_by_group(&[0, 0, 0, 0, 0, 1], 0.01, 0)?.val, [5]);
    assert!(split_by_group(&[4, 4, 4], 0.5, 0).unwrap_err().to_string().contains("one group"));
    Ok(())
}

#[test]
fn the_latest_are_held_out_and_equal_times_stay_together() -> Result<()> {
    let keys = [5.0, 1.0, 9.0, 7.0, 7.0, 2.0, 7.0, 3.0, 0.0, 4.0];
    assert_eq!(split_by_order(&keys, 0.1)?.val, [2]);
    assert_eq!(split_by_order(&keys, 0.3)?.val, [2, 3, 4, 6]);
    assert!(split_by_order(&[1.0; 4], 0.5).unwrap_err().to_string().contains("later"));
    Ok(())
}

#[test]
fn folds_share_each_class_evenly_and_keep_groups_whole() -> Result<()> {
    let labels = Vec::from_iter((0..100).map(|index| i64::from(index % 10 == 0)));
    let folds = assign_folds(&Vec::from_iter(0..100), &labels, 5, 0)?;
    for fold in 0..5 {
        let count = |class| (0..100).filter(|&at| (folds[at], labels[at]) == (fold, class)).count();
        assert_eq!([count(0), count(1)], [18, 2]);
    }

    let groups = Vec::from_iter((0..100).map(|index| index % 7));
    let folds = assign_folds(&groups, &[], 3, 0)?;
    assert!((0..100).all(|index| folds[index] == folds[index % 7]));
    assert!((0..3).all(|fold| folds.contains(&fold)));
    assert!(assign_folds(&groups, &[], 8, 0).unwrap_err().to_string().contains("8 folds"));
    Ok(())
}
