//! Follows a path through imports and re-exports to the module that defines what it names.

use super::Modules;

/// What a name stands for. It can stand for several things, such as a module and a function.
#[derive(Clone, Copy)]
enum Target<'a> {
    Module(&'a [String]),
    ItemIn(&'a [String]),
    OtherCrate,
}

/// The modules of this crate that define what `path` names in the module `user`.
///
/// A module counts only through the items that are used from it, since it may only re-export them.
pub(super) fn defining_modules<'a>(
    modules: &'a Modules,
    user: &'a [String],
    path: &'a [String],
) -> Vec<&'a [String]> {
    let mut owners = Vec::new();
    for target in (Resolver { modules, in_progress: Vec::new() }).resolve(user, path) {
        if let Target::ItemIn(module) = target
            && !owners.contains(&module)
        {
            owners.push(module);
        }
    }
    owners
}

struct Resolver<'a> {
    modules: &'a Modules,
    /// The lookups under way, as imports such as `use glob::glob` would otherwise never end.
    in_progress: Vec<(&'a [String], &'a str)>,
}

impl<'a> Resolver<'a> {
    fn resolve(&mut self, from: &'a [String], path: &'a [String]) -> Vec<Target<'a>> {
        let mut targets = vec![Target::Module(from)];
        for (index, name) in path.iter().enumerate() {
            // What follows an item, as in `Enum::Variant`, belongs to that item.
            let Some(module) = first_module(&targets) else { break };
            targets = self.look_up(module, name);
            if targets.is_empty() {
                // An unknown name in a module was made by a macro.
                targets.push(if index == 0 { Target::OtherCrate } else { Target::ItemIn(module) });
            }
        }
        targets
    }

    fn look_up(&mut self, module: &'a [String], name: &'a str) -> Vec<Target<'a>> {
        match name {
            "crate" => return vec![Target::Module(&[])],
            "self" => return vec![Target::Module(module)],
            "super" => return vec![Target::Module(&module[..module.len().saturating_sub(1)])],
            _ => {}
        }
        let modules = self.modules;
        let scope = &modules[module];
        let mut targets = Vec::new();
        if let Some((child, _)) = modules.get_key_value(&[module, &[name.into()]].concat()) {
            targets.push(Target::Module(child));
        }
        if scope.items.contains(name) {
            targets.push(Target::ItemIn(module));
        }
        if self.in_progress.contains(&(module, name)) {
            return targets;
        }

        self.in_progress.push((module, name));
        for (_, path) in scope.imports.iter().filter(|(imported, _)| imported == name) {
            targets.extend(self.resolve(module, path));
        }
        // Anything else shadows what a glob brings in.
        for glob in &scope.globs {
            if targets.is_empty()
                && let Some(source) = first_module(&self.resolve(module, glob))
            {
                targets = self.look_up(source, name);
            }
        }
        self.in_progress.pop();
        targets
    }
}

fn first_module<'a>(targets: &[Target<'a>]) -> Option<&'a [String]> {
    targets.iter().find_map(|target| match *target {
        Target::Module(module) => Some(module),
        _ => None,
    })
}
