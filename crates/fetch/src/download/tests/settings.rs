use super::*;
use crate::DataSet;

fn fetcher(variables: &[(&str, &str)]) -> Result<Fetcher, Error> {
    Fetcher::from_variables(|name| {
        variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into())
    })
}

#[test]
#[cfg(target_os = "linux")]
fn the_cache_is_ours_then_xdgs_then_homes() {
    for (ours, xdg, expected) in [
        ("/ours", "/xdg", "/ours"),
        ("", "/xdg", "/xdg/gradkiln"),
        ("", "relative", "/home/ada/.cache/gradkiln"),
        ("", "", "/home/ada/.cache/gradkiln"),
    ] {
        let variables = [("GRADKILN_CACHE", ours), ("XDG_CACHE_HOME", xdg), ("HOME", "/home/ada")];
        assert_eq!(fetcher(&variables).unwrap().cache_dir(), expected);
    }
}

#[test]
fn mirrors_are_a_list_and_the_cache_is_made_absolute() {
    let variables = [("GRADKILN_CACHE", "here"), ("GRADKILN_MIRROR", "http://a/, https://b/c")];
    let fetcher = fetcher(&variables).unwrap();
    assert_eq!(fetcher.mirrors, ["http://a", "https://b/c"]);
    assert!(fetcher.cache_dir().is_absolute());
}

#[test]
fn a_switch_is_on_only_for_a_word_that_says_so() {
    for (value, is_on) in [("1", true), ("True", true), ("0", false), ("false", false), ("", false)]
    {
        let variables = [("GRADKILN_CACHE", "here"), ("GRADKILN_MIRROR_ONLY", value)];
        assert_eq!(fetcher(&variables).unwrap().mirror_only, is_on, "{value}");
    }
}

#[test]
fn a_bad_setting_is_named() {
    assert_fails_with(fetcher(&[]), &["GRADKILN_CACHE"]);
    for (name, value, hint) in [
        ("GRADKILN_MIRROR", "/srv/files", "http://"),
        ("GRADKILN_LIBTORCH_ZIP_SHA256", "abc", "64 hexadecimal"),
    ] {
        assert_fails_with(
            fetcher(&[("GRADKILN_CACHE", "here"), (name, value)]),
            &[name, value, hint],
        );
    }
}

#[test]
fn data_sets_go_by_the_names_of_the_command_line() {
    let names = ["mnist", "fashion-mnist", "cifar10", "cifar100", "tiny-shakespeare", "enwik8"];
    assert_eq!(names.map(|name| DataSet::from_name(name).unwrap()), DataSet::ALL);
    assert_eq!(DataSet::from_name("sample"), None);
}
