//! How folders become classes and splits.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::Photos;
use super::walk::{Contents, Picture, holds_class_folders, name_of};
use crate::limits::check_classes;
use crate::natural_order::sort_classes;
use crate::notes::{advice, counted, listed, quoted};
use crate::{Error, Result};

/// What the folders of the three splits may be called, in any letter case.
const SPLIT_NAMES: [&[&str]; 3] =
    [&["train", "training"], &["val", "valid", "validation"], &["test", "testing"]];

/// The splits of a folder. All have the training split's classes, in natural order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PhotoSplits {
    /// The images of `train`, or all of them if there is no such folder.
    pub train: Photos,
    /// The images of `val`.
    pub val: Option<Photos>,
    /// The images of `test`.
    pub test: Option<Photos>,
    /// What was left out, in words for the user.
    pub notes: Vec<String>,
}

/// Finds the images in a folder of class folders, or of `train`, `val` and `test` with those below.
pub fn scan(folder: impl AsRef<Path>) -> Result<PhotoSplits> {
    let mut scan = Scan::new(folder.as_ref());
    let [train, val, test] = scan.split_folders()?;
    let train = train.ok_or_else(|| Error::bad_file(scan.root, "its `train` folder is missing"))?;
    let members = scan.class_folders(&train)?;

    let mut classes: Vec<_> = members.keys().cloned().collect();
    check_classes(classes.len()).map_err(|needs| {
        let folders = counted(classes.len(), "class folder");
        let names = listed(classes.iter().map(quoted));
        Error::bad_file(&train, format!("it has {folders} of images ({names}), and {needs}"))
    })?;
    sort_classes(&mut classes);
    let train = label(&train, members, &classes)?;
    let val = val.map(|folder| scan.against(&folder, &classes)).transpose()?;
    let test = test.map(|folder| scan.against(&folder, &classes)).transpose()?;
    Ok(PhotoSplits { train, val, test, notes: scan.notes() })
}

/// Finds the images in class folders that must be among `classes`, with notes on what was left out.
///
/// Of a folder with splits it takes `test`, or else `val`, or else `train`.
pub fn scan_against(folder: impl AsRef<Path>, classes: &[String]) -> Result<(Photos, Vec<String>)> {
    let mut scan = Scan::new(folder.as_ref());
    let mut splits: Vec<_> = scan.split_folders()?.into_iter().flatten().collect();
    let chosen = splits.pop().unwrap_or_else(|| scan.root.to_owned());
    scan.leave_out("folder", "of another split", splits);
    Ok((scan.against(&chosen, classes)?, scan.notes()))
}

/// One file, or the images at any depth in a folder, unlabelled and in natural order, with notes on
/// what was left out.
pub fn list(path: impl AsRef<Path>) -> Result<(Photos, Vec<String>)> {
    let path = path.as_ref();
    let mut scan = Scan::new(path);
    let metadata = fs::metadata(path).map_err(Error::unreadable(path))?;
    let pictures = if metadata.is_dir() {
        scan.pictures_under(path)?
    } else {
        vec![Picture { path: path.to_owned(), bytes: metadata.len() }]
    };
    if pictures.is_empty() {
        return Err(Error::bad_file(path, "it has no JPEG, PNG, WebP or BMP images"));
    }
    let labels = vec![-1; pictures.len()];
    Ok((Photos::new(pictures, labels, Vec::new()), scan.notes()))
}

/// The pictures of each class, by its name.
type Members = BTreeMap<String, Vec<Picture>>;

struct Scan<'a> {
    root: &'a Path,
    /// Paths by what they are and why they were left out.
    left_out: BTreeMap<(&'static str, &'static str), Vec<PathBuf>>,
}

impl<'a> Scan<'a> {
    fn new(root: &'a Path) -> Self {
        Self { root, left_out: BTreeMap::new() }
    }

