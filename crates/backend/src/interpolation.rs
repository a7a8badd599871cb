//! Here because photos and pretrained models both name them, and their crates do not know each other.

use serde::{Deserialize, Serialize};

/// A filter for resizing images, by Pillow's name. All but the first are antialiased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Interpolation {
    /// The nearest pixel.
    Nearest,
    /// A triangle.
    Bilinear,
    /// The Catmull–Rom spline.
    Bicubic,
    /// A windowed sinc of three lobes.
    Lanczos,
}

/// How an image of another shape is brought to a model's, by timm's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CropMode {
    /// The shorter side fits, and the ends of the longer are cut off.
    Center,
    /// Both sides are stretched to fit.
    Squash,
    /// The longer side fits, and the shorter is padded.
    Border,
}
