//! Writes a model file. burn-onnx's exporter cannot express these graphs, which compare, select and
//! cast between f64 and f32, so the nodes are written here with tract's protobuf types.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use bsnn::graph::{Id, Node};
use bsnn::model::{Metadata, Weights, seal};
use prost::Message;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{self, attribute_proto, tensor_shape_proto, type_proto};

/// The operator set, and the file version that goes with it.
const OPSET: i64 = 18;
const IR_VERSION: i64 = 8;

/// The stand-alone ONNX file of a model, with its metadata and checksum.
pub fn model_file(metadata: &Metadata, weights: &Weights) -> Result<Vec<u8>> {
    let problem = &metadata.problem;
    let (inputs, outputs) = problem.signature();
    let graph = crate::families::graph(problem, weights.depth());

    let mut writer = Writer::default();
    let numbered = |frozen| (0..).map(move |index| Weights::names(frozen, index));
    for (layer, names) in
        weights.layers.iter().zip(numbered(false)).chain(weights.frozen.iter().zip(numbered(true)))
    {
        writer.layer_names.push(names.clone());
        let [weights, bias] = names;
        let width = layer.bias.len();
        writer.floats(weights, &[layer.weights.len() / width, width], &layer.weights);
        writer.floats(bias, &[width], &layer.bias);
    }
    for (id, node) in &graph.nodes {
        writer.write(*id, node, &inputs);
    }
    for (name, id) in outputs.iter().zip(&graph.outputs) {
        let value = writer.operand(*id, DataType::Double);
        writer.named_node((*name).to_owned(), "Identity", vec![value], None);
    }
    let entries = metadata
        .entries()?
        .into_iter()
        .map(|(key, value)| pb::StringStringEntryProto { key, value });
    let model = pb::ModelProto {
        ir_version: IR_VERSION,
        opset_import: vec![pb::OperatorSetIdProto { domain: String::new(), version: OPSET }],
        producer_name: "bsnn".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        graph: Some(pb::GraphProto {
            name: problem.family().to_string(),
            input: inputs.iter().map(|name| batch_of_doubles(name)).collect(),
            output: outputs.iter().map(|name| batch_of_doubles(name)).collect(),
            ..writer.graph
        }),
        metadata_props: entries.collect(),
        ..Default::default()
    };
    Ok(seal(model.encode_to_vec()))
}

fn batch_of_doubles(name: &str) -> pb::ValueInfoProto {
    let batch = tensor_shape_proto::Dimension {
        value: Some(tensor_shape_proto::dimension::Value::DimParam("batch".into())),
        ..Default::default()
    };
    let tensor = type_proto::Tensor {
        elem_type: DataType::Double.into(),
        shape: Some(pb::TensorShapeProto { dim: vec![batch] }),
    };
    let value = Some(type_proto::Value::TensorType(tensor));
    pb::ValueInfoProto {
        name: name.into(),
        r#type: Some(pb::TypeProto { value, ..Default::default() }),
        ..Default::default()
    }
}

/// What a recorded node became.
enum Written {
    /// Written when used, in the type of what it is used with.
    Constant(f64),
    Value(String, DataType),
}

#[derive(Default)]
struct Writer {
    graph: pb::GraphProto,
    written: HashMap<Id, Written>,
    constants: BTreeSet<String>,
    numbers: HashMap<(u64, DataType), usize>,
    layer_names: Vec<[String; 2]>,
}

