//! The binary version of CIFAR: records of one or two label bytes and three planes of 32×32.

use std::fs;
use std::path::{Path, PathBuf};

use super::arrays::{ImageArray, ImageSplits, numbered_classes};
use super::files::files_in;
use crate::limits::MAX_BYTES;
use crate::{Error, Result, bail, ensure};

const PLANE: usize = 32 * 32;

/// The folders that the archives unpack into.
const UNPACKED: [&str; 4] =
    ["cifar-10-batches-bin", "cifar-100-binary", "cifar-10-batches-py", "cifar-100-python"];

struct Variant {
    /// The class is the last: CIFAR-100 has its superclass first.
    label_bytes: usize,
    classes: usize,
    is_train: fn(&str) -> bool,
    test: &'static str,
    class_names: &'static str,
}

const VARIANTS: [Variant; 2] = [
    Variant {
        label_bytes: 1,
        classes: 10,
        is_train: |name| {
            // A copy such as `data_batch_1 (2).bin` would put its images in both train and val.
            let number = name.strip_prefix("data_batch_").and_then(|end| end.strip_suffix(".bin"));
            number.is_some_and(|number| number.parse::<u32>().is_ok())
        },
        test: "test_batch.bin",
        class_names: "batches.meta.txt",
    },
    Variant {
        label_bytes: 2,
        classes: 100,
        is_train: |name| name == "train.bin",
        test: "test.bin",
        class_names: "fine_label_names.txt",
    },
];

/// Reads the binary version of CIFAR-10 or CIFAR-100.
///
/// The files may be in `folder`, or in the folder that their archive unpacks into it.
pub fn read_cifar(folder: impl AsRef<Path>) -> Result<ImageSplits> {
    let folder = folder.as_ref();
    let files = files_in(folder, &UNPACKED)?;
    let paths = |is_wanted: &dyn Fn(&str) -> bool| {
        files.iter().filter(|(name, _)| is_wanted(name)).map(|(_, path)| path).collect::<Vec<_>>()
    };

    let found: Vec<_> =
        VARIANTS.iter().filter(|variant| !paths(&variant.is_train).is_empty()).collect();
    let variant = match found[..] {
        [variant] => variant,
        [] if is_pickled(&files) => bail!(
            folder,
            "this is CIFAR's Python version, a pickle: use its binary version, or the names `cifar10` and `cifar100`"
        ),
        [] => bail!(
            folder,
            "it has neither CIFAR-10's `data_batch_1.bin` nor CIFAR-100's `train.bin`"
        ),
        _ => bail!(folder, "it holds both CIFAR-10 and CIFAR-100: name the folder of one"),
    };

    let classes = match paths(&|name| name == variant.class_names).first() {
        Some(path) => variant.read_class_names(path)?,
        None => numbered_classes(variant.classes),
    };
    let test = paths(&|name| name == variant.test);
    Ok(ImageSplits {
        train: variant.read(&paths(&variant.is_train), &classes)?,
        test: (!test.is_empty()).then(|| variant.read(&test, &classes)).transpose()?,
    })
}

/// Whether `folder` has files with CIFAR's names. None is opened.
pub fn holds_cifar(folder: &Path) -> Result<bool> {
    let files = files_in(folder, &UNPACKED)?;
    let is_train = |name: &str| VARIANTS.iter().any(|variant| (variant.is_train)(name));
    Ok(is_pickled(&files) || files.iter().any(|(name, _)| is_train(name)))
}

fn is_pickled(files: &[(String, PathBuf)]) -> bool {
    let pickles = ["data_batch_1", "batches.meta", "train", "meta"];
    files.iter().filter(|(name, _)| pickles.contains(&name.as_str())).count() >= 2
}

impl Variant {
    fn read_class_names(&self, path: &Path) -> Result<Vec<String>> {
        let text = fs::read_to_string(path).map_err(Error::unreadable(path))?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let names: Vec<_> = lines.filter(|line| !line.is_empty()).map(String::from).collect();
        let (found, expected) = (names.len(), self.classes);
        ensure!(found == expected, path, "it names {found} classes, not {expected}");
        Ok(names)
    }

    fn read(&self, paths: &[&PathBuf], classes: &[String]) -> Result<ImageArray> {
        let (record_bytes, count) = (self.label_bytes + 3 * PLANE, self.classes);
        let (mut pixels, mut labels) = (Vec::new(), Vec::new());
        for path in paths {
            let length = fs::metadata(path).map_err(Error::unreadable(path))?.len();
            let total = length.saturating_add(pixels.len() as u64);
            ensure!(total <= MAX_BYTES, path, "its split is past the limit of 8 GiB");
            let bytes = fs::read(path).map_err(Error::unreadable(path))?;
            ensure!(
                !bytes.is_empty() && bytes.len() % record_bytes == 0,
                path,
                "it is truncated or not CIFAR-{count}: {length} bytes are no whole number of {record_bytes}-byte records"
            );
            pixels.reserve_exact(bytes.len());
            for (record, number) in bytes.chunks_exact(record_bytes).zip(1..) {
                let (label, planes) = (record[self.label_bytes - 1], &record[self.label_bytes..]);
                ensure!(
                    usize::from(label) < count,
                    path,
                    "record {number} has the label {label}, which is out of range: the classes are 0 to {}",
                    count - 1
                );
                labels.push(label.into());
                let pixel = |at| [planes[at], planes[PLANE + at], planes[2 * PLANE + at]];
                pixels.extend((0..PLANE).flat_map(pixel));
            }
        }
        Ok(ImageArray { pixels, size: [32, 32, 3], labels, classes: classes.to_vec() })
    }
}
