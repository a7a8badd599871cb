//! Training on a user's own files, and using the result.

use gradkiln::data::Images;
use gradkiln::models::networks::{Architecture, ResNet};
use gradkiln::tch::CModule;
use gradkiln::{Device, Kind, Model, Params, Tensor};

use crate::Desk;

const HOSTILE: &str = "=1+<script>";

fn cells(csv: &str) -> Vec<Vec<&str>> {
    csv.lines().map(|line| line.split(',').collect()).collect()
}

/// `kind` follows from `size`, and `grams` from `size` and `colour`.
fn write_table(desk: &Desk) {
    let row = |index: usize| {
        let (size, is_red) = ((index * 37 % 101) as f64 / 10.0, index.is_multiple_of(3));
        let (colour, grams) = if is_red { ("red", 3500.0) } else { ("blue", 3000.0) };
        format!(
            "{index},{size},{colour},{},{}\n",
            if size < 5.0 { "small" } else { HOSTILE },
            grams + 100.0 * size
        )
    };
    desk.write(
        "t.csv",
        format!("id,size,colour,kind,grams\n{}", String::from_iter((1..=200).map(row))),
    );
}

/// Dark and light pictures of several sizes.
fn write_photos(desk: &Desk, folder: &str) {
    for (class, level) in [("dark", 20), ("light", 200)] {
        for index in 0..10_u8 {
            let sides = [20 + usize::from(index), 24, 3];
            let image = Images::new(
                vec![level + index; sides.iter().product()],
                sides,
                vec![0],
                vec![class.into()],
            );
            desk.write(
                &format!("{folder}/{class}/{index}.png"),
                image.unwrap().thumbnail(0).unwrap(),
            );
        }
    }
}

#[test]
fn a_table_is_classified_and_later_matched_by_column_name() {
    let desk = Desk::new();
    write_table(&desk);
    desk.refuses("train --data t.csv", &["--target", "id, size, colour"]);
    desk.refuses("train --data t.csv --target knid", &["did you mean `kind`?"]);
    desk.refuses("train --data t.csv --target kind --model cnn", &["needs images"]);
    desk.refuses(
        "train --data t.csv --target kind --image-size 9",
        &["`data.image_size` is for folders"],
    );
    let (_, notes) = desk.expect(
        0,
        "train --data t.csv --target kind --ignore grams --val 0.1 --epochs 20 --out run",
    );
    assert!(notes.starts_with("recipe table") && notes.contains("`id`"), "{notes}");
    assert!(desk.json("eval run --data t.csv")["eval/accuracy"].as_f64().unwrap() > 0.95);

    desk.write("later.csv", "Colour;note;size\nred;@home;1,5\nblue;-3;9,5\n");
    let csv = desk.run("predict run later.csv --keep note");
    let rows = cells(&csv);
    assert_eq!(
        rows[0],
        ["row", "note", "prediction", &format!("probability_{HOSTILE}"), "probability_small"]
    );
    assert_eq!(
        [&rows[1][..3], &rows[2][..3]],
        [["1", "'@home", "small"], ["2", "-3", &format!("'{HOSTILE}")]]
    );
    desk.refuses("predict run later.csv --keep nite", &["did you mean `note`?"]);
    desk.refuses("generate run", &["only a byte model"]);

    let report = desk.text("run/report.html");
    assert!(report.contains("=1+&lt;script&gt;") && !report.contains("<script"));
    std::fs::remove_file(desk.path("t.csv")).unwrap();
    desk.run("report run");
    assert!(desk.text("run/report.html").contains("No example was scored"));
}

