//! Odd and malformed patterns on names. `GRADKILN_FUZZ_CASES` sets how many are drawn.

use std::collections::BTreeMap;

use gradkiln_optim::groups::{LayerDecayGroups, matching};
use gradkiln_optim::{LayerPattern, Params, Result};
use proptest::prelude::*;

use crate::{filled, json_fixture, seeded};

#[derive(serde::Deserialize)]
struct Recording {
    names: Vec<String>,
    /// The indices of the names that each pattern matches.
    found: BTreeMap<String, Vec<usize>>,
}

fn named(names: &[impl AsRef<str>]) -> Params {
    filled(1.0, &Vec::from_iter(names.iter().map(|name| (name.as_ref(), &[1_i64][..]))))
}

/// How many parameters the groups hold that follow from this layer pattern.
fn grouped_by(regex: &str) -> Result<usize> {
    let mut params = named(&["stem", "blocks.0.a", "blocks.99999999999999999999.a", "é.1"]);
    params.hints_mut().layers = vec![LayerPattern::new(regex)];
    let groups = LayerDecayGroups::default().build(&params)?;
    Ok(groups.iter().map(|group| group.params.len()).sum())
}

#[test]
fn a_shell_pattern_finds_what_fnmatch_does_unless_a_set_is_left_open() {
    let Recording { names, found } = json_fixture("patterns.json");
    let params = named(&names);
    for (pattern, places) in found {
        let expected: Vec<_> = places.iter().map(|&place| names[place].as_str()).collect();
        match matching(&params, &[&pattern]).map_err(|error| error.to_string()) {
            Ok(ours) => {
                assert_eq!(Vec::from_iter(ours.iter().map(|p| p.name())), expected, "{pattern}");
            }
            Err(message) if message.contains("malformed") => assert!(pattern.contains('[')),
            Err(message) => assert!(expected.is_empty(), "{message}"),
        }
    }
}

#[test]
fn many_stars_do_not_take_for_ever() {
    let params = named(&["a".repeat(200)]);
    assert!(matching(&params, &["*a".repeat(50) + "b"]).is_err());
    assert!(matching(&params, &["*".repeat(100_000)]).is_ok());
}

#[test]
fn a_layer_pattern_cannot_close_a_bracket_that_it_did_not_open() {
    let message = grouped_by("stem)|(?:a").unwrap_err().to_string();
    assert!(message.contains("not a regular expression"), "{message}");
}

proptest! {
    #![proptest_config(seeded(std::env::var("GRADKILN_FUZZ_CASES").map_or(256, |n| n.parse().unwrap())))]

    #[test]
    fn any_shell_pattern_finds_something_or_is_named(pattern in r"[\]\[*?!.\\/aé0-]{0,8}") {
        match matching(&named(&["a", "a.0", "é.0"]), &[&pattern]) {
            Ok(found) => prop_assert!(!found.is_empty()),
            Err(error) => assert!(error.to_string().contains(&format!("`{pattern}`")), "{error}"),
        }
    }

    #[test]
    fn any_layer_pattern_groups_every_parameter_or_is_named(
        regex in r"([\]\[()|^$*+?.\\é]|blocks\\\.|\(\\d\+\)|\{9{1,7}\}|\(\?x\)#){0,6}"
    ) {
        match grouped_by(&regex) {
            Ok(count) => prop_assert_eq!(count, 4),
            Err(error) if error.to_string().ends_with("has only one layer") => {}
            Err(error) => assert!(error.to_string().contains(&format!("`{regex}`")), "{error}"),
        }
    }
}
