//! Export to ONNX: trace a forward pass at several sizes, translate it, check it, and write it.

mod call;
mod file;
mod graph;
mod interpreter;
mod operations;
mod proto;
mod size;
mod trace;
mod translate;
mod wire;

use std::path::Path;

use crate::error::catch_panic;
use crate::{Device, Error, GradMode, Kind, Params, Result, Tensor};
use file::{Contents, Port};
use graph::Graph;
use size::{Probes, Size};
use trace::Trace;
use translate::{Translator, WeightNames};

/// How far the graph's outputs may be from the model's, as a share of the largest, or of 1.
const TOLERANCE: f64 = 1e-4;

/// The export of any forward pass to ONNX, opset 18. The first dimension of the inputs stays free.
///
/// ```
/// use gradkiln_backend::{Device, Kind, Onnx, Params, Tensor, tch::nn};
///
/// let store = nn::VarStore::new(Device::Cpu);
/// let layer = nn::linear(store.root() / "layer", 12, 2, Default::default());
/// let example = Tensor::randn([4, 3, 4], (Kind::Float, Device::Cpu));
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.onnx");
/// Onnx::new(&Params::from_var_store(&store)?).input("input", &example).write(path, |inputs| {
///     let batch = inputs[0].size()[0];
///     inputs[0].view([batch, 12]).apply(&layer)
/// })?;
/// # Ok::<(), gradkiln_backend::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Onnx {
    weights: WeightNames,
    is_on_cpu: bool,
    inputs: Vec<(String, Tensor)>,
    output: String,
    has_free_length: bool,
    metadata: Vec<(String, String)>,
    max_weight_bytes: usize,
}

impl Params {
    /// [`Onnx`] for a network with one input, which is called `input`.
    pub fn export_onnx(
        &self,
        path: impl AsRef<Path>,
        example: &Tensor,
        forward: impl Fn(&Tensor) -> Tensor,
    ) -> Result<()> {
        Onnx::new(self).input("input", example).write(path, |inputs| forward(&inputs[0]))
    }
}

impl Onnx {
    /// The shortest example for a free length, from which three lengths over 1 can be cut.
    pub const MIN_FREE_LENGTH: i64 = 6;

    /// `params` give their names to the weights, and to the layer in an error. They must be on the CPU.
    pub fn new(params: &Params) -> Self {
        let named = params.parameters().chain(params.buffers());
        Self {
            weights: named.map(|it| (it.tensor().data_ptr().addr(), it.name().into())).collect(),
            is_on_cpu: params.device() == Device::Cpu,
            inputs: Vec::new(),
            output: "output".into(),
            has_free_length: false,
            metadata: Vec::new(),
            max_weight_bytes: file::MAX_WEIGHT_BYTES,
        }
    }

    /// Adds an input. The export is checked on the rows of `example`, so give it a few real ones.
    pub fn input(mut self, name: &str, example: &Tensor) -> Self {
        self.inputs.push((name.into(), example.shallow_clone()));
        self
    }

    /// The name of the output, which is otherwise `output`.
    pub fn output(self, name: &str) -> Self {
        Self { output: name.into(), ..self }
    }

    /// Whether the second dimension is free too, in each input that has it as long as the first
    /// input does.
    pub fn free_length(self, has_free_length: bool) -> Self {
        Self { has_free_length, ..self }
    }

    /// Adds an entry to the file's metadata.
    pub fn metadata(mut self, key: &str, value: &str) -> Self {
        self.metadata.push((key.into(), value.into()));
        self
    }

    /// Weights of more bytes than this go to `PATH.data`. It is 2 GB at most, and by default.
    pub fn max_weight_bytes(self, bytes: usize) -> Self {
        Self { max_weight_bytes: bytes.min(file::MAX_WEIGHT_BYTES), ..self }
    }

    /// Traces `forward`, and writes its graph once that has given the same outputs for a batch of another size.
    pub fn write(
        self,
        path: impl AsRef<Path>,
        forward: impl Fn(&[Tensor]) -> Tensor,
    ) -> Result<()> {
        let _no_grad = GradMode::set(false);
        catch_panic(|| self.translate_and_write(path.as_ref(), &forward))?
    }