#[test]
fn a_regression_reports_predicts_and_exports_in_the_targets_units() {
    let desk = Desk::new();
    write_table(&desk);
    let metrics =
        &desk.json("train --data t.csv --target grams --val 0.1 --epochs 30 --out run")["metrics"];
    assert!(
        metrics["val/r2"].as_f64().unwrap() > 0.95
            && (1.0..100.0).contains(&metrics["val/rmse"].as_f64().unwrap()),
        "{metrics}"
    );

    desk.write("later.csv", "size,colour,kind\n2,red,small\n");
    let grams: f64 = cells(&desk.run("predict run later.csv"))[1][1].parse().unwrap();
    assert!((grams - 3700.0).abs() < 100.0, "{grams}");

    desk.run("export run --output net.pt");
    let width = Model::open(desk.path("run")).unwrap().input_shape()[0];
    let average = CModule::load(desk.path("net.pt"))
        .unwrap()
        .forward_ts(&[Tensor::zeros([3, width], (Kind::Float, Device::Cpu))]);
    assert!((3000.0..4500.0).contains(&average.unwrap().double_value(&[2, 0])));
    assert!(desk.text("net.json").contains("colour"));
}

#[test]
fn photos_train_alike_with_any_workers_and_a_broken_one_is_skipped_only_on_request() {
    let desk = Desk::new();
    write_photos(&desk, "photos");
    let line = "train --data photos --image-size 16 --val 0.2 --epochs 25 --batch-size 4 --set augment.mixup=0.2";
    desk.run(&format!("{line} --set data.workers=1 --out run"));
    desk.write("photos/dark/torn.jpg", b"\xff\xd8\xff torn");
    desk.refuses(&format!("{line} --out refused"), &["torn.jpg"]);
    assert!(
        desk.expect(0, &format!("{line} --set data.workers=3 --skip-broken --out skipped"))
            .1
            .contains("torn.jpg")
    );
    desk.assert_same_weights("run", "skipped");

    assert_eq!(desk.json("eval run --data photos --skip-broken")["eval/accuracy"], 1.0);
    let csv = desk.run("predict run photos/light");
    assert!(
        csv.starts_with(
            "name,prediction,probability_dark,probability_light\nphotos/light/0.png,light,"
        ),
        "{csv}"
    );
    assert_eq!(cells(&desk.run("predict run photos/dark/3.png"))[1][1], "dark");
}

#[test]
fn a_pretrained_folder_gets_a_new_head_and_its_own_preprocessing() {
    let desk = Desk::new();
    write_photos(&desk, "photos");
    let config = r#"{"architecture": "resnet18", "num_classes": 7, "pretrained_cfg": {"input_size": [3, 32, 32],
        "mean": [0.1, 0.2, 0.3], "std": [0.5, 0.5, 0.5], "crop_pct": 0.9, "crop_mode": "border", "interpolation": "bilinear"}}"#;
    desk.write("timm/config.json", config);
    let mut theirs = Params::new(Device::Cpu);
    ResNet::resnet18().build(&mut theirs, &[3, 32, 32], 7).unwrap();
    theirs.save(desk.path("timm/model.safetensors")).unwrap();

    let (_, notes) = desk.expect(0, "train --data photos --model timm --layer-decay 0.75 --freeze conv1.* --max-steps 1 --out run");
    assert!(notes.starts_with("recipe finetune"), "{notes}");
    std::fs::create_dir(desk.path("moved")).unwrap();
    std::fs::rename(desk.path("timm"), desk.path("moved/timm")).unwrap();
    desk.run("train --data photos --model moved/timm --layer-decay 0.75 --freeze conv1.* --max-steps 2 --out run --resume");
    std::fs::remove_dir_all(desk.path("moved")).unwrap();
    let model = Model::open(desk.path("run")).unwrap();
    let stem =
        |params: &Params| params.get("conv1.weight").unwrap().tensor().to_device(Device::Cpu);
    assert!(stem(model.params()).equal(&stem(&theirs)));
    assert_eq!((model.input_shape(), model.classes().len()), (&[3, 32, 32][..], 2));
    let card: serde_json::Value = serde_json::from_slice(&desk.read("run/card.json")).unwrap();
    assert_eq!(
        (&card["scaling"]["mean"][2], &card["reads"]["preprocess"]["crop_fraction"]),
        (&0.3.into(), &0.9.into())
    );
    let preprocess = &card["reads"]["preprocess"];
    assert_eq!((&preprocess["crop_mode"], &preprocess["fill"][1]), (&"border".into(), &51.into()));
}

