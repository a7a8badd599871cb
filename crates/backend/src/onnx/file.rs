//! Writing a graph as an ONNX file, with its weights beside it if they are too large for one.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use prost::Message;

use super::graph::{Attribute, Entry, Node, Shape};
use super::proto::{self, data_type};
use super::size::Size;
use super::translate::WeightNames;
use crate::files::{replace_with, write_atomically};
use crate::tensors::tensor_bytes;
use crate::{Error, Kind, Result, Tensor};

/// Protobuf's limit of 2 GiB, less room for the nodes.
pub(super) const MAX_WEIGHT_BYTES: usize = 2_000_000_000;

/// Smaller constants stay in the file, as runtimes read shapes from them.
const MIN_EXTERNAL_BYTES: usize = 1024;

/// A runtime can map a tensor into memory if it starts on a page.
const ALIGNMENT: usize = 4096;

/// The metadata's key for the CRC-32C of the external file.
const DATA_CHECKSUM: &str = "gradkiln.data_crc32c";

/// An input or the output.
pub(super) struct Port {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) shape: Shape,
}

pub(super) struct Contents<'a> {
    /// The last one is the output.
    pub(super) entries: &'a [(usize, Entry)],
    pub(super) inputs: Vec<Port>,
    pub(super) output: Port,
    pub(super) weights: &'a WeightNames,
    pub(super) metadata: Vec<(String, String)>,
}

impl Contents<'_> {
    pub(super) fn write(mut self, path: &Path, max_weight_bytes: usize) -> Result<()> {
        let names = self.names();
        let mut graph = proto::Graph { name: "model".into(), ..Default::default() };
        let mut constants = Vec::new();
        for (index, entry) in self.entries {
            match entry {
                Entry::Node(node) => graph.node.push(encode_node(node, *index, &names)?),
                Entry::Constant(tensor) => constants.push((&names[index], tensor)),
                _ => {}
            }
        }
        graph.input = self.inputs.iter().map(encode_port).collect::<Result<_>>()?;
        graph.output = vec![encode_port(&self.output)?];

        let mut data_path = path.as_os_str().to_owned();
        data_path.push(".data");
        let is_large =
            constants.iter().map(|it| byte_count(it.1)).sum::<usize>() > max_weight_bytes;
        let (external, inline): (Vec<_>, Vec<_>) = constants
            .into_iter()
            .partition(|it| is_large && byte_count(it.1) >= MIN_EXTERNAL_BYTES);
        for (name, tensor) in inline {
            let raw_data = tensor_bytes(tensor)?;
            graph.initializer.push(proto::Tensor { raw_data, ..describe(name, tensor)? });
        }
        if !external.is_empty() {
            let checksum = write_external(data_path.as_ref(), &external, &mut graph.initializer)?;
            self.metadata.push((DATA_CHECKSUM.into(), format!("{checksum:08x}")));
        }

        let model = proto::Model {
            ir_version: proto::IR_VERSION,
            producer_name: "gradkiln".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: Some(graph),
            opset_import: vec![proto::OperatorSet {
                domain: Some("".into()),
                version: proto::OPSET,
            }],
            metadata_props: self.metadata.into_iter().map(entry).collect(),
        };
        write_atomically(path, &model.encode_to_vec())
    }

    /// A weight keeps its own, and a node is called after its operator.
    fn names(&self) -> HashMap<usize, String> {
        let mut taken = HashSet::<_>::from_iter(self.inputs.iter().map(|port| port.name.clone()));
        taken.insert(self.output.name.clone());
        let mut names = HashMap::new();
        for (index, entry) in self.entries {
            match entry {
                Entry::Input(input) => _ = names.insert(*index, self.inputs[*input].name.clone()),
                Entry::Constant(tensor) => {
                    let own = self.weights.get(&tensor.data_ptr().addr());
                    let own = own.filter(|name| taken.insert(name.to_string())).cloned();
                    names.insert(*index, own.unwrap_or(format!("/Constant_{index}")));
                }
                Entry::Node(Node { operator, outputs, .. }) => {
                    names.extend(
                        (*index..index + outputs).map(|at| (at, format!("/{operator}_{at}"))),
                    );
                }
                Entry::FurtherOutput { .. } => {}
            }
        }
        names.extend(self.entries.last().map(|(index, _)| (*index, self.output.name.clone())));
        names
    }
}