impl Writer {
    fn write(&mut self, id: Id, node: &Node, inputs: &[&str]) {
        // Inside the network everything is f32.
        let narrow = node
            .operands()
            .iter()
            .any(|id| matches!(self.written[id], Written::Value(_, DataType::Float)));
        let mut kind = if narrow { DataType::Float } else { DataType::Double };
        let mut operands: Vec<_> =
            node.operands().into_iter().map(|id| self.operand(id, kind)).collect();
        let name = match node {
            Node::Constant(bits) => {
                self.written.insert(id, Written::Constant(f64::from_bits(*bits)));
                return;
            }
            Node::Compound(..) => unreachable!("recording for the trainer makes none"),
            Node::Input(index) => inputs[*index].to_owned(),
            // The operations are named as in ONNX.
            Node::Unary(operation, _) => self.node(&format!("{operation:?}"), operands, None),
            Node::Binary(operation, ..) => self.node(&format!("{operation:?}"), operands, None),
            Node::Select(_) => self.node("Where", operands, None),
            Node::Features(_) => {
                let shape = self.constant(
                    "one_column".into(),
                    DataType::Int64,
                    vec![2],
                    [-1i64, 1].map(i64::to_le_bytes).concat(),
                );
                let columns = operands
                    .into_iter()
                    .map(|column| self.node("Reshape", vec![column, shape.clone()], None))
                    .collect();
                let matrix = self.node("Concat", columns, Some(("axis", 1)));
                kind = DataType::Float;
                self.node("Cast", vec![matrix], Some(("to", kind as i64)))
            }
            Node::Dense { layer, bias, .. } => {
                let [weights, bias_name] = self.layer_names[*layer].clone();
                operands.push(weights);
                let product = self.node("MatMul", operands, None);
                if *bias { self.node("Add", vec![product, bias_name], None) } else { product }
            }
            Node::Output(_, index) => {
                operands.push(self.constant(
                    format!("index{index}"),
                    DataType::Int64,
                    vec![],
                    (*index as i64).to_le_bytes().to_vec(),
                ));
                let column = self.node("Gather", operands, Some(("axis", 1)));
                kind = DataType::Double;
                self.node("Cast", vec![column], Some(("to", kind as i64)))
            }
        };
        self.written.insert(id, Written::Value(name, kind));
    }

    fn operand(&mut self, id: Id, kind: DataType) -> String {
        match self.written[&id] {
            Written::Value(ref name, _) => name.clone(),
            Written::Constant(value) if kind == DataType::Float => {
                let name = self.name_of(value, kind);
                self.floats(name, &[], &[value as f32])
            }
            Written::Constant(value) => {
                let name = self.name_of(value, kind);
                self.constant(name, kind, vec![], value.to_le_bytes().to_vec())
            }
        }
    }

    /// Names are plain identifiers, since some importers make variables of them.
    fn name_of(&mut self, value: f64, kind: DataType) -> String {
        let next = self.numbers.len();
        format!("c{}", self.numbers.entry((value.to_bits(), kind)).or_insert(next))
    }

    fn floats(&mut self, name: String, shape: &[usize], values: &[f32]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.constant(name, DataType::Float, shape.iter().map(|&size| size as i64).collect(), bytes)
    }

    fn constant(
        &mut self,
        name: String,
        kind: DataType,
        dims: Vec<i64>,
        raw_data: Vec<u8>,
    ) -> String {
        if self.constants.insert(name.clone()) {
            self.graph.initializer.push(pb::TensorProto {
                name: name.clone(),
                data_type: kind.into(),
                dims,
                raw_data,
                ..Default::default()
            });
        }
        name
    }

    fn node(
        &mut self,
        operator: &str,
        inputs: Vec<String>,
        attribute: Option<(&str, i64)>,
    ) -> String {
        self.named_node(format!("t{}", self.graph.node.len()), operator, inputs, attribute)
    }

    fn named_node(
        &mut self,
        name: String,
        operator: &str,
        input: Vec<String>,
        attribute: Option<(&str, i64)>,
    ) -> String {
        let integer = |(name, i): (&str, i64)| pb::AttributeProto {
            name: name.into(),
            i,
            r#type: attribute_proto::AttributeType::Int.into(),
            ..Default::default()
        };
        self.graph.node.push(pb::NodeProto {
            name: name.clone(),
            op_type: operator.into(),
            input,
            output: vec![name.clone()],
            attribute: attribute.map(integer).into_iter().collect(),
            ..Default::default()
        });
        name
    }
}
