use gradkiln_backend::State;

use super::{Concat, Count, Max, Min, Moments, Statistic, Sum};
use crate::matrix::{Matrix, Shape};
use crate::{Error, Result};

/// Any [`Statistic`], with its type erased.
#[derive(Clone, Debug)]
pub struct Packed(Node);

#[derive(Clone, Debug)]
enum Node {
    Sum(Sum),
    Count(Count),
    Min(Min),
    Max(Max),
    Moments(Moments),
    Concat(Concat),
    Group(Vec<Packed>),
}

impl Packed {
    pub(crate) fn group(parts: Vec<Self>) -> Self {
        Self(Node::Group(parts))
    }

    /// The parts of a group, which must have `len` of them.
    pub(crate) fn parts(&self, len: usize) -> Result<&[Self]> {
        match &self.0 {
            Node::Group(parts) if parts.len() == len => Ok(parts),
            _ => Err(self.is_not(&format!("a group of {len}"))),
        }
    }

    pub(super) fn into_parts<const N: usize>(self) -> Result<[Self; N]> {
        let other = match self.0 {
            Node::Group(parts) => match parts.try_into() {
                Ok(parts) => return Ok(parts),
                Err(parts) => Self::group(parts),
            },
            node => Self(node),
        };
        Err(other.is_not(&format!("a group of {N}")))
    }

    /// Merges `other` into this. If the two do not match, nothing changes.
    pub(crate) fn absorb(&mut self, other: Self) -> Result<()> {
        self.check_matches(&other)?;
        self.absorb_matching(other)
    }

    /// As [`absorb`](Self::absorb), but keeps none of the memory of `other`.
    pub(crate) fn absorb_copy(&mut self, other: &Self) -> Result<()> {
        self.absorb(if other.is_kept_when_absorbed() { other.copied()? } else { other.clone() })
    }

    fn is_kept_when_absorbed(&self) -> bool {
        match &self.0 {
            Node::Sum(_) | Node::Count(_) | Node::Min(_) | Node::Max(_) => false,
            Node::Moments(_) | Node::Concat(_) => true,
            Node::Group(parts) => parts.iter().any(Self::is_kept_when_absorbed),
        }
    }

    /// A copy that shares no memory with this, whose tensors a CUDA graph may overwrite.
    pub(crate) fn copied(&self) -> Result<Self> {
        Ok(Self(match &self.0 {
            Node::Sum(Sum(cells)) => Node::Sum(Sum(cells.clone().into_owned()?)),
            Node::Count(Count(cells)) => Node::Count(Count(cells.clone().into_owned()?)),
            Node::Min(Min(Max(cells))) => Node::Min(Min(Max(cells.clone().into_owned()?))),
            Node::Max(Max(cells)) => Node::Max(Max(cells.clone().into_owned()?)),
            Node::Moments(moments) => Node::Moments(moments.copied()?),
            Node::Concat(concat) => Node::Concat(concat.copied()?),
            Node::Group(parts) => {
                Node::Group(parts.iter().map(Self::copied).collect::<Result<_>>()?)
            }
        }))
    }

    fn check_matches(&self, other: &Self) -> Result<()> {
        match (&self.0, &other.0) {
            (Node::Group(ours), Node::Group(theirs)) if ours.len() == theirs.len() => {
                ours.iter().zip(theirs).try_for_each(|(ours, theirs)| ours.check_matches(theirs))
            }
            _ if self.layout() == other.layout() => Ok(()),
            _ => Err(Error::BadState(format!(
                "cannot merge {} into {}: has the number of classes or columns changed?",
                other.describe(),
                self.describe()
            ))),
        }
    }

