//! How folders become classes and splits.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::splits::{self, SplitFolders, split_named};
use super::walk::{Contents, ImageFile, name_of};
use crate::limits::check_classes;
use crate::messages::{counted, listed, quoted, suggestion};
use crate::natural_order::sort_classes;
use crate::{Error, Result, bail, ensure};

/// Image files with their labels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PhotoFiles {
    /// The files, by class and then in natural order.
    pub files: Vec<ImageFile>,
    /// Each one's index in `classes`, or -1 if it has no label.
    pub labels: Vec<i64>,
    /// The names of the classes.
    pub classes: Vec<String>,
}

/// The splits of a folder. All have the training split's classes, in natural order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PhotoSplits<T = PhotoFiles> {
    /// The images of `train`, or all of them if there is no such folder.
    pub train: T,
    /// The images of `val`.
    pub val: Option<T>,
    /// The images of `test`.
    pub test: Option<T>,
    /// Where each split was found.
    pub folders: SplitFolders,
    /// What was left out, in words for the user.
    pub notes: Vec<String>,
}

impl<T> PhotoSplits<T> {
    /// Converts each split.
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> PhotoSplits<U> {
        let Self { train, val, test, folders, notes } = self;
        let (val, test) = (val.map(&convert), test.map(&convert));
        PhotoSplits { train: convert(train), val, test, folders, notes }
    }
}

/// Finds the images in a folder of class folders, or of `train`, `val` and `test` with those below.
///
/// A `val` or `test` folder without labels is left out with a note.
pub fn scan(folder: impl AsRef<Path>) -> Result<PhotoSplits> {
    let mut scan = Scan::new(folder.as_ref());
    let [train, val, test] = scan.split_folders()?;
    let train = train.ok_or_else(|| Error::bad_file(scan.root, "its `train` folder is missing"))?;
    let by_class = scan.class_folders(&train)?;

    let mut classes: Vec<_> = by_class.keys().cloned().collect();
    if let Err(needs) = check_classes(classes.len()) {
        let folders = counted(classes.len(), "class folder");
        let names = listed(classes.iter().map(quoted));
        bail!(&train, "it has {folders} of images ({names}), and {needs}");
    }
    sort_classes(&mut classes);
    let photos = label(&train, by_class, &classes)?;
    let (val, test) = (scan.if_labelled(val, &classes)?, scan.if_labelled(test, &classes)?);
    let root = scan.root;
    let relative = |folder: PathBuf| folder.strip_prefix(root).unwrap_or(&folder).to_owned();
    let (train, val, test) = (relative(train), val.map(relative), test.map(relative));
    scan.with_other_splits(photos, SplitFolders { train, val, test })
}

/// Finds the images of an earlier [`scan`] again, by its `folders` and `classes`.
pub fn scan_splits(
    folder: impl AsRef<Path>,
    folders: &SplitFolders,
    classes: &[String],
) -> Result<PhotoSplits> {
    let mut scan = Scan::new(folder.as_ref());
    let train = scan.labelled_with(&scan.root.join(&folders.train), classes)?;
    scan.with_other_splits(train, folders.clone())
}

/// Finds the images in class folders that must be among `classes`, with notes on what was left out.
///
/// Of a folder with splits it takes the first with labels of `test`, `val` and `train`.
pub fn scan_against(
    folder: impl AsRef<Path>,
    classes: &[String],
) -> Result<(PhotoFiles, Vec<String>)> {
    let mut scan = Scan::new(folder.as_ref());
    let folders = Contents::of(scan.root)?.folders;
    if !folders.is_empty() && folders.iter().all(|folder| classes.contains(&name_of(folder))) {
        return Ok((scan.labelled_with(scan.root, classes)?, scan.notes()));
    }
    let [train, val, test] = scan.split_folders()?;
    let splits = [train, scan.if_labelled(val, classes)?, scan.if_labelled(test, classes)?];
    let mut splits: Vec<_> = splits.into_iter().flatten().collect();
    let chosen = splits.pop().unwrap_or_else(|| scan.root.to_owned());
    scan.skip("folder", "of another split", splits);
    Ok((scan.labelled_with(&chosen, classes)?, scan.notes()))
}

/// One file, or the images at any depth in a folder, unlabelled and in natural order, with notes on
/// what was left out.
pub fn list(path: impl AsRef<Path>) -> Result<(PhotoFiles, Vec<String>)> {
    let path = path.as_ref();
    let mut scan = Scan::new(path);
    let metadata = fs::metadata(path).map_err(Error::unreadable(path))?;
    let files = if metadata.is_dir() {
        scan.images_under(path)?
    } else {
        vec![ImageFile { path: path.to_owned(), bytes: metadata.len() }]
    };
    ensure!(!files.is_empty(), path, "it has no JPEG, PNG, WebP or BMP images");
    Ok((PhotoFiles { labels: vec![-1; files.len()], files, classes: Vec::new() }, scan.notes()))
}

