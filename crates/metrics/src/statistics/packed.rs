use gradkiln_backend::internal::tensor_from_array;
use gradkiln_backend::{State, Tensor};

use super::{Concat, Count, Max, Min, Moments, Statistic, Sum};
use crate::numbers::{Numbers, Shape, maximum};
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
            _ => Err(self.type_error(&format!("a group of {len}"))),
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
        Err(other.type_error(&format!("a group of {N}")))
    }

    pub(super) fn into_all_parts(self) -> Result<Vec<Self>> {
        match self.0 {
            Node::Group(parts) => Ok(parts),
            _ => Err(self.type_error("a group")),
        }
    }

    /// Merges `other` into this. If the two do not match, nothing changes.
    pub(crate) fn merge_from(&mut self, other: Self) -> Result<()> {
        self.check_matches(&other)?;
        self.merge_matching(other)
    }

    /// As [`merge_from`](Self::merge_from), but keeps none of the memory of `other`.
    pub(crate) fn merge_copy(&mut self, other: &Self) -> Result<()> {
        self.merge_from(if other.is_kept_by_merge() { other.deep_clone()? } else { other.clone() })
    }

    fn is_kept_by_merge(&self) -> bool {
        match &self.0 {
            Node::Sum(_) | Node::Count(_) | Node::Min(_) | Node::Max(_) => false,
            Node::Moments(_) | Node::Concat(_) => true,
            Node::Group(parts) => parts.iter().any(Self::is_kept_by_merge),
        }
    }

    /// A copy that shares no memory with this, whose tensors a CUDA graph may overwrite.
    pub(crate) fn deep_clone(&self) -> Result<Self> {
        Ok(Self(match &self.0 {
            Node::Sum(Sum(numbers)) => Node::Sum(Sum(numbers.clone().into_owned()?)),
            Node::Count(Count(numbers)) => Node::Count(Count(numbers.clone().into_owned()?)),
            Node::Min(Min(Max(numbers))) => Node::Min(Min(Max(numbers.clone().into_owned()?))),
            Node::Max(Max(numbers)) => Node::Max(Max(numbers.clone().into_owned()?)),
            Node::Moments(moments) => Node::Moments(moments.deep_clone()?),
            Node::Concat(concat) => Node::Concat(concat.deep_clone()?),
            Node::Group(parts) => {
                Node::Group(parts.iter().map(Self::deep_clone).collect::<Result<_>>()?)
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

    fn merge_matching(&mut self, other: Self) -> Result<()> {
        match (&mut self.0, other.0) {
            (Node::Sum(Sum(ours)), Node::Sum(Sum(theirs))) => {
                ours.combine(&theirs, |a, b| a + b, Tensor::f_add)?;
            }
            (Node::Count(Count(ours)), Node::Count(Count(theirs))) => {
                ours.combine(&theirs, i64::wrapping_add, Tensor::f_add)?;
            }
            (Node::Min(Min(Max(ours))), Node::Min(Min(Max(theirs))))
            | (Node::Max(Max(ours)), Node::Max(Max(theirs))) => {
                ours.combine(&theirs, maximum, Tensor::f_maximum)?;
            }
            (Node::Moments(ours), Node::Moments(theirs)) => ours.merge_from(theirs)?,
            (Node::Concat(ours), Node::Concat(theirs)) => ours.merge_from(theirs),
            (Node::Group(ours), Node::Group(theirs)) => {
                ours.iter_mut().zip(theirs).try_for_each(|(a, b)| a.merge_matching(b))?;
            }
            _ => unreachable!("the layouts were checked"),
        }
        Ok(())
    }

    pub(crate) fn to_state(&self) -> Result<State> {
        let mut saved = State::new();
        saved.put("kind", &self.layout().0)?;
        match &self.0 {
            Node::Sum(Sum(numbers)) | Node::Min(Min(Max(numbers))) | Node::Max(Max(numbers)) => {
                saved.put_tensor("cells", &numbers.to_cpu()?)?;
            }
            Node::Count(Count(numbers)) => saved.put_tensor("cells", &numbers.to_cpu()?)?,
            Node::Moments(moments) => moments.write(&mut saved)?,
            Node::Concat(concat) => {
                saved.put_tensor("cells", &tensor_from_array(&concat.rows()?)?)?
            }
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
        let numbers = || Numbers::from_saved(saved.tensor("cells")?);
        Ok(Self(match saved.get::<String>("kind")?.as_str() {
            "sum" => Node::Sum(Sum(numbers()?)),
            "count" => Node::Count(Count(Numbers::from_saved(saved.tensor("cells")?)?)),
            "min" => Node::Min(Min(Max(numbers()?))),
            "max" => Node::Max(Max(numbers()?)),
            "moments" => Node::Moments(Moments::read(saved)?),
            "concat" => Node::Concat(Concat::of_numbers(numbers()?)?),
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
            Node::Sum(Sum(numbers)) => ("sum", numbers.shape()),
            Node::Count(Count(numbers)) => ("count", numbers.shape()),
            Node::Min(Min(Max(numbers))) => ("min", numbers.shape()),
            Node::Max(Max(numbers)) => ("max", numbers.shape()),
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

    fn type_error(&self, expected: &str) -> Error {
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
                    _ => Err(packed.type_error(concat!("a `", stringify!($leaf), "`"))),
                }
            }
        }
    )+};
}

leaf_statistics!(Sum, Count, Min, Max, Moments, Concat);
