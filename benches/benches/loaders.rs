//! A shuffled epoch of each kind of data set, and the reading of each kind of file.
//! The elements are examples.

use std::fs;
use std::hint::black_box;
use std::io::Write;
use std::path::{Path, PathBuf};

use criterion::Criterion;
use gradkiln::backend::Random;
use gradkiln::data::bytes::Windows;
use gradkiln::data::photos::{self, RandomCrop};
use gradkiln::data::table::{Encoding, Table, Target};
use gradkiln::data::{Arrays, Augment, Dataset, Images, Mix, Mixed, npz, read_cifar, read_idx};
use gradkiln::prelude::*;
use gradkiln_benches::scored_batch;
use image::RgbImage;

use crate::lazy::{Group, bench};

const EXAMPLES: usize = 2048;
const PHOTOS: usize = 8;
const BATCH_SIZE: usize = 64;

pub(crate) fn loaders(criterion: &mut Criterion) {
    epochs(&mut criterion.benchmark_group("loader"));
    readers(&mut criterion.benchmark_group("reader"));
}

fn epochs(group: &mut Group) {
    epoch(group, "arrays", EXAMPLES, |_| {
        let (inputs, targets) = scored_batch(EXAMPLES as i64);
        Ok(Arrays::new(&inputs, &targets)?)
    });
    epoch(group, "images", EXAMPLES, |_| images());
    epoch(group, "shifted_and_flipped_images", EXAMPLES, |_| {
        Ok(images()?.augmented(Augment::default().shift(4).flip(true))?)
    });
    epoch(group, "mixed_images", EXAMPLES, |_| Ok(Mixed::new(images()?, 10, Mix::default())?));
    epoch(group, "byte_windows", EXAMPLES, |folder| {
        Ok(Windows::open(write(folder, "bytes", noise(128 * (EXAMPLES + 1)))?, 128)?.shifted())
    });
    epoch(group, "centred_photos", PHOTOS, |folder| Ok(photos::scan(write_photos(folder)?)?.train));
    epoch(group, "cropped_photos", PHOTOS, |folder| {
        Ok(photos::scan(write_photos(folder)?)?.train.augmented(RandomCrop::default())?)
    });
}

fn readers(group: &mut Group) {
    reader(group, "idx", write_idx, |folder| Ok(read_idx(folder)?));
    reader(group, "cifar", write_cifar, |folder| Ok(read_cifar(folder)?));
    reader(group, "npz", write_npz, |path| Ok(npz::read(path)?));
    reader(group, "table", write_table, |path| {
        let (table, rows) = (Table::read(path, &["label"])?, Vec::from_iter(0..EXAMPLES));
        let target = Target::find(&table, "label", None)?;
        Ok(Encoding::fit(&table, &target, &rows, &[])?.dataset(&table, &rows)?)
    });
}

fn epoch<D: Dataset<Batch = (Tensor, Tensor)> + 'static>(
    group: &mut Group,
    name: &str,
    examples: usize,
    make: impl Fn(&Path) -> TaskResult<D>,
) {
    bench(group, name, examples, || {
        let folder = tempfile::tempdir()?;
        let loader = Loader::new(make(folder.path())?, BATCH_SIZE)?.shuffled(0);
        assert_eq!(loader.examples(), examples);
        Ok(move || {
            let _kept_while_it_is_read = &folder;
            Ok(loader.epoch(1).try_for_each(|batch| batch.map(black_box).map(drop))?)
        })
    });
}

fn reader<T>(
    group: &mut Group,
    name: &str,
    write: fn(&Path) -> TaskResult<PathBuf>,
    read: fn(&Path) -> TaskResult<T>,
) {
    bench(group, name, EXAMPLES, || {
        let folder = tempfile::tempdir()?;
        let path = write(folder.path())?;
        Ok(move || {
            let _kept_while_it_is_read = &folder;
            read(&path)
        })
    });
}

fn noise(length: usize) -> Vec<u8> {
    let mut random = Random::new(0, "noise", 0, 0);
    (0..length).map(|_| random.below(256) as u8).collect()
}

fn labels() -> impl Iterator<Item = u8> {
    (0..10).cycle().take(EXAMPLES)
}

fn images() -> TaskResult<Images> {
    let classes = (0..10).map(|class| class.to_string()).collect();
    let labels = labels().map(i64::from).collect();
    Ok(Images::new(noise(3072).repeat(EXAMPLES), [32, 32, 3], labels, classes)?)
}

fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> TaskResult<PathBuf> {
    fs::write(folder.join(name), content)?;
    Ok(folder.join(name))
}

/// Slopes with some grain, which take about as many bytes as a photo of that size.
fn write_photos(folder: &Path) -> TaskResult<&Path> {
    let (grain, first) = (noise(500 * 375), folder.join("0").join("0.jpg"));
    let photo = RgbImage::from_fn(500, 375, |x, y| {
        let grain = grain[(500 * y + x) as usize] / 4;
        [x / 3, y / 2, (x + y) / 5].map(|slope| slope as u8 + grain).into()
    });
    ["0", "1"].iter().try_for_each(|class| fs::create_dir(folder.join(class)))?;
    photo.save(&first)?;
    for index in 1..PHOTOS {
        fs::copy(&first, folder.join(format!("{}/{index}.jpg", index % 2)))?;
    }
    Ok(folder)
}

fn write_idx(folder: &Path) -> TaskResult<PathBuf> {
    let header = |sizes: &[u32]| -> Vec<u8> {
        let magic = 0x800 + sizes.len() as u32;
        [magic].iter().chain(sizes).flat_map(|word| word.to_be_bytes()).collect()
    };
    let count = EXAMPLES as u32;
    let images = [header(&[count, 28, 28]), noise(784).repeat(EXAMPLES)];
    write(folder, "train-images-idx3-ubyte", images.concat())?;
    write(folder, "train-labels-idx1-ubyte", [header(&[count]), labels().collect()].concat())?;
    Ok(folder.to_owned())
}

/// CIFAR-100's layout, with half of the examples in each split.
fn write_cifar(folder: &Path) -> TaskResult<PathBuf> {
    let pixels = noise(3072);
    let records = labels().take(EXAMPLES / 2).map(|label| [&[0, label], &pixels[..]].concat());
    let records = Vec::from_iter(records).concat();
    write(folder, "train.bin", &records)?;
    write(folder, "test.bin", &records)?;
    Ok(folder.to_owned())
}

fn write_npz(folder: &Path) -> TaskResult<PathBuf> {
    let path = folder.join("arrays.npz");
    let x = Tensor::randn([EXAMPLES as i64, 256], (Kind::Float, Device::Cpu));
    Tensor::write_npz(&[("x", x), ("y", scored_batch(EXAMPLES as i64).1)], &path)?;
    Ok(path)
}

fn write_table(folder: &Path) -> TaskResult<PathBuf> {
    let (mut text, mut random) = (Vec::new(), Random::new(0, "table", 0, 0));
    writeln!(text, "mass,length,count,place,label")?;
    for label in labels() {
        let (mass, length) = (random.uniform(), 100.0 * random.uniform());
        let (count, place) = (random.below(1000), random.below(12));
        writeln!(text, "{mass:.5},{length:.2},{count},\"place, {place}\",kind {label}")?;
    }
    write(folder, "table.csv", text)
}
