//! Reads what each module of a crate defines, imports and uses.

use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Ident, Item, ItemMod, Lit, UseTree};

use super::{Module, Modules, Segments};

/// `file` is the crate's `lib.rs` or `main.rs`.
pub(super) fn read_crate(file: &Path) -> Modules {
    let mut modules = Modules::new();
    read_file(&mut modules, Vec::new(), file.into(), file.with_file_name(""));
    modules
}

fn read_file(modules: &mut Modules, path: Segments, file: PathBuf, folder: PathBuf) {
    let name = file.display();
    let source = std::fs::read_to_string(&file).unwrap_or_else(|error| panic!("{name}: {error}"));
    let syntax = syn::parse_file(&source).unwrap_or_else(|error| panic!("{name}: {error}"));
    if !is_test_only(&syntax.attrs) {
        Reader { modules, path, file, folder }.read(&syntax.items);
    }
}

/// Reads one module.
struct Reader<'a> {
    modules: &'a mut Modules,
    path: Segments,
    file: PathBuf,
    /// Where the files of its children are.
    folder: PathBuf,
}

impl Reader<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.path.clone()).or_default()
    }

    fn read(mut self, items: &[Item]) {
        // An empty module exists too.
        self.module();
        for item in items {
            if let (attributes, Some(name)) = attributes_and_name(item)
                && !is_test_only(attributes)
            {
                self.define(name.to_string(), attributes);
            }
            self.visit_item(item);
        }
    }

    fn define(&mut self, name: String, attributes: &[Attribute]) {
        // Such a macro is named as if the crate's root had imported it.
        if attributes.iter().any(|attribute| attribute.path().is_ident("macro_export")) {
            let path = [&["crate".into()], &self.path[..], std::slice::from_ref(&name)].concat();
            self.modules.entry(Vec::new()).or_default().imports.push((name.clone(), path));
        }
        self.module().items.insert(name);
    }

    fn add_use(&mut self, path: Segments) {
        let file = self.file.clone();
        self.module().uses.insert((file, path));
    }

    fn add_import(&mut self, tree: &UseTree, mut path: Segments) {
        let (ident, alias) = match tree {
            UseTree::Path(parent) => {
                path.push(parent.ident.to_string());
                return self.add_import(&parent.tree, path);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_import(tree, path.clone()));
            }
            UseTree::Glob(_) => return self.module().globs.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if ident != "self" {
            path.push(ident.to_string());
        }
        let name = alias.unwrap_or_else(|| path[path.len() - 1].clone());
        self.module().imports.push((name, path.clone()));
        self.add_use(path);
    }

    /// The arguments of a macro or an attribute have no grammar, so any `a::b::c` counts as a path.
    fn add_paths_in(&mut self, tokens: TokenStream) {
        let mut paths: Vec<Segments> = Vec::new();
        let mut colons = 0;
        for token in tokens {
            match (&token, paths.last_mut()) {
                (TokenTree::Group(group), _) => self.add_paths_in(group.stream()),
                (TokenTree::Ident(ident), Some(path)) if colons == 2 => {
                    path.push(ident.to_string())
                }
                (TokenTree::Ident(ident), _) => paths.push(vec![ident.to_string()]),
                _ => {}
            }
            let is_colon = matches!(token, TokenTree::Punct(punct) if punct.as_char() == ':');
            colons = if is_colon { colons + 1 } else { 0 };
        }
        paths.into_iter().for_each(|path| self.add_use(path));
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        if !is_test_only(attributes_and_name(item).0) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_test_only(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_item_mod(&mut self, child: &ItemMod) {
        let name = child.ident.to_string();
        let folder = self.folder.join(&name);
        let path = [self.path.clone(), vec![name]].concat();
        if let Some((_, items)) = &child.content {
            Reader { modules: self.modules, path, file: self.file.clone(), folder }.read(items);
        } else if let Some(relative) = path_attribute(&child.attrs) {
            let file = self.file.with_file_name(relative);
            read_file(self.modules, path, file.clone(), file.with_file_name(""));
        } else if folder.join("mod.rs").exists() {
            read_file(self.modules, path, folder.join("mod.rs"), folder);
        } else {
            read_file(self.modules, path, folder.with_extension("rs"), folder);
        }
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        if import.leading_colon.is_none() {
            self.add_import(&import.tree, Vec::new());
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.add_use(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_paths_in(call.tokens.clone());
    }

    fn visit_meta_list(&mut self, attribute: &syn::MetaList) {
        self.add_paths_in(attribute.tokens.clone());
    }
}

/// Modules have no name here, since [`Modules`] lists them.
fn attributes_and_name(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Union(item) => (&item.attrs, Some(&item.ident)),
        Item::Impl(item) => (&item.attrs, None),
        Item::Mod(item) => (&item.attrs, None),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

/// Whether one of them is `cfg(test)` or `cfg(all(test, …))`.
fn is_test_only(attributes: &[Attribute]) -> bool {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident("cfg")).any(|list| {
        let condition = list.tokens.to_string().replace(' ', "");
        condition == "test" || condition.starts_with("all(test,")
    })
}

fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident("path"))?;
    let Expr::Lit(value) = &attribute.meta.require_name_value().ok()?.value else { return None };
    let Lit::Str(text) = &value.lit else { return None };
    Some(text.value())
}
