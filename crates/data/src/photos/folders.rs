//! How folders become classes and splits.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::splits::{self, split_named};
use super::walk::{Contents, Picture, name_of};
use super::{Photos, SplitFolders};
use crate::limits::check_classes;
use crate::natural_order::sort_classes;
use crate::notes::{advice, counted, listed, quoted};
use crate::{Error, Result};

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
    /// Where each split was found.
    pub folders: SplitFolders,
    /// What was left out, in words for the user.
    pub notes: Vec<String>,
}

/// Finds the images in a folder of class folders, or of `train`, `val` and `test` with those below.
///
/// A `val` or `test` folder without labels is left out with a note.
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
    let photos = label(&train, members, &classes)?;
    let (val, test) = (scan.if_labelled(val, &classes)?, scan.if_labelled(test, &classes)?);
    let root = scan.root;
    let relative = |folder: PathBuf| folder.strip_prefix(root).unwrap_or(&folder).to_owned();
    scan.with_held_out(
        photos,
        SplitFolders { train: relative(train), val: val.map(relative), test: test.map(relative) },
    )
}

/// Finds the images of an earlier [`scan`] again, by its `folders` and `classes`.
pub fn scan_splits(
    folder: impl AsRef<Path>,
    folders: &SplitFolders,
    classes: &[String],
) -> Result<PhotoSplits> {
    let mut scan = Scan::new(folder.as_ref());
    let train = scan.against(&scan.root.join(&folders.train), classes)?;
    scan.with_held_out(train, folders.clone())
}

/// Finds the images in class folders that must be among `classes`, with notes on what was left out.
///
/// Of a folder with splits it takes the first with labels of `test`, `val` and `train`.
pub fn scan_against(folder: impl AsRef<Path>, classes: &[String]) -> Result<(Photos, Vec<String>)> {
    let mut scan = Scan::new(folder.as_ref());
    let folders = Contents::of(scan.root)?.folders;
    if !folders.is_empty() && folders.iter().all(|folder| classes.contains(&name_of(folder))) {
        return Ok((scan.against(scan.root, classes)?, scan.notes()));
    }
    let [train, val, test] = scan.split_folders()?;
    let splits = [train, scan.if_labelled(val, classes)?, scan.if_labelled(test, classes)?];
    let mut splits: Vec<_> = splits.into_iter().flatten().collect();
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
    /// The folders of splits that have images, but no class folders.
    unlabelled: Vec<PathBuf>,
}

impl<'a> Scan<'a> {
    fn new(root: &'a Path) -> Self {
        Self { root, left_out: BTreeMap::new(), unlabelled: Vec::new() }
    }

    /// The folders of the three splits. With none, the root is the training split.
    fn split_folders(&mut self) -> Result<[Option<PathBuf>; 3]> {
        let contents = Contents::of(self.root)?;
        let splits = splits::among(&contents.folders)?;
        if splits.iter().all(Option::is_none) {
            return Ok([Some(self.root.to_owned()), None, None]);
        }
        let is_other =
            |folder: &PathBuf| !splits.iter().flatten().any(|split| split.starts_with(folder));
        for other in contents.folders.into_iter().filter(is_other) {
            match splits::split_within(&name_of(&other)) {
                Some(1..) if !Contents::of(&other)?.pictures.is_empty() => {
                    self.unlabelled.push(other)
                }
                _ => self.leave_out("folder", "beside the splits", [other]),
            }
        }
        self.leave_out_files(contents.pictures, contents.strays);
        Ok(splits)
    }

    /// The `folder` of a split, unless all of its images lie in one that is no class, such as `images`.
    fn if_labelled(
        &mut self,
        folder: Option<PathBuf>,
        classes: &[String],
    ) -> Result<Option<PathBuf>> {
        let Some(folder) = folder else { return Ok(None) };
        let is_class = |name: &str| classes.iter().any(|class| class.eq_ignore_ascii_case(name));
        match &Contents::of(&folder)?.folders[..] {
            [only] if !is_class(&name_of(only)) => {
                self.unlabelled.push(folder);
                Ok(None)
            }
            _ => Ok(Some(folder)),
        }
    }

    fn with_held_out(mut self, train: Photos, folders: SplitFolders) -> Result<PhotoSplits> {
        let mut read = |folder: &Option<PathBuf>| {
            folder
                .as_ref()
                .map(|folder| self.against(&self.root.join(folder), train.classes()))
                .transpose()
        };
        let (val, test) = (read(&folders.val)?, read(&folders.test)?);
        Ok(PhotoSplits { train, val, test, folders, notes: self.notes() })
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
        let unlabelled = self.unlabelled.iter().map(|folder| {
            format!("{} has no labels, so it is not scored: `predict` can label it", name(folder))
        });
        notes.chain(unlabelled).collect()
    }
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
