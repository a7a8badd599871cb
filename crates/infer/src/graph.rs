//! An ONNX file, run by tract.

use std::fs::File;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use gradkiln_inputs::card::CHECKSUM_KEY;
use prost::Message;
use tract_onnx::pb::{ModelProto, NodeProto};
use tract_onnx::tract_hir::internal::*;

use crate::{Error, Result};

/// The metadata's key for the CRC-32C of the file with the weights, if there is one.
const DATA_CHECKSUM_KEY: &str = "gradkiln.data_crc32c";

/// A file that is decoded, but not yet ready to run.
pub(crate) struct Stored<'a> {
    path: &'a Path,
    proto: ModelProto,
}

impl<'a> Stored<'a> {
    pub(crate) fn decode(path: &'a Path, bytes: &[u8]) -> Result<Self> {
        let cut =
            |cause| Error::damaged(path, format!("it is cut short, or is not ONNX ({cause})"));
        Ok(Self { path, proto: ModelProto::decode(bytes).map_err(cut)? })
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        self.proto.metadata_props.iter().find(|entry| entry.key == key).map(|entry| &*entry.value)
    }

    /// It comes at the end of the file.
    pub(crate) fn card_checksum(&self) -> Result<&str> {
        let reason = "it is cut short, or `gradkiln export` did not write it";
        self.metadata(CHECKSUM_KEY).ok_or_else(|| Error::damaged(self.path, reason))
    }

    fn check_external_weights(&self, folder: &Path) -> Result<()> {
        let tensors = self.proto.graph.iter().flat_map(|graph| &graph.initializer);
        let location = tensors.flat_map(|it| &it.external_data).find(|it| it.key == "location");
        let Some(name) = location.and_then(|it| Path::new(&it.value).file_name()) else {
            return Ok(());
        };
        let (path, mut block, mut checksum) = (folder.join(name), vec![0; 1 << 20], 0);
        let mut file = File::open(&path).map_err(Error::unreadable(&path))?;
        while let count @ 1.. = file.read(&mut block).map_err(Error::unreadable(&path))? {
            checksum = crc32c::crc32c_append(checksum, &block[..count]);
        }
        if self.metadata(DATA_CHECKSUM_KEY) == Some(&format!("{checksum:08x}")) {
            return Ok(());
        }
        Err(Error::damaged(&path, "it is cut short, or holds the weights of another export"))
    }

    pub(crate) fn prepare(self) -> Result<Graph> {
        let path = self.path;
        let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        self.check_external_weights(folder)?;
        let plan = guarded(|| {
            let mut onnx = tract_onnx::onnx();
            onnx.op_register.insert("Cast", |_, node| Cast::of(node));
            let model = onnx.parse(&self.proto, folder.to_str())?.model;
            drop(self);
            model.into_optimized()?.into_runnable()
        });
        Ok(Graph {
            plan: plan.map_err(|cause| Error::Runtime(format!("{}: {cause}", path.display())))?,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Graph {
    plan: Arc<TypedRunnableModel>,
}

impl Graph {
    /// Takes as many of the `inputs` as the model has, each as the type that it wants.
    pub(crate) fn run<T: Datum + Copy>(&self, inputs: Vec<Tensor>) -> Result<Vec<T>> {
        let model = self.plan.model();
        let outputs = guarded(|| {
            let typed = inputs.into_iter().zip(&model.inputs).map(|(input, outlet)| {
                let wanted = model.outlet_fact(*outlet)?.datum_type;
                Ok(if input.datum_type() == wanted {
                    input
                } else {
                    input.cast_to_dt(wanted)?.into_owned()
                }
                .into())
            });
            let outputs = self.plan.run(typed.collect::<TractResult<_>>()?)?;
            Ok(outputs[0].cast_to::<T>()?.to_plain_array_view::<T>()?.iter().copied().collect())
        });
        outputs.map_err(Error::Runtime)
    }
}

/// tract panics on some damaged graphs.
fn guarded<T>(body: impl FnOnce() -> TractResult<T>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).map_err(|_| "tract failed")?;
    outcome.map_err(|error| format!("{error:#}"))
}

/// tract's own takes every cast to `i64` for one to a symbolic size, and is slow at arithmetic on those.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
struct Cast(DatumType);

impl Cast {
    fn of(node: &NodeProto) -> TractResult<(Box<dyn InferenceOp>, Vec<String>)> {
        Ok((expand(Self(node.get_attr("to")?)), Vec::new()))
    }
}

impl Expansion for Cast {
    fn name(&self) -> StaticName {
        "Cast".into()
    }

    fn rules<'r, 'p: 'r, 's: 'r>(
        &'s self,
        solver: &mut Solver<'r>,
        inputs: &'p [TensorProxy],
        outputs: &'p [TensorProxy],
    ) -> InferenceResult {
        solver.equals(&outputs[0].datum_type, self.0)?;
        solver.equals(&outputs[0].shape, &inputs[0].shape)
    }

    fn wire(
        &self,
        name: &str,
        model: &mut TypedModel,
        inputs: &[OutletId],
    ) -> TractResult<TVec<OutletId>> {
        model.wire_node(name, tract_core::ops::cast::cast(self.0), inputs)
    }
}
