use gradkiln_backend::{Random, options};

options! {
    /// Random moves that keep an image's label. By default there are none.
    pub struct Augment {
        /// The most pixels that an image moves along each axis. What it uncovers is black.
        shift: usize = 0,
        /// Whether half of the images are mirrored left to right.
        flip: bool = false,
    }
}

impl Augment {
    /// Writes `image`, moved and divided by 255, into `out`, which starts as zeros.
    pub(super) fn write(
        &self,
        image: &[u8],
        [height, width, channels]: [usize; 3],
        out: &mut [f32],
        random: impl FnOnce() -> Random,
    ) {
        if *self == Self::default() {
            return scale(image, out);
        }
        let mut random = random();
        // Where the part that stays in view starts in the image and in the output.
        let mut offsets = || {
            let drawn = random.below(2 * self.shift + 1);
            (self.shift.saturating_sub(drawn), drawn.saturating_sub(self.shift))
        };
        let ((from_y, to_y), (from_x, to_x)) = (offsets(), offsets());
        let is_mirrored = self.flip && random.below(2) == 1;

        let (stride, kept) = (width * channels, (width - from_x - to_x) * channels);
        for y in 0..height - from_y - to_y {
            let row = &mut out[(to_y + y) * stride..][..stride];
            scale(
                &image[(from_y + y) * stride + from_x * channels..][..kept],
                &mut row[to_x * channels..][..kept],
            );
            if is_mirrored {
                row.reverse();
                row.chunks_exact_mut(channels).for_each(<[f32]>::reverse);
            }
        }
    }
}

pub(crate) fn scale(bytes: &[u8], out: &mut [f32]) {
    for (out, &byte) in out.iter_mut().zip(bytes) {
        *out = f32::from(byte) / 255.0;
    }
}