#[test]
fn an_npz_file_is_numbers_or_images_with_labels_as_it_spells_them() {
    let desk = Desk::new();
    let index = Tensor::arange(120, (Kind::Int64, Device::Cpu));
    let (is_odd, noise) = (index.remainder(2), index.to_kind(Kind::Double).sin());
    let labels = &is_odd * 10 - 3;
    let numbers = Tensor::stack(&[&is_odd * 5000.0 + &noise, noise.shallow_clone()], 1);
    let pixels =
        (&is_odd * 150 + &index / 2).to_kind(Kind::Uint8).view([-1, 1, 1, 1]).repeat([1, 8, 9, 3]);
    for (name, x, recipe, shape) in [
        ("numbers", &numbers, "recipe mlp", &[2][..]),
        ("pixels", &pixels, "recipe mnist", &[3, 8, 9]),
    ] {
        Tensor::write_npz(&[("x", x), ("y", &labels)], desk.path("d.npz")).unwrap();
        assert!(
            desk.expect(0, &format!("train --data d.npz --epochs 8 --batch-size 16 --out {name}"))
                .1
                .starts_with(recipe)
        );
        assert_eq!(Model::open(desk.path(name)).unwrap().input_shape(), shape);
        let csv = desk.run(&format!("predict {name} d.npz"));
        assert_eq!([cells(&csv)[1][1], cells(&csv)[2][1]], ["-3", "7"]);
    }

    Tensor::write_npz(&[("x", &numbers), ("y", &(noise * 100.0))], desk.path("d.npz")).unwrap();
    assert!(
        desk.json("train --data d.npz --epochs 30 --out values")["metrics"]["val/r2"]
            .as_f64()
            .unwrap()
            > 0.9
    );
    desk.refuses("eval numbers --data d.npz", &["is no class of the model"]);
}

#[test]
fn a_byte_model_learns_a_repeating_file_and_goes_on_with_it() {
    let desk = Desk::new();
    desk.write("notes", "abcdef ".repeat(500));
    desk.refuses("train --data notes --model mlp", &["read as bytes", "--target"]);
    desk.refuses("train --model byte-gpt", &["predicts the next byte"]);
    let small = "--set data.context=8 --set model.d_model=32 --set model.num_layers=1 --set model.dim_feedforward=32";
    let metrics = &desk
        .json(&format!("train --data notes {small} --lr 0.02 --max-steps 80 --out run"))["metrics"];
    let bits = metrics["val/bits_per_byte"].as_f64().unwrap();
    assert!(
        bits < 0.5 && (bits * 2.0_f64.ln() - metrics["val/loss"].as_f64().unwrap()).abs() < 1e-6,
        "{metrics}"
    );
    assert!(desk.json("eval run --data notes")["eval/bits_per_byte"].as_f64().unwrap() < 0.5);

    assert_eq!(
        desk.run("generate run --prompt cde --length 12 --temperature 0"),
        "cdef abcdef abc"
    );
    let hot = |seed| {
        desk.command(&format!("generate run --length 40 --temperature 5 --seed {seed}"))
            .output()
            .unwrap()
            .stdout
    };
    assert!(hot(1).len() == 40 && hot(1) == hot(1) && hot(1) != hot(2));
}

#[test]
fn a_last_batch_of_one_does_not_spoil_batch_normalisation() {
    let desk = Desk::new();
    desk.write_idx("data", 9);
    // Three poolings leave one pixel of 8×8.
    let summary =
        desk.json("train --data data --model convnet --val data --batch-size 4 --epochs 1");
    assert!(summary["metrics"]["val/loss"].is_f64(), "{summary}");
}

#[test]
fn cifar_files_train_with_their_own_recipe() {
    let desk = Desk::new();
    let records: Vec<u8> = (0..40)
        .flat_map(|index| [vec![index % 10], vec![index % 10 * 25; 3072]].concat())
        .collect();
    desk.write("cifar/data_batch_1.bin", &records);
    desk.write("cifar/test_batch.bin", &records[..3073 * 7]);
    let (stdout, notes) = desk.expect(0, "train --data cifar --epochs 1 --json");
    assert!(
        notes.starts_with("recipe cifar10") && notes.contains("3×32×32 in 10 classes"),
        "{notes}"
    );
    assert!(stdout.contains("\"test\": 7"), "{stdout}");
}
