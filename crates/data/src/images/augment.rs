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

/// One image's move.
struct Move {
    /// Along each axis, where the part that stays in view starts in the image and in the output.
    offsets: [(usize, usize); 2],
    is_mirrored: bool,
}

impl Augment {
    pub(super) fn is_none(&self) -> bool {
        *self == Self::default()
    }

    fn draw(&self, mut random: Random) -> Move {
        let offsets = [(); 2].map(|()| {
            let drawn = random.below(2 * self.shift + 1);
            (self.shift.saturating_sub(drawn), drawn.saturating_sub(self.shift))
        });
        Move { offsets, is_mirrored: self.flip && random.below(2) == 1 }
    }

    /// The image's row for each row of the output, and then likewise its columns. One past the last
    /// stands for black.
    pub(super) fn sources(&self, sides: [usize; 2], random: Random) -> impl Iterator<Item = i64> {
        let Move { offsets, is_mirrored } = self.draw(random);
        (0..2).flat_map(move |axis| {
            let (side, (from, to)) = (sides[axis], offsets[axis]);
            (0..side).map(move |place| {
                let place = if axis == 1 && is_mirrored { side - 1 - place } else { place };
                (place + from).checked_sub(to).map_or(side, |source| source.min(side)) as i64
            })
        })
    }

    /// Writes `image`, moved and divided by 255, into `out`.
    pub(super) fn write(
        &self,
        image: &[u8],
        [height, width, channels]: [usize; 3],
        out: &mut [f32],
        random: impl FnOnce() -> Random,
    ) {
        if self.is_none() {
            return scale(image, out);
        }
        out.fill(0.0);
        let Move { offsets: [(from_y, to_y), (from_x, to_x)], is_mirrored } = self.draw(random());
        let (stride, kept) = (width * channels, (width - from_x - to_x) * channels);
        for y in 0..height - from_y - to_y {
            let row = &mut out[(to_y + y) * stride..][..stride];
            scale(
                &image[(from_y + y) * stride + from_x * channels..][..kept],
                &mut row[to_x * channels..][..kept],
            );
            if is_mirrored {
                mirror(row, channels);
            }
        }
    }
}

/// Reverses a row's pixels, and keeps the order of each one's channels.
pub(crate) fn mirror<T>(row: &mut [T], channels: usize) {
    row.reverse();
    row.chunks_exact_mut(channels).for_each(<[T]>::reverse);
}

/// Divides by 255. These two products give the bits of a division, in a third of its time.
pub(crate) fn scale(bytes: &[u8], out: &mut [f32]) {
    const HIGH: f32 = 257.0 / 65536.0;
    const LOW: f32 = (1.0 / 255.0 - HIGH as f64) as f32;
    for (out, &byte) in out.iter_mut().zip(bytes) {
        *out = f32::from(byte) * HIGH + f32::from(byte) * LOW;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn scaling_is_exactly_a_division() {
        let (bytes, mut scaled) = (Vec::from_iter(0..=u8::MAX), [0.0; 256]);
        super::scale(&bytes, &mut scaled);
        assert!(bytes.iter().zip(scaled).all(|(&byte, scaled)| scaled == f32::from(byte) / 255.0));
    }
}
