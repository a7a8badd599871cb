use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::npz::{self, Npz};
use gradkiln_data::{Result, TaskKind};

use crate::{assert_refused, fixture};

fn with_y(y: Tensor) -> Result<Npz> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npz");
    Tensor::write_npz(&[("x", &y.zeros_like()), ("y", &y)], &path)?;
    npz::read(path)
}

#[test]
fn each_stored_type_becomes_its_tensor_in_row_major_order() -> Result<()> {
    for (code, x, y) in [
        ("u1", Kind::Uint8, Kind::Uint8),
        ("b1", Kind::Int64, Kind::Int64),
        ("i2", Kind::Int64, Kind::Int64),
        ("f2", Kind::Float, Kind::Float),
        ("f8", Kind::Float, Kind::Double),
    ] {
        // `y` is `x` in the other byte order and memory order.
        let archive = npz::read(fixture(&format!("npz/{code}.npz")))?;
        let (inputs, targets) = (archive.x.tensor, archive.y.unwrap().tensor);
        assert_eq!((inputs.kind(), targets.kind()), (x, y), "{code}");
        assert_eq!((inputs.size(), targets.stride()), (vec![2, 3, 2], vec![6, 2, 1]));
        assert_eq!(inputs.to_kind(y), targets, "{code}");
    }
    assert_eq!(npz::read_exact(fixture("npz/f8.npz"))?.x.tensor.kind(), Kind::Double);
    assert_refused(npz::read(fixture("npz/unlabelled.npz"))?.target(), "no array named `y`");
    assert_refused(npz::read(fixture("npz/uneven.npz")), "same number of rows");
    assert_refused(npz::read(fixture("npz/oversized.npz")), "limit of 8 GiB");
    Ok(())
}

#[test]
fn an_array_of_several_blocks_is_read_whole() -> Result<()> {
    let numbers = Tensor::from_slice(&Vec::from_iter(0..40_000_i64));
    assert_eq!(with_y(numbers.copy())?.y.unwrap().tensor, numbers);
    Ok(())
}

#[test]
fn whole_numbers_that_repeat_are_classes_if_they_are_few_or_count_up() -> Result<()> {
    let numbers = |number: fn(i64) -> i64| Tensor::from_slice(&Vec::from_iter((0..60).map(number)));
    for (y, task, classes) in [
        (numbers(|row| row % 3 * 7), None, 3),
        (numbers(|row| row % 3).to_kind(Kind::Float), None, 3),
        (numbers(|row| row % 3) * 0.5, None, 0),
        (numbers(|row| row % 30 + 1), None, 30),
        (numbers(|row| row % 30 + 1).to_kind(Kind::Float), None, 0),
        (numbers(|row| row % 30 * 7), None, 0),
        (numbers(|row| row), None, 0),
        (numbers(|row| row), Some(TaskKind::Classify), 60),
        (numbers(|row| row % 3), Some(TaskKind::Regress), 0),
    ] {
        assert_eq!(with_y(y)?.target()?.classes(task)?.len(), classes);
    }
    assert_refused(with_y(numbers(|_| 4))?.target()?.classes(None), "a.npz: `y` has 1 class");
    Ok(())
}

#[test]
fn a_float_target_keeps_its_digits() -> Result<()> {
    let times = Vec::from_iter((0..40).map(|second| 1.7e9 + f64::from(second)));
    assert_eq!(with_y(Tensor::from_slice(&times))?.target()?.values(), times);
    for doses in [Tensor::from_slice(&[0.1_f32, 0.2]), Tensor::from_slice(&[0.1, 0.2])] {
        assert_eq!(with_y(doses)?.target()?.classes(Some(TaskKind::Classify))?, ["0.1", "0.2"]);
    }
    Ok(())
}
