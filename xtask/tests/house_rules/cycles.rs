//! No crate's modules form a cycle. The other tests show on small crates that the check can fail.

use std::fs;

use crate::modules::cycles_in_workspace;
use crate::repository;

#[test]
fn no_crate_has_a_cycle_among_its_modules() {
    let cycles = cycles_in_workspace(repository());
    assert!(cycles.is_empty(), "these modules depend on each other:\n\n{}", cycles.join("\n\n"));
}

/// The reports on a workspace with one crate, which has these files under `src`.
fn reports(files: &[(&str, &str)]) -> Vec<String> {
    let workspace = tempfile::tempdir().unwrap();
    for (name, source) in files {
        let path = workspace.path().join("crates/toy/src").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, source).unwrap();
    }
    cycles_in_workspace(workspace.path())
}

/// The first line of each report.
fn cycles(files: &[(&str, &str)]) -> Vec<String> {
    reports(files).iter().map(|report| report.lines().next().unwrap().into()).collect()
}

/// The cycles of a crate in which `a` uses `b`, and `b` also has this code.
fn cycles_with(code_in_b: &str) -> Vec<String> {
    let root = "mod a; mod b; mod c { pub use crate::A as Alias; } pub use a::{A, a}; struct Root;";
    let a = "use crate::b::B; use std::fmt; pub struct A(B); pub fn a() {} make!(ByMacro);
             #[macro_export] macro_rules! exported { () => {} }";
    cycles(&[("lib.rs", root), ("a.rs", a), ("b.rs", &format!("pub struct B; {code_in_b}"))])
}

#[test]
fn every_way_to_name_a_siblings_item_counts() {
    for code in [
        "use crate::a::A;",
        "use crate::A;",
        "use super::{Root, A as Other};",
        "use crate::c::Alias;",
        "use crate::a::ByMacro;",
        "use crate::a::{self as first}; type T = first::A;",
        "use super::*; type T = A;",
        "use crate::a::*; type T = A;",
        "fn f() { use crate::A; }",
        "fn f() { crate::a(); }",
        "fn f() { super::A::new(); }",
        "fn f(_: Vec<Option<crate::A>>) {}",
        "fn f() { println!(\"{:?}\", [crate::A::new()]); }",
        "fn f() { crate::exported!(); }",
        "macro_rules! m { () => { $crate::A } }",
        "#[arg(default = crate::A)] struct S;",
        "impl Trait for crate::A {}",
        "mod inner { use super::super::A; }",
        "#[cfg(not(test))] use crate::A;",
    ] {
        assert_eq!(cycles_with(code), ["a -> b -> a"], "{code}");
    }
}

#[test]
fn tests_docs_the_parent_and_other_crates_do_not_count() {
    for code in [
        "",
        "use crate::Root;",
        "use super::*; fn f(_: Root) {}",
        "#[cfg(test)] mod tests { use crate::A; }",
        "#[cfg(all(test, unix))] mod in_a_file_that_is_not_read;",
        "#[cfg(test)] use crate::A;",
        "impl B { #[cfg(test)] fn f(_: crate::A) {} }",
        "/// See [`crate::A`].\n struct S;",
        "const S: &str = \"crate::A\";",
        "use a::A;",
        "use glob::glob;",
        "use crate::a::fmt;",
        "use super::*; struct A; fn f(_: A) {}",
    ] {
        assert_eq!(cycles_with(code), [""; 0], "{code}");
    }
}

#[test]
fn siblings_are_checked_at_any_depth_and_in_programs() {
    let files = [
        ("lib.rs", "mod outer;"),
        ("outer/mod.rs", "mod x; #[path = \"other.rs\"] mod y; use x::X;"),
        ("outer/x.rs", "mod deep; pub use deep::X;"),
        ("outer/x/deep.rs", "pub struct X(crate::outer::y::Y);"),
        ("outer/other.rs", "pub struct Y(Box<super::X>);"),
        (
            "bin/tool/main.rs",
            "mod p { fn f() { crate::q::f() } } mod q { fn f() { super::p::f() } }",
        ),
    ];
    assert_eq!(cycles(&files), ["outer::x -> outer::y -> outer::x", "p -> q -> p"]);
}

#[cfg(unix)]
#[test]
fn a_report_gives_the_file_and_path_of_each_edge() {
    let files = [
        ("lib.rs", "mod a; mod b; mod c; mod d; pub use {a::A, b::B, c::C};"),
        ("a.rs", "pub struct A(crate::B);"),
        ("b.rs", "pub struct B(super::c::C);"),
        ("c.rs", "pub struct C(Box<crate::A>);"),
        ("d.rs", "pub struct D(crate::A);"),
    ];
    let expected = "\
a -> b -> c -> a
  a -> b
    crates/toy/src/a.rs uses `crate::B`
  b -> c
    crates/toy/src/b.rs uses `super::c::C`
  c -> a
    crates/toy/src/c.rs uses `crate::A`";
    assert_eq!(reports(&files), [expected]);
}
