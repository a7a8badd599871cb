//! Each vector type against plain arithmetic. This needs no libtorch, so `.ci/run` runs it for Arm too.

use std::array::from_fn;

use super::choice::{Choice, WithVectors};
use super::{SQUARE, Vector};
use crate::vector_unit::VectorUnit;

const EDGES: [f32; 8] = [0.0, -1.5, f32::NAN, f32::INFINITY, 3.25, -1e-3, 7.0, 0.1];

#[test]
fn every_operation_is_that_of_each_lane() {
    let units = VectorUnit::available().map(Choice::Processor).chain([Choice::Emulated]);
    let checked = units.filter_map(|choice| choice.run(Operations)).count();
    assert!(checked > usize::from(cfg!(target_arch = "aarch64")));
}

struct Operations;

impl WithVectors for Operations {
    type Output = ();

    fn run<V: Vector>(self) {
        V::run(|| {
            (0..EDGES.len()).for_each(arithmetic::<V>);
            memory::<V>();
        });
    }
}

fn arithmetic<V: Vector>(shift: usize) {
    let inputs: [[f32; 16]; 2] =
        [0, shift].map(|shift| from_fn(|at| EDGES[(at + shift) % EDGES.len()]));
    let [a, b] = inputs.map(|values| V::load(&values, 0));
    let (one, two) = (V::splat(1.0), V::splat(2.0));
    type Lane = fn(f32, f32) -> f32;
    let cases: [(V, Lane); 12] = [
        (a + b, |a, b| a + b),
        (a - b, |a, b| a - b),
        (a * b, |a, b| a * b),
        (a / b, |a, b| a / b),
        (a.mul_add(two, b), |a, b| a * 2.0 + b),
        (a.max(b), |a, b| if a > b { a } else { b }),
        (a.abs(), |a, _| a.abs()),
        (a.if_less(b, one, two), |a, b| if a < b { 1.0 } else { 2.0 }),
        (a.if_equal(b, one, two), |a, b| if a == b { 1.0 } else { 2.0 }),
        (a.low_half(), |a, _| f32::from_bits(a.to_bits() << 16)),
        (a.high_half(), |a, _| f32::from_bits(a.to_bits() >> 16 << 16)),
        (a.low_bits_as_exponent(), |a, _| f32::from_bits(a.to_bits() << 23)),
    ];
    for (case, (vector, expected)) in cases.into_iter().enumerate() {
        let mut found = vec![0.0; V::LANES];
        vector.store(&mut found, 0);
        for (lane, found) in found.into_iter().enumerate() {
            let expected = expected(inputs[0][lane], inputs[1][lane]);
            assert!(
                found == expected || found.is_nan() && expected.is_nan(),
                "case {case}, lane {lane}"
            );
        }
    }
}

fn memory<V: Vector>() {
    let counting: [f32; 128] = from_fn(|at| at as f32 + 1.0);
    for len in 1..=V::LANES {
        let vector = V::load_or(&counting[..len], 0, -1.0);
        assert_eq!(vector.largest(), len as f32);
        assert_eq!(vector.sum(), (len * (len + 1) / 2) as f32 - (V::LANES - len) as f32);
        let mut written = [0.0; 17];
        vector.store(&mut written[..len], 0);
        assert_eq!(written, from_fn(|at| if at < len { counting[at] } else { 0.0 }));
    }

    let mut turned = [0.0; 9 * SQUARE];
    // SAFETY: both hold a square with these strides.
    unsafe { V::transpose(counting.as_ptr(), 11, turned.as_mut_ptr(), 9) };
    assert_eq!(
        turned,
        from_fn(|at| if at % 9 < SQUARE { counting[at % 9 * 11 + at / 9] } else { 0.0 })
    );
}