/// The images of each class, by its name.
type ByClass = BTreeMap<String, Vec<ImageFile>>;

struct Scan<'a> {
    root: &'a Path,
    /// Paths by what they are and why they were left out.
    skipped: BTreeMap<(&'static str, &'static str), Vec<PathBuf>>,
    /// The folders of splits that have images, but no class folders.
    unlabelled: Vec<PathBuf>,
}

impl<'a> Scan<'a> {
    fn new(root: &'a Path) -> Self {
        Self { root, skipped: BTreeMap::new(), unlabelled: Vec::new() }
    }

    /// The folders of the three splits. With none, the root is the training split.
    fn split_folders(&mut self) -> Result<[Option<PathBuf>; 3]> {
        let contents = Contents::of(self.root)?;
        let splits = splits::find_among(&contents.folders)?;
        if splits.iter().all(Option::is_none) {
            return Ok([Some(self.root.to_owned()), None, None]);
        }
        let is_other =
            |folder: &PathBuf| !splits.iter().flatten().any(|split| split.starts_with(folder));
        for other in contents.folders.into_iter().filter(is_other) {
            match splits::split_within(&name_of(&other)) {
                Some(1..) if !Contents::of(&other)?.images.is_empty() => {
                    self.unlabelled.push(other)
                }
                _ => self.skip("folder", "beside the splits", [other]),
            }
        }
        self.skip_files(contents.images, contents.other_files);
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

    fn with_other_splits(
        mut self,
        train: PhotoFiles,
        folders: SplitFolders,
    ) -> Result<PhotoSplits> {
        let mut read =
            |folder: &PathBuf| self.labelled_with(&self.root.join(folder), &train.classes);
        let val = folders.val.as_ref().map(&mut read).transpose()?;
        let test = folders.test.as_ref().map(read).transpose()?;
        Ok(PhotoSplits { train, val, test, folders, notes: self.notes() })
    }

    fn class_folders(&mut self, folder: &Path) -> Result<ByClass> {
        let contents = Contents::of(folder)?;
        self.skip_files(contents.images, contents.other_files);
        let mut by_class = ByClass::new();
        for class in contents.folders {
            let images = self.images_under(&class)?;
            if images.is_empty() {
                self.skip("folder", "with no images", [class]);
            } else {
                by_class.entry(name_of(&class)).or_default().extend(images);
            }
        }
        ensure!(
            by_class.keys().any(|name| split_named(name).is_none()),
            folder,
            "it has no class folders: put the JPEG, PNG, WebP or BMP images of each class in a folder with its name"
        );
        Ok(by_class)
    }

    fn labelled_with(&mut self, folder: &Path, classes: &[String]) -> Result<PhotoFiles> {
        label(folder, self.class_folders(folder)?, classes)
    }

    fn images_under(&mut self, folder: &Path) -> Result<Vec<ImageFile>> {
        let contents = Contents::under(folder)?;
        self.skip_files(Vec::new(), contents.other_files);
        Ok(contents.images)
    }

    fn skip_files(&mut self, loose: Vec<ImageFile>, other_files: Vec<PathBuf>) {
        self.skip("image", "in no class folder", loose.into_iter().map(|loose| loose.path));
        self.skip("file", "other than JPEG, PNG, WebP or BMP", other_files);
    }

    fn skip(
        &mut self,
        noun: &'static str,
        reason: &'static str,
        paths: impl IntoIterator<Item = PathBuf>,
    ) {
        for path in paths {
            self.skipped.entry((noun, reason)).or_default().push(path);
        }
    }

    fn notes(&self) -> Vec<String> {
        let name =
            |path: &PathBuf| quoted(path.strip_prefix(self.root).unwrap_or(path).to_string_lossy());
        let notes = self.skipped.iter().map(|((noun, reason), paths)| {
            let names = listed(paths.iter().map(name));
            format!("left out {} {reason}: {names}", counted(paths.len(), noun))
        });
        let unlabelled = self.unlabelled.iter().map(|folder| {
            format!("{} has no labels, so it is not scored: `predict` can label it", name(folder))
        });
        notes.chain(unlabelled).collect()
    }
}

fn label(folder: &Path, by_class: ByClass, classes: &[String]) -> Result<PhotoFiles> {
    let numbers: HashMap<_, _> = classes.iter().zip(0_i64..).collect();
    let mut examples = Vec::new();
    for (name, images) in by_class {
        let Some(&label) = numbers.get(&name) else {
            let suggestion = suggestion(&name, classes);
            bail!(folder, "the class {} is not in the training data; {suggestion}", quoted(name));
        };
        examples.extend(images.into_iter().map(|image| (image, label)));
    }
    examples.sort_by_key(|&(_, label)| label);
    let (files, labels) = examples.into_iter().unzip();
    Ok(PhotoFiles { files, labels, classes: classes.to_vec() })
}
