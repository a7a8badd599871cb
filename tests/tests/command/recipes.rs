//! Which recipe a run gets.

use crate::Desk;

/// The resolved recipe of a run of no steps.
fn resolved(desk: &Desk, flags: &str) -> toml::Table {
    let _ = std::fs::remove_dir_all(desk.path("run"));
    desk.run(&format!("train {flags} --max-time 0s --out run"));
    String::from_utf8(desk.read("run/config.toml")).unwrap().parse().unwrap()
}

#[test]
fn every_built_in_recipe_prints_as_a_file_that_reads_back_the_same() {
    let desk = Desk::new();
    for (name, _) in gradkiln::Recipe::builtin() {
        assert!(desk.run("recipes").contains(name));
        let printed = desk.run(&format!("recipes {name}"));
        desk.write("copy.toml", &printed);
        assert_eq!(desk.run("recipes copy.toml"), printed);
    }
}

#[test]
fn flags_go_on_top_and_take_what_they_outdate_with_them() {
    let desk = Desk::new();
    desk.write_idx("data", 30);
    let plain = resolved(&desk, "--data data --model mlp --optim sgd --lr 3 --lr 2");
    assert_eq!(
        (plain["optim"]["lr"].as_float(), plain["train"]["epochs"].as_integer()),
        (Some(2.0), Some(10))
    );
    assert_eq!(
        (plain["augment"]["shift"].as_integer(), plain["schedule"]["name"].as_str()),
        (Some(0), Some("constant"))
    );

    let tuned =
        resolved(&desk, "mnist --data data --optim adagrad --max-steps 7 --schedule constant");
    assert_eq!(
        (tuned["optim"]["lr"].as_float(), tuned["model"]["name"].as_str()),
        (Some(0.01), Some("convnet"))
    );
    assert_eq!(
        (tuned["train"].get("epochs"), tuned["schedule"]["warmup"].as_float()),
        (None, Some(0.0))
    );
}

#[test]
fn a_file_builds_on_a_base_finds_paths_beside_it_and_may_come_from_windows() {
    let desk = Desk::new();
    desk.write_idx("project/data", 30);
    let text = "base = \"mnist\"\r\n[data]\r\nsource = \"data\"\r\n[optim]\r\nlr = 1\r\n";
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16] {
        desk.write("project/mine.toml", bytes);
        let recipe = resolved(&desk, "project/mine.toml");
        assert_eq!(
            (recipe["optim"]["name"].as_str(), recipe["optim"]["lr"].as_float()),
            (Some("muon"), Some(1.0))
        );
    }
}

#[test]
fn a_weight_decay_keeps_the_recipes_layer_decay() {
    let desk = Desk::new();
    for (by, expected) in [("layer_decay", "layer_decay"), ("none", "weight_decay")] {
        desk.write("mine.toml", format!("[groups]\nby = \"{by}\"\n"));
        assert_eq!(
            resolved(&desk, "mine.toml --weight-decay 0.1")["groups"]["by"].as_str(),
            Some(expected)
        );
    }
}

#[test]
fn a_recipe_prints_with_its_space_and_no_run_replaces_it() {
    let desk = Desk::new();
    let text = "# Mine.\n[search.space]\n\"optim.lr\" = { low = 0.1, high = 0.7 }\n";
    desk.write("own/config.toml", text);
    let printed = desk.run("recipes own/config.toml");
    desk.write("copy.toml", &printed);
    assert!(
        printed.contains("high = 0.7") && desk.run("recipes copy.toml") == printed,
        "{printed}"
    );

    desk.refuses("train own/config.toml --out own --resume", &["config.toml", "would replace it"]);
    assert_eq!(desk.read("own/config.toml"), text.as_bytes());
    desk.write("site/report.html", "mine");
    desk.refuses("train --out site", &["report.html", "would replace it"]);
    desk.refuses("train --set format=2", &["`format`"]);
}

#[test]
fn the_norm_that_lamb_clips_to_is_stored_as_it_was_set() {
    let recipe = gradkiln::Recipe::builder().set("optim.name", "lamb");
    let text = recipe.set("optim.max_grad_norm", 5).build().unwrap().to_toml();
    assert_eq!(
        text.parse::<toml::Table>().unwrap()["optim"]["max_grad_norm"].as_float(),
        Some(5.0)
    );
}
