//! Which device is chosen on a machine with GPUs that are too old. The GPUs are fake.

use gradkiln::backend::gpu::GpuStatus;
use gradkiln::backend::internal::{Runtime, device_notice, device_of_rank, device_of_worker};
use gradkiln::backend::test_support::with_gpus;
use gradkiln::prelude::DeviceChoice::{Auto, Cpu, Cuda};
use gradkiln::prelude::*;

use crate::lock_generator;

/// Pascal, Ampere, Volta and Hopper.
const MIXED: [u32; 4] = [61, 86, 70, 90];

#[test]
fn auto_takes_the_cpu_and_says_why_if_every_gpu_is_too_old() {
    with_gpus(&[70], || {
        assert_eq!(Auto.resolve().unwrap(), Device::Cpu);
        let notice = device_notice(Auto).unwrap();
        assert!(notice.contains("on the CPU") && notice.contains("cuda:0 has 7.0"), "{notice}");
        assert_eq!((device_notice(Cpu), Runtime::detect().gpus), (None, 0));
        assert_eq!(device_of_rank(Auto, 1).unwrap(), Device::Cpu);
    });
}

#[test]
fn auto_takes_the_first_usable_gpu() {
    with_gpus(&MIXED, || {
        assert_eq!(Auto.resolve().unwrap(), Device::Cuda(1));
        assert_eq!(GpuStatus::detect().fix(), None);
        assert!(device_notice(Auto).unwrap().ends_with("cuda:0 has 6.1 and cuda:2 has 7.0"));
    });
    let oldest = if cfg!(target_arch = "aarch64") { 80 } else { 75 };
    with_gpus(&[oldest], || {
        assert_eq!((Auto.resolve().unwrap(), device_notice(Auto)), (Device::Cuda(0), None));
    });
}

#[test]
fn naming_an_old_gpu_is_an_error_that_says_what_to_choose() {
    for (gpus, index, parts) in [
        (&[61][..], 0, ["cuda:0 has 6.1", "Choose `cpu`"]),
        (&MIXED, 2, ["cuda:2 has 7.0", "Choose `cuda:1`"]),
        (&MIXED, 4, ["`cuda:4`", "the last GPU of this machine is cuda:3"]),
    ] {
        let error = with_gpus(gpus, || Cuda(index).resolve()).unwrap_err();
        assert!(error.is_bad_input());
        assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
    }
}

#[test]
fn workers_and_processes_take_only_usable_gpus() {
    with_gpus(&MIXED, || {
        assert_eq!([0, 1, 2].map(|worker| device_of_worker(Auto, worker)), [1, 3, 1].map(Cuda));
        assert_eq!([Cpu, Cuda(3)].map(|choice| device_of_worker(choice, 2)), [Cpu, Cuda(3)]);

        assert_eq!(
            [0, 1].map(|rank| device_of_rank(Auto, rank).unwrap()),
            [1, 3].map(Device::Cuda)
        );
        let error = device_of_rank(Cuda(3), 1).unwrap_err().to_string();
        assert!(error.contains("too few") && error.contains("cuda:0 has 6.1"), "{error}");
    });
}

#[test]
fn the_doctor_names_old_gpus_and_takes_its_step_without_them() {
    let _lock = lock_generator();
    let finding = |gpus: &[u32], subject| {
        let mut diagnoses = with_gpus(gpus, gradkiln::doctor).into_iter();
        diagnoses.find(|diagnosis| diagnosis.subject == subject).unwrap().finding
    };
    let (old, mixed) = (finding(&[61], "devices"), finding(&[90, 61], "devices"));
    assert!(old.starts_with("cpu; ") && old.ends_with("cuda:0 has 6.1"), "{old}");
    assert!(mixed.starts_with("cpu, cuda:0; ") && mixed.ends_with("cuda:1 has 6.1"), "{mixed}");
    assert_eq!(finding(&[61], "training step"), "works on cpu");
}