    /// The folders of the three splits. With none, the root is the training split.
    fn split_folders(&mut self) -> Result<[Option<PathBuf>; 3]> {
        let contents = Contents::of(self.root)?;
        let mut splits = [None, None, None];
        let mut others = Vec::new();
        for folder in contents.folders {
            match split_named(&name_of(&folder)) {
                // A `train` that holds images itself is a class, beside `car` and `plane`.
                Some(split) if holds_class_folders(&folder)? => {
                    if let Some(rival) = splits[split].replace(folder.clone()) {
                        let reason = format!("{} is the same split: keep one", folder.display());
                        return Err(Error::bad_file(&rival, reason));
                    }
                }
                _ => others.push(folder),
            }
        }
        if splits.iter().all(Option::is_none) {
            return Ok([Some(self.root.to_owned()), None, None]);
        }
        self.leave_out("folder", "beside the splits", others);
        self.leave_out_files(contents.pictures, contents.strays);
        Ok(splits)
    }

    fn class_folders(&mut self, folder: &Path) -> Result<Members> {
        let contents = Contents::of(folder)?;
        self.leave_out_files(contents.pictures, contents.strays);
        let mut members = Members::new();
        for class in contents.folders {
            let pictures = self.pictures_under(&class)?;
            if pictures.is_empty() {
                self.leave_out("folder", "with no images", [class]);
            } else {
                members.entry(name_of(&class)).or_default().extend(pictures);
            }
        }
        if members.keys().all(|name| split_named(name).is_some()) {
            return Err(Error::bad_file(
                folder,
                "it has no class folders: put the JPEG, PNG, WebP or BMP images of each class in a folder with its name",
            ));
        }
        Ok(members)
    }

    fn against(&mut self, folder: &Path, classes: &[String]) -> Result<Photos> {
        label(folder, self.class_folders(folder)?, classes)
    }

    fn pictures_under(&mut self, folder: &Path) -> Result<Vec<Picture>> {
        let contents = Contents::under(folder)?;
        self.leave_out_files(Vec::new(), contents.strays);
        Ok(contents.pictures)
    }

    fn leave_out_files(&mut self, loose: Vec<Picture>, strays: Vec<PathBuf>) {
        self.leave_out("image", "in no class folder", loose.into_iter().map(|loose| loose.path));
        self.leave_out("file", "other than JPEG, PNG, WebP or BMP", strays);
    }

    fn leave_out(
        &mut self,
        noun: &'static str,
        reason: &'static str,
        paths: impl IntoIterator<Item = PathBuf>,
    ) {
        for path in paths {
            self.left_out.entry((noun, reason)).or_default().push(path);
        }
    }

    fn notes(&self) -> Vec<String> {
        let name =
            |path: &PathBuf| quoted(path.strip_prefix(self.root).unwrap_or(path).to_string_lossy());
        let notes = self.left_out.iter().map(|((noun, reason), paths)| {
            let names = listed(paths.iter().map(name));
            format!("left out {} {reason}: {names}", counted(paths.len(), noun))
        });
        notes.collect()
    }
}

fn split_named(name: &str) -> Option<usize> {
    SPLIT_NAMES.iter().position(|names| names.contains(&name.to_lowercase().as_str()))
}

fn label(folder: &Path, members: Members, classes: &[String]) -> Result<Photos> {
    let numbers: HashMap<_, _> = classes.iter().zip(0_i64..).collect();
    let mut examples = Vec::new();
    for (name, pictures) in members {
        let Some(&label) = numbers.get(&name) else {
            let advice = advice(&name, classes);
            let reason =
                format!("the class {} is not in the training data; {advice}", quoted(name));
            return Err(Error::bad_file(folder, reason));
        };
        examples.extend(pictures.into_iter().map(|picture| (picture, label)));
    }
    examples.sort_by_key(|&(_, label)| label);
    let (pictures, labels) = examples.into_iter().unzip();
    Ok(Photos::new(pictures, labels, classes.to_vec()))
}
