//! The research examples, run as the manual runs them.

use crate::{Desk, fixture, repository};

fn numbers_in(text: &str) -> Vec<f64> {
    text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

fn licence() -> String {
    std::fs::read_to_string(repository().join("LICENSE-APACHE")).unwrap()
}

#[test]
fn the_tagger_finds_the_starts_of_words() {
    let (desk, text) = (Desk::new().running(env!("CARGO_BIN_EXE_tagger-under-test")), licence());
    desk.write("text.txt", &text);
    let inner_letters = 1.0
        - text.split_whitespace().count() as f64
            / text.split_whitespace().map(str::len).sum::<usize>() as f64;
    let accuracy = numbers_in(&desk.run("text.txt"))[0];
    assert!(accuracy > inner_letters + 0.03, "{accuracy} against {inner_letters}");
}

#[test]
fn metric_learning_improves_the_nearest_neighbours() {
    let recalls =
        numbers_in(&Desk::new().running(env!("CARGO_BIN_EXE_metric-learning-under-test")).run(""));
    assert!(recalls[1] > recalls[0] + 0.03, "{recalls:?}");
}

#[test]
fn a_student_comes_near_its_teacher_and_has_two_scores() {
    let desk = Desk::new();
    let teacher = desk.trained("--model mlp --epochs 3 --out teacher", "test/accuracy");
    let scores =
        numbers_in(&desk.running(env!("CARGO_BIN_EXE_distillation-under-test")).run("teacher"));
    assert!(
        (scores[0] - teacher).abs() < 0.03 && scores[1] < scores[0] - 0.05,
        "{scores:?} against {teacher}"
    );
}

#[test]
fn the_oscillator_has_pytorchs_losses_and_lbfgs_refines_it() {
    let printed =
        numbers_in(&Desk::new().running(env!("CARGO_BIN_EXE_oscillator-under-test")).run(""));
    let twin: Vec<f64> =
        serde_json::from_slice(&std::fs::read(fixture("oscillator.json")).unwrap()).unwrap();
    assert_eq!((twin.len(), printed.len()), (20, 42));
    for (found, expected) in printed.iter().zip(twin) {
        assert!((found / expected - 1.0).abs() < 1e-4, "{found} is not {expected}");
    }
    assert!(printed[41] < 1e-3 && printed[41] < printed[20], "{printed:?}");
}

#[test]
fn the_diffusion_models_samples_are_in_the_report_and_in_tensorboard() {
    let desk = Desk::new().running(env!("CARGO_BIN_EXE_diffusion-under-test"));
    let small = "--set job.width=8 --set job.sampling_steps=3 --batch-size 16 --limit-val-batches 4 --lr 0.01";
    desk.run(&format!("train --job diffusion {small} --set weights.average=0.9 --max-steps 60 --val-every 30 --out run"));
    let loss = desk.read_json("run/summary.json")["metrics"]["val/loss"].as_f64().unwrap();
    // Predicting nothing costs half the noise's variance, and half the pixels' mean square of 0.68.
    assert!(loss < 0.5, "{loss}");
    let (png, events) = (
        desk.read("run/pictures/000000060-val%2Fsamples.png"),
        desk.read("run/tensorboard/events.out.tfevents.gradkiln"),
    );
    assert_eq!(image::load_from_memory(&png).unwrap().width(), 6 * 29);
    assert!(events.windows(png.len()).any(|part| part == png));
    let report = desk.text("run/report.html");
    assert!(
        report.contains("val/samples, step 30")
            && report.matches("src=\"data:image/png").count() == 2
    );
}

#[test]
fn a_stream_that_is_killed_in_mid_shard_ends_the_same() {
    let (desk, text) = (Desk::new().running(env!("CARGO_BIN_EXE_stream-under-test")), licence());
    for shard in 0..12 {
        desk.write(&format!("shards/{shard}.txt"), &text.repeat(10)[shard * 7..]);
    }
    desk.run("shards whole 50");
    let mut child =
        desk.command("shards killed 50").stderr(std::process::Stdio::null()).spawn().unwrap();
    while !desk.path("killed/checkpoints/step-000000020.safetensors").exists()
        && child.try_wait().unwrap().is_none()
    {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(desk.notes("shards killed 50").contains("from a stream; resuming after step"));
    desk.assert_same_weights("whole", "killed");
    assert_eq!(desk.logged("whole"), desk.logged("killed"));
    assert!(desk.logged("whole")[9]["train/loss"].as_f64() < Some(3.2));
}
