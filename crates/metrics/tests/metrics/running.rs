//! A metric used alone, and the statistics that a user's own metric is built from.

use gradkiln_backend::ndarray::{array, s};
use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_metrics::*;

use crate::{assert_near, score, vector};

#[test]
fn a_new_or_reset_metric_has_no_data() -> Result<()> {
    let mut mean = Running::new(Mean);
    let empty = mean.state()?;
    assert!(matches!(mean.compute(), Err(Error::NoData)));

    assert_eq!(mean.forward(&Tensor::from(3.0))?, 3.0);
    mean.reset();
    assert!(matches!(mean.compute(), Err(Error::NoData)));

    assert_eq!(mean.forward(&vector(&[1, 2]))?, 1.5);
    mean.load_state(&empty)?;
    assert!(matches!(mean.compute(), Err(Error::NoData)));
    Ok(())
}

#[test]
fn every_leading_axis_counts_examples() {
    let logits = Tensor::from_slice2(&[[1.0, 0.0]; 6]).view([2, 3, 2]);
    let labels = Tensor::from_slice2(&[[0, 0, 1], [0, 1, 1]]);
    assert_near(score(Accuracy::default(), &logits, &labels), 0.5);
}

#[test]
fn arrays_of_any_layout_stand_in_for_tensors() -> Result<()> {
    let logits = array![[2.0_f32, 0.0, 0.0], [1.0, 1.0, 1.0]];
    let labels = array![0_i64, 9, 1, 9, 0];
    let mut accuracy = Running::new(Accuracy::default());
    assert_near(accuracy.forward_arrays(&logits.t(), &labels.slice(s![..;2])), 2.0 / 3.0);
    accuracy.update_arrays(&array![[0.0, 1.0]], &array![1])?;
    assert_eq!(accuracy.compute()?, 0.75);
    assert_eq!(Running::new(Total).forward(&to_tensor(&logits)?)?, 5.0);
    Ok(())
}

#[test]
fn one_batch_may_count_past_2_to_the_24() -> Result<()> {
    let len = (1 << 24) + 1;
    let ones = Tensor::ones([1], (Kind::Float, Device::Cpu)).expand([len], false);
    assert_eq!(Count::of(&ones)?.get()?, len);
    assert_eq!(Sum::of(&ones)?.get()?, len as f64);
    Ok(())
}

#[test]
fn statistics_merge_and_save_without_a_metric() -> Result<()> {
    type Parts = (Sum, Count, Min, Max, Moments, Concat);
    let of = |it: Tensor| -> Result<Parts> {
        let moments = Moments::of(&[&it, &it.neg()])?;
        Ok((
            Sum::of(&it)?,
            Count::of(&it)?,
            Min::of(&it)?,
            Max::of(&it)?,
            moments,
            Concat::of(&it)?,
        ))
    };
    let saved = of(vector(&[0.0, 4.0]))?.merge(of(vector(&[-2.0, 2.0]))?)?.into_state()?;
    let (sum, count, min, max, moments, concat) = Parts::from_state(&saved)?;

    assert_eq!((sum.get()?, count.get()?, min.get()?, max.get()?), (4.0, 3, -2.0, 4.0));
    assert_eq!(moments.means()?, [1.0, -1.0]);
    assert_eq!(moments.covariances()?, array![[5.0, -5.0], [-5.0, 5.0]]);
    assert_eq!(concat.rows()?, array![[0.0], [4.0], [-2.0], [2.0]]);
    assert!(matches!(<(Sum, Count)>::from_state(&saved), Err(Error::BadState(_))));
    Ok(())
}
