//! Fine-tuning and sampling a tiny random decoder, against what `fixtures/text/make.py` recorded.

use serde_json::json;

use crate::{Desk, assert_near};

#[test]
fn the_loss_is_that_of_transformers_over_the_answers_and_never_across_documents() {
    let desk = Desk::with("text");
    for (name, expected) in desk.read_json("expected.json")["losses"].as_object().unwrap() {
        for batch_size in [1, 4] {
            let found =
                desk.json(&format!("eval decoder --data {name}.jsonl --batch-size {batch_size}"));
            assert_near(found["eval/loss"].as_f64().unwrap(), expected.as_f64().unwrap());
            assert_near(
                found["eval/perplexity"].as_f64().unwrap().ln(),
                expected.as_f64().unwrap(),
            );
        }
    }
}

#[test]
fn greedy_text_is_that_of_transformers_and_a_seed_fixes_any_other() {
    let desk = Desk::with("text");
    let expected = desk.read_json("expected.json");
    // The last token may end within a character, which we never print.
    let expected =
        |key: &str| expected[key].as_str().unwrap().trim_end_matches('\u{fffd}').to_owned();
    let generate = |flags: &str| desk.run(&format!("generate decoder --length 40 {flags}"));
    let greedy = format!("one{}", expected("greedy"));
    assert_eq!(generate("--prompt one --temperature 0"), greedy);
    assert_eq!(generate("--prompt one --top-k 1"), greedy);
    assert_eq!(generate("--prompt a --system help --chat --temperature 0"), expected("chat"));
    assert_eq!(
        generate("--prompt one --temperature 0 --stop easefu"),
        greedy[..greedy.find("easefu").unwrap()]
    );

    let sampled =
        ["--seed 1", "--seed 1", "--seed 2"].map(|seed| generate(&format!("--top-p 0.9 {seed}")));
    assert!(sampled[0] == sampled[1] && sampled[0] != sampled[2]);
    desk.refuses(&format!("generate decoder --prompt {}", "?".repeat(97)), &["97 tokens", "96"]);
    desk.refuses("generate decoder --top-p 0", &["top-p"]);
    desk.refuses("generate encoder", &["no decoder"]);
}

/// Answers of very different lengths.
fn write_answers(desk: &Desk) {
    let line = |row: usize| {
        json!({ "prompt": format!("{row}?"), "completion": " red".repeat(1 + row % 4 * 5) })
            .to_string()
    };
    desk.write("a.jsonl", Vec::from_iter((0..24).map(line)).join("\n"));
}

#[test]
fn the_loss_is_a_mean_over_tokens_for_any_accumulation_and_any_number_of_processes() {
    let desk = Desk::with("text");
    write_answers(&desk);
    let flags = "--data a.jsonl --model decoder --val a.jsonl --optim sgd --lr 0.3 --epochs 1";
    let loss = |more: &str| desk.trained(&format!("{flags} {more}"), "val/loss");
    let whole = loss("--batch-size 8");
    assert!(whole < desk.json("eval decoder --data a.jsonl")["eval/loss"].as_f64().unwrap() - 0.1);
    assert_near(loss("--batch-size 2 --accumulate 4"), whole);
    if cfg!(target_os = "linux") {
        assert_near(loss("--batch-size 4 --accumulate 2 --nproc 2"), whole);
    }
}

#[test]
fn adapters_learn_an_answer_resume_bit_for_bit_and_export() {
    let desk = Desk::with("text");
    let train = "train --data completions.jsonl --model decoder --lora 8 --val none --lr 0.02 --schedule constant --set schedule.warmup=0 --set lora.dropout=0.05";
    desk.run(&format!("{train} --max-steps 150 --out whole"));
    desk.run(&format!("{train} --max-steps 60 --out parts"));
    desk.run("train --out parts --resume --max-steps 150");
    assert!(desk.read("whole/model.safetensors") == desk.read("parts/model.safetensors"));

    desk.run("export whole --format hf --output merged");
    desk.run("export whole --format peft --output adapters");
    for model in ["whole", "merged"] {
        let mut command = desk.command(&format!("generate {model} --temperature 0 --prompt"));
        assert_eq!(
            command.arg("where is my card?").output().unwrap().stdout,
            b"where is my card? the card is late"
        );
    }
    let (config, weights) = (
        desk.read_json("adapters/adapter_config.json"),
        desk.read("adapters/adapter_model.safetensors"),
    );
    assert_eq!((&config["r"], &config["lora_alpha"]), (&json!(8), &json!(16.0)));
    assert!(
        String::from_utf8_lossy(&weights)
            .contains("base_model.model.model.layers.1.mlp.down_proj.lora_B.weight")
    );
    desk.refuses("export whole --output net.pt", &["--format hf"]);
    desk.refuses("predict whole texts.jsonl", &["`generate`"]);
}

#[test]
fn plain_text_is_cut_into_windows_whatever_its_line_ends_and_a_search_runs_on_it() {
    let desk = Desk::with("text");
    let text = String::from_iter((0..80).map(|line| format!("card {line} is late\n")));
    desk.write("unix.txt", &text);
    desk.write("windows.txt", format!("\u{feff}{}\r\r", text.replace('\n', "\r\n")));
    let flags = "--model decoder --max-length 32 --epochs 1";
    let [unix, windows] = ["unix", "windows"]
        .map(|name| desk.trained(&format!("--data {name}.txt {flags}"), "val/perplexity"));
    assert_eq!(unix, windows);
    assert_eq!(
        desk.json(&format!("search --data unix.txt {flags} --lora 2 --trials 2 --out s"))["trials"]
            ["complete"],
        2
    );
    desk.run("generate s/best --length 3");
}

#[test]
fn what_is_cut_or_empty_is_counted_and_a_bad_line_is_named() {
    let desk = Desk::with("text");
    write_answers(&desk);
    let (train, good) =
        ("train --data a.jsonl --model decoder --epochs 1 --max-length 12", desk.text("a.jsonl"));
    desk.write("a.jsonl", format!("{good}\n\n{}\n", json!({ "Prompt": "a", "Completion": "" })));
    let notes = desk.notes(train);
    assert!(
        notes.contains("cut 12 of 25 examples to 12 tokens")
            && notes.contains("left out 1 example with no token"),
        "{notes}"
    );

    for (line, cause) in [
        (r#"{"prompt": "a", "completion": "b""#, "EOF"),
        (r#"{"prompt": null, "completion": "b"}"#, "`prompt` has no value"),
        ("{}", "which has no key, needs a value for `text`"),
        (r#"{"question": "a"}"#, "`question`"),
        (r#"{"text": ["a"]}"#, "`text` must be"),
        (r#"{"messages": [{"role": "user", "content": "a"}]}"#, "`assistant`"),
        (
            r#"{"messages": [{"role": "robot", "content": "a"}, {"role": "assistant", "content": "b"}]}"#,
            "unknown role robot",
        ),
    ] {
        desk.write("a.jsonl", format!("{good}\n{line}\n"));
        desk.refuses(train, &["a.jsonl", "line 25", cause]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_model_that_cannot_fit_the_memory_is_refused_before_it_is_read() {
    let desk = Desk::with("text");
    let mut config = desk.read_json("decoder/config.json");
    (config["hidden_size"], config["intermediate_size"]) = (json!(1 << 20), json!(1 << 22));
    desk.write("decoder/config.json", config.to_string());
    desk.refuses("train --data texts.jsonl --model decoder", &["GB of memory", "--lora"]);
}