    fn translate_and_write(
        &self,
        path: &Path,
        forward: &dyn Fn(&[Tensor]) -> Tensor,
    ) -> Result<()> {
        let length = self.length()?;
        let (probes, graph, weights) = (Probes::new(length), Graph::default(), &self.weights);
        let is_known = |name: &str| operations::translation_of(name).is_some();
        let trace = |(first, probe)| Trace::record(&self.batch(first, probe), forward, is_known);
        let traces = (0..).zip(probes.0.iter().copied()).map(trace).collect::<Result<Vec<_>>>()?;
        let (output, shape) =
            Translator { graph: &graph, probes: &probes, traces: &traces, weights }.run()?;
        drop(traces);
        let (index, kind) = (output.map("Identity").index, output.kind);
        let entries = &graph.into_needed(index);

        let unseen = [7, length.map_or(0, |length| length - 1)];
        let found = catch_panic(|| interpreter::run(entries, &self.batch(0, unseen), index));
        check(found, &forward(&self.batch(0, unseen)))?;

        let inputs = self.inputs.iter().map(|(name, example)| {
            let mut shape =
                Vec::from_iter(example.size().into_iter().map(|side| Some(side.into())));
            shape[0] = Some(Size::BATCH);
            if self.has_length(example) {
                shape[1] = Some(Size::LENGTH);
            }
            Port { name: name.clone(), kind: example.kind(), shape }
        });
        let (output, metadata) =
            (Port { name: self.output.clone(), kind, shape }, self.metadata.clone());
        Contents { entries, inputs: inputs.collect(), output, weights, metadata }
            .write(path, self.max_weight_bytes)
    }

    /// That of the example, if it is free.
    fn length(&self) -> Result<Option<i64>> {
        let is_batch =
            |(_, it): &(_, Tensor)| it.dim() > 0 && it.numel() > 0 && it.device() == Device::Cpu;
        let reason = match self.inputs.first().map(|(_, example)| example.size()).as_deref() {
            _ if !self.is_on_cpu => "the model must be on the CPU".into(),
            Some(_) if !self.inputs.iter().all(is_batch) => {
                "each example must be a batch on the CPU".into()
            }
            Some(_) if !self.has_free_length => return Ok(None),
            Some(&[_, length @ Self::MIN_FREE_LENGTH..=i64::MAX, ..]) => return Ok(Some(length)),
            Some(_) => {
                format!("a free length needs an example of at least {}", Self::MIN_FREE_LENGTH)
            }
            None => "it needs an input".into(),
        };
        Err(Error::Export(reason))
    }

    fn has_length(&self, example: &Tensor) -> bool {
        self.has_free_length && example.size().get(1) == self.inputs[0].1.size().get(1)
    }

    /// Copies of the examples' rows from `first` on, as often as it takes.
    fn batch(&self, first: i64, [size, length]: [i64; 2]) -> Vec<Tensor> {
        let rows = Tensor::arange_start(first, first + size, (Kind::Int64, Device::Cpu));
        let of = |(_, example): &(String, Tensor)| {
            let cut = self.has_length(example).then(|| example.narrow(1, 0, length));
            cut.as_ref().unwrap_or(example).index_select(0, &rows.remainder(example.size()[0]))
        };
        self.inputs.iter().map(of).collect()
    }
}

fn check(found: Result<Tensor>, expected: &Tensor) -> Result<()> {
    let fault = match found {
        Err(error) => format!("fails ({error})"),
        Ok(found) if (found.size(), found.kind()) != (expected.size(), expected.kind()) => {
            format!("gives the shape {:?}, and the model {:?}", found.size(), expected.size())
        }
        Ok(found) => {
            let [found, expected] = [&found, expected].map(|it| it.to_kind(Kind::Double));
            let largest = |it: &Tensor| it.nan_to_num(0.0, 0.0, 0.0).abs().max().double_value(&[]);
            if found.allclose(&expected, 0.0, TOLERANCE * largest(&expected).max(1.0), true) {
                return Ok(());
            }
            format!(
                "differs from the model by {:.1e}",
                (found - expected).abs().max().double_value(&[])
            )
        }
    };
    Err(Error::Export(format!(
        "on a batch of another size its graph {fault}: a forward pass must use only tensor operations on its inputs"
    )))
}
