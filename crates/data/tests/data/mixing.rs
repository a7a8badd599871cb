use gradkiln_backend::{Kind, Random};
use gradkiln_data::{Dataset, Draw, Images, Mix, Mixed, Result};

use crate::assert_refused;

/// A black image of class 0 and a white one of class 1.
fn black_and_white(mix: Mix) -> Result<Mixed<Images>> {
    let pixels = [[0; 8 * 6 * 3], [255; 8 * 6 * 3]].concat();
    Mixed::new(
        Images::new(pixels, [8, 6, 3], vec![0, 1], vec!["black".into(), "white".into()])?,
        2,
        mix,
    )
}

#[test]
fn a_blends_target_is_each_images_share_of_it() -> Result<()> {
    for (mix, has_greys) in [(Mix::default().cutmix(0.0), true), (Mix::default().mixup(0.0), false)]
    {
        let mixed = black_and_white(mix)?;
        let mut blends = 0;
        for epoch in 0..20 {
            let (images, targets) = mixed.batch(&[0, 1], Draw::new(0, epoch))?;
            let whiteness = images.mean_dim([1, 2, 3].as_slice(), false, Kind::Float);
            assert!(targets.select(1, 1).allclose(&whiteness, 0.0, 1e-5, false));
            assert!(targets.select(1, 0).allclose(&(1 - &whiteness), 0.0, 1e-5, false));
            assert_eq!(images != images.round(), has_greys);
            assert_eq!(images.stride(), [144, 1, 18, 3]);
            assert_eq!(images, mixed.batch(&[0, 1], Draw::new(0, epoch))?.0);
            blends += usize::from(whiteness.double_value(&[0]) > 0.0);
        }
        assert!(blends > 10);
    }
    Ok(())
}

#[test]
fn a_batch_that_is_not_blended_has_one_hot_targets() -> Result<()> {
    let (_, targets) =
        black_and_white(Mix::default().probability(0.0))?.batch(&[1, 0], Draw::default())?;
    assert_eq!(Vec::<Vec<f32>>::try_from(targets)?, [[0.0, 1.0], [1.0, 0.0]]);
    assert_refused(black_and_white(Mix::default().mixup(f64::NAN)), "`mixup`");
    Ok(())
}

#[test]
fn beta_draws_have_the_distributions_mean_and_variance() {
    for alpha in [0.001, 0.2, 1.0, 8.0] {
        let mut random = Random::new(0, "test", 0, 0);
        let centred: Vec<_> = (0..20_000).map(|_| random.beta(alpha) - 0.5).collect();
        let moment = |power| centred.iter().map(|draw| draw.powi(power)).sum::<f64>() / 20_000.0;
        assert!(moment(1).abs() < 0.01, "{alpha}");
        assert!((moment(2) * 4.0 * (2.0 * alpha + 1.0) - 1.0).abs() < 0.03, "{alpha}");
    }
}
