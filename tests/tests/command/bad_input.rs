//! Bad input exits with 2, names its cause, and writes nothing.

use crate::{Desk, QUICK, fixture};

#[test]
fn bad_flags_are_named() {
    let desk = Desk::new();
    for (flags, parts) in [
        ("--device cuda", &["cuda", "no GPU"][..]),
        ("--device tpu", &["auto, cpu, cuda"]),
        ("--model mlpp", &["did you mean `mlp`?"]),
        ("--data mnsit", &["did you mean `mnist`?"]),
        ("mnsit", &["did you mean `mnist`?"]),
        ("--optim sgd --set optim.momentun=0.9", &["did you mean `optim.momentum`?"]),
        ("--set epochs=3", &["did you mean `train.epochs`?"]),
        ("--set optim.learning_rate=3", &["did you mean `optim.lr`?"]),
        ("--set epochs", &["KEY=VALUE"]),
        ("--lr -0.1", &["`lr`", "-0.1"]),
        ("--lr nan", &["`lr`", "NaN"]),
        ("--lr 0,1", &["`optim.lr`", "0,1"]),
        ("--optim adam --set optim.betas=[0.9,1]", &["`betas`", "below 1"]),
        ("--batch-size 0", &["`train.batch_size`"]),
        ("--epochs -1", &["`train.epochs`"]),
        ("--accumulate 0", &["`accumulate`"]),
        ("--threads 0", &["threads"]),
        ("--val 1.5", &["`data.val`", "between 0 and 1"]),
        ("--max-time soon", &["90s"]),
        ("--model mlp --set model.hidden_dim=0", &["`hidden_dim` must be from 1"]),
        ("--model cnn --set model.hidden_dim=1000000", &["2^31"]),
        ("--model mlp --freeze ln1", &["try `ln1*`"]),
        ("--model mlp --freeze *", &["no parameter to optimize"]),
        ("--model linear --layer-decay 0.5", &["only one layer"]),
        ("--watch val/acuracy", &["did you mean `val/accuracy`?"]),
        ("--val none --val-every 5", &["no validation data"]),
        ("--set weights.average=1", &["below 1"]),
        ("--load-partial", &["without weights"]),
        ("--load nothing.safetensors", &["nothing.safetensors"]),
        ("--resume", &["--out"]),
    ] {
        desk.refuses(&format!("train {flags}"), parts);
        assert!(!desk.path("runs").exists(), "{flags}");
    }
}

#[test]
fn a_bad_recipe_is_named_with_its_line() {
    let desk = Desk::new();
    for (text, parts) in [
        (
            "seed = 1\n\n[train]\nepohcs = 3\n",
            &["mine.toml, line 4", "did you mean `train.epochs`?"][..],
        ),
        ("[trian]\nepochs = 3\n", &["line 2", "did you mean `train.epochs`?"]),
        ("[train]\nepochs = \"3\"\n", &["line 2", "`train.epochs`"]),
        ("[model]\nname = \"mlp\"\nhidden_dim = 1.5\n", &["line 3", "`model.hidden_dim`"]),
        ("[optim]\nlr = 0,1\n", &["mine.toml", "line 2"]),
        ("base = \"mnst\"", &["did you mean `mnist`?"]),
        ("", &["mine.toml", "empty"]),
        ("format = 3", &["mine.toml has format 3"]),
    ] {
        desk.write("mine.toml", text);
        desk.refuses("train mine.toml", parts);
    }
}

#[test]
fn a_bad_idx_file_is_named() {
    let desk = Desk::new();
    let (images, labels) = ("data/train-images-idx3-ubyte", "data/train-labels-idx1-ubyte");
    type Spoil = fn(&mut Vec<u8>);
    let faults: [(_, Spoil, _); 3] = [
        (images, |bytes| bytes.truncate(500), "truncated"),
        (images, |bytes| bytes[5] = 0xff, "the header claims"),
        (labels, |bytes| bytes[12] = 200, "example 5 has the label 200, which is out of range"),
    ];
    for (file, spoil, cause) in faults {
        desk.write_idx("data", 30);
        let mut bytes = desk.read(file);
        spoil(&mut bytes);
        desk.write(file, bytes);
        desk.refuses("train --data data", &[&file[5..], cause]);
    }
}

#[test]
fn wrong_weights_are_listed_and_loaded_in_part_only_on_request() {
    let desk = Desk::new();
    desk.write("mlp.safetensors", std::fs::read(fixture("mlp.safetensors")).unwrap());
    desk.refuses(
        "train --model linear --load mlp.safetensors",
        &["missing: weight", "unexpected: ln1.bias"],
    );
    desk.refuses("train --model linear --load mlp.safetensors --load-partial", &["no tensor"]);
    desk.refuses(
        &format!("train {QUICK} --load mlp.safetensors"),
        &["misshapen: ln1.weight has shape [4, 784]"],
    );
    let (_, notes) =
        desk.expect(0, &format!("train {QUICK} --load mlp.safetensors --load-partial"));
    assert!(notes.contains("misshapen: ln2.weight"), "{notes}");
}

#[test]
fn a_data_set_that_cannot_be_downloaded_says_where_to_put_it() {
    let desk = Desk::new();
    // A port that was just closed, so that nothing answers.
    let mirror = format!(
        "http://{}",
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
    );
    let output =
        desk.command("train --data mnist").env("GRADKILN_MIRROR", &mirror).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1)
            && message.contains(&mirror)
            && message.contains("a desk é"),
        "{message}"
    );
}

#[test]
fn a_class_name_cannot_send_codes_to_the_terminal() {
    let desk = Desk::new();
    let rows = (0..40).map(|row| format!("{},{}\n", row % 7, ["ash", "\x1b[2Jelm"][row % 2]));
    desk.write("trees.csv", format!("height,species\n{}", String::from_iter(rows)));
    let (_, notes) = desk.expect(0, "train --data trees.csv --target species --epochs 1");
    assert!(notes.contains("\u{fffd}[2Jelm") && !notes.contains('\x1b'), "{notes:?}");
}
