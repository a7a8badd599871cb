//! Finds dependency cycles among the modules of a crate.
//!
//! The children of a module must form no cycle. A child depends on its sibling if any code below
//! the first names something that is defined below the second, directly or through re-exports.
//! What a module defines itself is free for all below it. Test code and doc links do not count.

mod parse;
mod resolve;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use crate::entries;

/// How many uses of a dependency a report lists.
const MAX_EXAMPLES: usize = 3;

/// The segments of a path as it is written, or of a module's path from the crate's root.
type Segments = Vec<String>;
type Modules = BTreeMap<Segments, Module>;

#[derive(Default)]
struct Module {
    /// The names of the items that it defines.
    items: BTreeSet<String>,
    /// Each name that a `use` brings in, with its path.
    imports: Vec<(String, Segments)>,
    /// The paths before `::*`.
    globs: Vec<Segments>,
    /// Every path in its code, imports included, with the file.
    uses: BTreeSet<(PathBuf, Segments)>,
}

/// For each module, the siblings that it depends on, with the uses that make it so.
type Graph<'a> = BTreeMap<&'a [String], BTreeMap<&'a [String], Vec<String>>>;

/// A description of each cycle in the crates of the workspace at `root`.
pub(crate) fn cycles_in_workspace(root: &Path) -> Vec<String> {
    let mut cycles = Vec::new();
    for package in [entries(&root.join("crates")), entries(root)].concat() {
        let mut roots = vec![package.join("src/lib.rs"), package.join("src/main.rs")];
        for program in entries(&package.join("src/bin")) {
            roots.push(if program.is_dir() { program.join("main.rs") } else { program });
        }
        for file in roots.iter().filter(|file| file.exists()) {
            cycles.extend(cycles_in_crate(&parse::read_crate(file), root));
        }
    }
    cycles
}

fn cycles_in_crate(modules: &Modules, root: &Path) -> Vec<String> {
    let graph = sibling_graph(modules, root);
    let mut cycles = BTreeSet::new();
    for mut cycle in graph.keys().filter_map(|start| shortest_cycle(&graph, start)) {
        // The same cycle is found from each of its modules.
        let first = (0..cycle.len()).min_by_key(|&index| cycle[index]).unwrap();
        cycle.rotate_left(first);
        cycle.push(cycle[0]);
        cycles.insert(cycle);
    }
    cycles.iter().map(|cycle| describe(&graph, cycle)).collect()
}

fn sibling_graph<'a>(modules: &'a Modules, root: &Path) -> Graph<'a> {
    let mut graph = Graph::new();
    for (user, module) in modules {
        for (file, path) in &module.uses {
            for owner in resolve::defining_modules(modules, user, path) {
                // If neither path differs before it ends, one module is inside the other.
                let Some(fork) = user.iter().zip(owner).position(|(a, b)| a != b) else { continue };
                let file = file.strip_prefix(root).unwrap_or(file).display();
                let uses = graph.entry(&user[..=fork]).or_default().entry(&owner[..=fork]);
                uses.or_default().push(format!("{file} uses `{}`", path.join("::")));
            }
        }
    }
    graph
}

/// The modules of a shortest cycle through `start`, by breadth-first search.
fn shortest_cycle<'a>(graph: &Graph<'a>, start: &'a [String]) -> Option<Vec<&'a [String]>> {
    let mut routes = VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::new();
    while let Some(route) = routes.pop_front() {
        let Some(dependencies) = graph.get(route[route.len() - 1]) else { continue };
        for &next in dependencies.keys() {
            if next == start {
                return Some(route);
            }
            if seen.insert(next) {
                routes.push_back([&route[..], &[next]].concat());
            }
        }
    }
    None
}

fn describe(graph: &Graph, cycle: &[&[String]]) -> String {
    let names: Vec<_> = cycle.iter().map(|module| module.join("::")).collect();
    let mut text = names.join(" -> ");
    for (edge, names) in cycle.windows(2).zip(names.windows(2)) {
        let mut uses = graph[edge[0]][edge[1]].clone();
        // Imports and full paths say more than the bare names that follow from them.
        uses.sort_by_key(|example| !example.contains("`crate::") && !example.contains("`super::"));
        text += &format!("\n  {}", names.join(" -> "));
        for example in uses.iter().take(MAX_EXAMPLES) {
            text += &format!("\n    {example}");
        }
        if uses.len() > MAX_EXAMPLES {
            text += &format!("\n    and {} more", uses.len() - MAX_EXAMPLES);
        }
    }
    text
}