/// Returns the checksum of the file.
fn write_external(
    path: &Path,
    tensors: &[(&String, &Tensor)],
    initializers: &mut Vec<proto::Tensor>,
) -> Result<u32> {
    let (location, mut checksum) = (path.file_name().unwrap_or_default().to_string_lossy(), 0);
    replace_with(path, |partial| {
        let (mut file, mut offset) = (BufWriter::new(File::create(partial)?), 0);
        for (name, tensor) in tensors {
            let bytes = tensor_bytes(tensor).map_err(io::Error::other)?;
            let place = [("offset", offset), ("length", bytes.len())];
            let place = place.map(|(key, value)| (key, value.to_string()));
            let keys = [("location", location.to_string())].into_iter().chain(place);
            initializers.push(proto::Tensor {
                external_data: keys.map(|(key, value)| entry((key.into(), value))).collect(),
                data_location: 1,
                ..describe(name, tensor).map_err(io::Error::other)?
            });
            for part in [&bytes[..], &[0; ALIGNMENT][..bytes.len().wrapping_neg() % ALIGNMENT]] {
                file.write_all(part)?;
                (checksum, offset) = (crc32c::crc32c_append(checksum, part), offset + part.len());
            }
        }
        file.flush()
    })?;
    Ok(checksum)
}

fn byte_count(tensor: &Tensor) -> usize {
    tensor.numel() * tensor.kind().elt_size_in_bytes()
}

fn entry((key, value): (String, String)) -> proto::Entry {
    proto::Entry { key, value }
}

fn encode_kind(kind: Kind) -> Result<i32> {
    data_type(kind).ok_or_else(|| Error::Export(format!("ONNX has no tensors of {kind:?}")))
}

/// Without its data.
fn describe(name: &str, tensor: &Tensor) -> Result<proto::Tensor> {
    let (dims, data_type) = (tensor.size(), encode_kind(tensor.kind())?);
    Ok(proto::Tensor { dims, data_type, name: name.into(), ..Default::default() })
}

fn encode_node(node: &Node, index: usize, names: &HashMap<usize, String>) -> Result<proto::Node> {
    let attribute = |(name, value): &(&str, Attribute)| {
        let typed =
            |r#type| proto::Attribute { name: name.to_string(), r#type, ..Default::default() };
        Ok(match value {
            Attribute::Float(value) => proto::Attribute { f: Some(*value as f32), ..typed(1) },
            Attribute::Int(value) => proto::Attribute { i: Some(*value), ..typed(2) },
            Attribute::Kind(kind) => {
                proto::Attribute { i: Some(encode_kind(*kind)?.into()), ..typed(2) }
            }
            Attribute::Text(text) => proto::Attribute { s: Some(text.to_string()), ..typed(3) },
            Attribute::Ints(values) => proto::Attribute { ints: values.clone(), ..typed(7) },
        })
    };
    Ok(proto::Node {
        input: node
            .inputs
            .iter()
            .map(|it| it.map_or(String::new(), |it| names[&it].clone()))
            .collect(),
        output: (index..index + node.outputs).map(|output| names[&output].clone()).collect(),
        name: format!("{}_{index}", node.operator),
        op_type: node.operator.into(),
        attribute: node.attributes.iter().map(attribute).collect::<Result<_>>()?,
    })
}

fn encode_port(port: &Port) -> Result<proto::ValueInfo> {
    let dimension = |size: &Option<Size>| {
        let free = [(Size::BATCH, "batch"), (Size::LENGTH, "length")];
        let dim_param = free.iter().find(|it| Some(it.0) == *size).map(|it| it.1.into());
        proto::Dimension { dim_value: size.and_then(Size::fixed), dim_param }
    };
    let shape = Some(proto::Shape { dim: port.shape.iter().map(dimension).collect() });
    let tensor_type = Some(proto::TensorType { elem_type: encode_kind(port.kind)?, shape });
    Ok(proto::ValueInfo { name: port.name.clone(), r#type: Some(proto::Type { tensor_type }) })
}