    fn absorb_matching(&mut self, other: Self) -> Result<()> {
        match (&mut self.0, other.0) {
            (Node::Sum(ours), Node::Sum(theirs)) => ours.0 = ours.0.plus(&theirs.0)?,
            (Node::Count(ours), Node::Count(theirs)) => ours.0 = ours.0.plus(&theirs.0)?,
            (Node::Min(Min(ours)), Node::Min(Min(theirs)))
            | (Node::Max(ours), Node::Max(theirs)) => {
                ours.0 = ours.0.at_least(&theirs.0)?;
            }
            (Node::Moments(ours), Node::Moments(theirs)) => ours.absorb(theirs)?,
            (Node::Concat(ours), Node::Concat(theirs)) => ours.absorb(theirs),
            (Node::Group(ours), Node::Group(theirs)) => {
                ours.iter_mut().zip(theirs).try_for_each(|(a, b)| a.absorb_matching(b))?;
            }
            _ => unreachable!("the layouts were checked"),
        }
        Ok(())
    }

    pub(crate) fn to_state(&self) -> Result<State> {
        let mut saved = State::new();
        saved.put("kind", &self.layout().0)?;
        match &self.0 {
            Node::Sum(Sum(cells)) | Node::Min(Min(Max(cells))) | Node::Max(Max(cells)) => {
                saved.put_tensor("cells", &cells.to_cpu()?)?;
            }
            Node::Count(Count(cells)) => saved.put_tensor("cells", &cells.to_cpu()?)?,
            Node::Moments(moments) => moments.write(&mut saved)?,
            Node::Concat(concat) => saved.put_tensor("cells", &concat.to_cpu()?)?,
            Node::Group(parts) => {
                saved.put("parts", &parts.len())?;
                for (index, part) in parts.iter().enumerate() {
                    saved.put_part(&index.to_string(), &part.to_state()?);
                }
            }
        }
        Ok(saved)
    }

    pub(super) fn from_state(saved: &State) -> Result<Self> {
        let cells = || Matrix::from_saved(saved.tensor("cells")?);
        Ok(Self(match saved.get::<String>("kind")?.as_str() {
            "sum" => Node::Sum(Sum(cells()?)),
            "count" => Node::Count(Count(Matrix::from_saved(saved.tensor("cells")?)?)),
            "min" => Node::Min(Min(Max(cells()?))),
            "max" => Node::Max(Max(cells()?)),
            "moments" => Node::Moments(Moments::read(saved)?),
            "concat" => Node::Concat(Concat::of_matrix(cells()?)?),
            "group" => {
                let part = |index: usize| Self::from_state(&saved.part(&index.to_string()));
                Node::Group((0..saved.get("parts")?).map(part).collect::<Result<_>>()?)
            }
            kind => return Err(Error::BadState(format!("`{kind}` is not a known statistic"))),
        }))
    }

    /// What two statistics must have in common to merge.
    fn layout(&self) -> (&'static str, Shape) {
        match &self.0 {
            Node::Sum(Sum(cells)) => ("sum", cells.shape()),
            Node::Count(Count(cells)) => ("count", cells.shape()),
            Node::Min(Min(Max(cells))) => ("min", cells.shape()),
            Node::Max(Max(cells)) => ("max", cells.shape()),
            Node::Moments(moments) => ("moments", [1, moments.variables()]),
            Node::Concat(concat) => ("concat", [1, concat.width()]),
            Node::Group(parts) => ("group", [1, parts.len()]),
        }
    }

    fn describe(&self) -> String {
        match self.layout() {
            (kind, [1, len]) => format!("a {kind} of {len}"),
            (kind, [rows, columns]) => format!("a {kind} of {rows} × {columns}"),
        }
    }

    fn is_not(&self, expected: &str) -> Error {
        Error::BadState(format!("the state holds {} in place of {expected}", self.describe()))
    }
}

impl Statistic for Packed {
    fn pack(self) -> Packed {
        self
    }

    fn unpack(packed: Packed) -> Result<Self> {
        Ok(packed)
    }
}

macro_rules! leaf_statistics {
    ($($leaf:ident),+) => {$(
        impl Statistic for $leaf {
            fn pack(self) -> Packed {
                Packed(Node::$leaf(self))
            }

            fn unpack(packed: Packed) -> Result<Self> {
                match packed.0 {
                    Node::$leaf(leaf) => Ok(leaf),
                    _ => Err(packed.is_not(concat!("a `", stringify!($leaf), "`"))),
                }
            }
        }
    )+};
}

leaf_statistics!(Sum, Count, Min, Max, Moments, Concat);
