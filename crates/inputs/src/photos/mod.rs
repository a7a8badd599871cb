//! Image files of any size: finding them in class folders, and decoding them to a model's size.

mod bit_depth;
mod decode;
mod folders;
mod preprocess;
mod splits;
mod thumbnail;
mod walk;

pub use bit_depth::shared_levels;
pub use decode::{check_file, decode, decode_in_memory, levels_of_file, pixel_hash};
pub use folders::{PhotoFiles, PhotoSplits, list, scan, scan_against, scan_splits};
pub use preprocess::{CropMode, Interpolation, Preprocess, Region};
pub use splits::SplitFolders;
pub use thumbnail::{jpeg_thumbnail, png_file};
pub use walk::{ImageFile, holds_class_folders};
