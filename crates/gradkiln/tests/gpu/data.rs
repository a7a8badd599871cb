//! Data that lives on a GPU gives the batches of the host.

use gradkiln::backend::channels_last;
use gradkiln::backend::gpu::{free_memory, upload};
use gradkiln::backend::test_support::on_gpu;
use gradkiln::data::bytes::Windows;
use gradkiln::data::{Arrays, Augment, Dataset, Draw, Images, Mix, Mixed};
use gradkiln::prelude::*;

use crate::{Pair, lock_generator, wave};

fn bytes(count: usize) -> Vec<u8> {
    (0..count).map(|at| (at * 7919 % 256) as u8).collect()
}

#[track_caller]
fn assert_same_on_gpu(host: &dyn Dataset<Batch = Pair>, bound: f64) {
    let _lock = lock_generator();
    assert!(host.to_device(Device::Cpu).unwrap().is_none());
    on_gpu(|device| {
        let moved = host.to_device(device).unwrap().expect("it fits");
        assert_eq!((moved.examples(), moved.fingerprint()), (host.examples(), host.fingerprint()));
        for (epoch, indices) in (0..20).zip([&[4, 0, 2, 2, 5][..], &[3]].iter().cycle()) {
            let (found, expected) = (
                moved.batch(indices, Draw::new(3, epoch)).unwrap(),
                host.batch(indices, Draw::new(3, epoch)).unwrap(),
            );
            for (found, expected) in [(found.0, expected.0), (found.1, expected.1)] {
                assert_eq!((found.device(), found.kind()), (device, expected.kind()));
                assert_eq!(found.size(), expected.size());
                assert!(found.dim() < 4 || found.permute([0, 2, 3, 1]).is_contiguous());
                assert!(found.to_device(Device::Cpu).allclose(&expected, 0.0, bound, false));
            }
        }
        assert!(moved.batch(&[host.examples()], Draw::default()).is_err());
    });
}

#[test]
fn images_are_shifted_flipped_and_mixed_as_on_the_host() {
    for channels in [1, 3] {
        let (labels, classes) = ((0..9).map(|at| at % 2).collect(), vec!["a".into(), "b".into()]);
        let all = Images::new(bytes(9 * 35 * channels), [5, 7, channels], labels, classes).unwrap();
        let images = all.select(&[8, 1, 6, 3, 2, 5]).unwrap();
        for (shift, flip) in [(0, false), (0, true), (1, false), (4, true)] {
            let augment = Augment::default().shift(shift).flip(flip);
            assert_same_on_gpu(&images.clone().augmented(augment).unwrap(), 0.0);
        }
        assert_same_on_gpu(&Mixed::new(images, 2, Mix::default()).unwrap(), 1e-6);
    }
}

#[test]
fn windows_and_arrays_are_gathered_as_on_the_host() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes(211)).unwrap();
    let (train, val) = Windows::open(&file, 8).unwrap().split(0.3).unwrap();
    assert_same_on_gpu(&train, 0.0);
    assert_same_on_gpu(&val, 0.0);
    assert_same_on_gpu(&Arrays::new(&wave(&[7, 3], 0.1), &wave(&[7], 0.2)).unwrap(), 0.0);
}

#[test]
fn data_without_room_stays_on_the_host_and_arrives_in_its_layout() {
    let _lock = lock_generator();
    on_gpu(|device| {
        // One number, repeated to half of the free memory.
        let large = wave(&[1], 1.0).expand([free_memory(device).unwrap() as i64 / 8], false);
        assert!(Arrays::new(&large, &large).unwrap().to_device(device).unwrap().is_none());

        let batches = (1..50)
            .map(|frequency| channels_last(&wave(&[8, 3, 32, 32], frequency.into())).unwrap());
        let sent: Vec<_> =
            batches.map(|batch| (upload(&batch, device).unwrap() + 0.0, batch)).collect();
        for (found, expected) in sent {
            assert_eq!((found.device(), found.stride()), (device, expected.stride()));
            assert_eq!(found.to_device(Device::Cpu), expected);
        }
    });
}
