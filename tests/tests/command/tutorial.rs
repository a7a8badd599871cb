//! The manual's tutorial, run as it is written.

use crate::{Desk, repository};

const CUSTOM: &str = "cargo run --release -p gradkiln-cli --example custom -- ";

/// Figures depend on the processor, and column widths on the figures.
fn without_figures(text: &str) -> String {
    text.chars().filter(|c| !c.is_ascii_digit() && !" .e-".contains(*c)).collect()
}

#[test]
fn each_command_succeeds_and_prints_what_the_page_shows() {
    let page = std::fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let mut desk = Desk::new();
    desk.write("docs/fruit.csv", std::fs::read(repository().join("docs/fruit.csv")).unwrap());

    let (mut printed, mut commands) = (String::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        match language {
            "sh" => {
                printed.clear();
                for line in text.lines() {
                    if line.starts_with(CUSTOM) {
                        desk = desk.with_custom_command();
                    }
                    let arguments = (line.strip_prefix(CUSTOM))
                        .or(line.strip_prefix("target/release/gradkiln "))
                        .or(line.strip_prefix("cargo xtask "));
                    let (stdout, stderr) = desk.expect(0, arguments.unwrap());
                    printed += &without_figures(&(stderr + &stdout));
                    commands += 1;
                }
            }
            "text" => {
                for line in text.lines().filter(|&line| line != "…") {
                    assert!(printed.contains(&without_figures(line)), "not printed: {line}");
                }
            }
            "toml" => desk.write(text.lines().next().unwrap().trim_start_matches("# "), text),
            "csv" => assert!(desk.text("docs/fruit.csv").starts_with(text)),
            _ => {
                let example = repository().join("crates/cli/examples/custom.rs");
                let example = std::fs::read_to_string(example).unwrap();
                assert!(text.split("\n\n").all(|part| example.contains(part)), "{text}");
            }
        }
    }
    assert!(commands >= 6, "{commands} commands");
}
