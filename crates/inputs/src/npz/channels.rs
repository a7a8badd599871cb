/// Where an array of examples has its channels. A model takes them first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelAxis {
    /// It gets one of length 1.
    Absent,
    /// `[N, H, W, C]`.
    Last,
    /// Also for `[N, F]`.
    First,
}

impl ChannelAxis {
    /// That of an array of this shape.
    pub fn of(shape: &[usize]) -> Self {
        match shape {
            [_] | [_, _, _] => Self::Absent,
            [_, (5..), _, 1..=4] => Self::Last,
            _ => Self::First,
        }
    }
}
