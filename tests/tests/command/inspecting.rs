//! The profile, the two finders, and the cause of a divergence.

use crate::{Desk, QUICK};

#[test]
fn a_profile_shows_each_phase_and_changes_no_weight() {
    let desk = Desk::new();
    let notes = desk.notes(&format!("train {QUICK} --profile --out profiled"));
    for part in [
        "profile of 8 steps",
        "\ndata ",
        "\nforward ",
        "\nbackward ",
        "\nupdate ",
        "\nvalidation ",
        "\ncheckpoint ",
        "100.0%",
    ] {
        assert!(notes.contains(part), "{part:?} is not in {notes}");
    }
    desk.run(&format!("train {QUICK} --out plain"));
    desk.assert_same_weights("profiled", "plain");
}

#[test]
fn the_suggested_learning_rate_trains_well() {
    let (desk, flags) = (Desk::new(), "--model mlp --optim sgd");
    let lr = desk.run(&format!("find-lr {flags} --plot lr.html"));
    assert!(desk.text("lr.html").contains("<svg") && !desk.path("runs").exists());
    let [suggested, default] = [lr.trim(), "0.001"]
        .map(|lr| desk.trained(&format!("{flags} --epochs 2 --lr {lr}"), "test/accuracy"));
    assert!(suggested > default + 0.1, "{suggested} at {lr}, against {default}");
    desk.refuses("find-lr --plot data.csv", &["`.html`"]);
    desk.refuses("find-lr --model mlp --from 1 --to 0.1", &["must rise"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_largest_batch_follows_the_memory() {
    let desk = Desk::new();
    desk.write_idx("images", 50);
    assert_eq!(desk.run("find-batch-size --data images --model mlp --val none"), "50\n");
    desk.refuses("find-batch-size --model mlp --memory 0.01", &["one example takes"]);
}

#[test]
fn a_diverged_run_names_a_layer() {
    let desk = Desk::new();
    let (_, notes) = desk.expect(1, &format!("train {QUICK} --optim sgd --lr 1e30 --out run"));
    let cause = desk.read_json("run/summary.json")["divergence"].as_str().unwrap().to_owned();
    assert!(
        cause.contains("`ln")
            && notes.contains(&cause)
            && desk.text("run/report.html").contains(&cause),
        "{notes}"
    );
}
