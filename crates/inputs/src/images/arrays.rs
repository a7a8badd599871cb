/// Labelled images of one size.
#[derive(Clone, Debug)]
pub struct ImageArray {
    /// The bytes in `[N, H, W, C]` order.
    pub pixels: Vec<u8>,
    /// Height, width and channels.
    pub size: [usize; 3],
    /// Each image's index in `classes`.
    pub labels: Vec<i64>,
    /// The names of the classes.
    pub classes: Vec<String>,
}

/// A data set's own split. Both parts have the same classes and image size.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImageSplits<T = ImageArray> {
    /// The training images.
    pub train: T,
    /// The test images, if it has any.
    pub test: Option<T>,
}

impl<T> ImageSplits<T> {
    /// Converts both parts.
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> ImageSplits<U> {
        ImageSplits { train: convert(self.train), test: self.test.map(convert) }
    }
}

pub(super) fn numbered_classes(count: usize) -> Vec<String> {
    (0..count).map(|class| class.to_string()).collect()
}

/// Divides by 255. These two products give the bits of a division, in a third of its time.
#[inline]
#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn to_unit_range(bytes: &[u8], out: &mut [f32]) {
    const HIGH: f32 = 257.0 / 65536.0;
    const LOW: f32 = (1.0 / 255.0 - HIGH as f64) as f32;
    for (out, &byte) in out.iter_mut().zip(bytes) {
        *out = f32::from(byte) * HIGH + f32::from(byte) * LOW;
    }
}
