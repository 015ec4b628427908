//! A model file's graph, read and run by tract.

use std::panic::{AssertUnwindSafe, catch_unwind};

use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};
use tract_onnx::model::{Onnx, OnnxOpRegister};
use tract_onnx::pb::ModelProto;
use tract_onnx::tract_core::ops::konst::Const;
use tract_onnx::tract_hir::internal::*;
use tract_onnx::tract_hir::ops::{array, cast, identity, logic, math, matmul};

use super::{Dense, LoadError, Weights};
use crate::family::MAX_WIDTH;

/// The most nodes and constants in a graph, and messages and strings in a file: several times what any
/// family needs.
const MAX_NODES: usize = 10_000;
const MAX_PARTS: usize = 60_000;

/// tract with only the operators that the trainer writes. None of them loops or holds a graph of its
/// own, and leaving out the rest keeps megabytes out of the library.
fn framework() -> Onnx {
    fn plain(operator: Box<dyn InferenceOp>) -> TractResult<(Box<dyn InferenceOp>, Vec<String>)> {
        Ok((operator, Vec::new()))
    }
    let mut known = OnnxOpRegister::default();
    known.insert("Add", |_, _| plain(math::Add.into_hir()));
    known.insert("Sub", |_, _| plain(math::Sub.into_hir()));
    known.insert("Mul", |_, _| plain(math::Mul.into_hir()));
    known.insert("Div", |_, _| plain(math::Div.into_hir()));
    known.insert("Neg", |_, _| plain(math::neg().into_hir()));
    known.insert("Sqrt", |_, _| plain(math::sqrt().into_hir()));
    known.insert("Exp", |_, _| plain(math::exp().into_hir()));
    known.insert("Log", |_, _| plain(math::ln().into_hir()));
    known.insert("Less", |_, _| plain(logic::CompLT.into_hir()));
    known.insert("LessOrEqual", |_, _| plain(logic::CompLTE.into_hir()));
    known.insert("And", |_, _| plain(logic::And.into_hir()));
    known.insert("Or", |_, _| plain(logic::Or.into_hir()));
    known.insert("Where", |_, _| plain(expand(logic::Iff)));
    known.insert("Identity", |_, _| plain(Box::new(identity::Identity)));
    known.insert("MatMul", |_, _| plain(expand(matmul::MatMulInference::default())));
    known.insert("Reshape", |_, _| plain(expand(array::Reshape::default())));
    known.insert("Cast", |_, node| plain(Box::new(cast::cast(node.get_attr("to")?))));
    known.insert("Concat", |_, node| plain(expand(array::Concat::new(node.get_attr("axis")?))));
    known.insert("Gather", |_, node| plain(expand(array::Gather::new(node.get_attr("axis")?))));
    Onnx { op_register: known, ..Onnx::default() }
}

/// Runs tract, which panics on some malformed graphs.
fn guarded<T>(action: impl FnOnce() -> TractResult<T>) -> Result<T, LoadError> {
    match catch_unwind(AssertUnwindSafe(action)) {
        Ok(result) => result.map_err(|error| LoadError::Malformed(format!("tract: {error:#}"))),
        Err(_) => Err(LoadError::Malformed("tract cannot process the graph".into())),
    }
}

/// Whether a file has more than [`MAX_PARTS`] parts. One that is two bytes here can be a kilobyte once
/// decoded, so they are counted first. Any part is searched for more, as far as it reads like a message.
fn has_too_many_parts(file: &[u8]) -> bool {
    let (mut pending, mut count) = (vec![file], 0);
    while let Some(mut message) = pending.pop() {
        while let Ok((number, kind)) = decode_key(&mut message) {
            let mut part = message;
            if skip_field(kind, number, &mut message, DecodeContext::default()).is_err() {
                break;
            }
            if kind == WireType::LengthDelimited
                && let Ok(length) = prost::decode_length_delimiter(&mut part)
            {
                pending.push(&part[..length]);
                count += 1;
            }
            if count > MAX_PARTS {
                return true;
            }
        }
    }
    false
}

/// An ONNX file, decoded.
pub(super) struct Document(ModelProto);

impl Document {
    pub fn decode(mut file: &[u8]) -> Result<Self, LoadError> {
        if has_too_many_parts(file) {
            return Err(LoadError::Malformed(format!("it has more than {MAX_PARTS} parts")));
        }
        guarded(|| Onnx::default().proto_model_for_read(&mut file)).map(Self)
    }

    pub fn metadata(&self) -> Vec<(&str, &str)> {
        self.0
            .metadata_props
            .iter()
            .map(|entry| (entry.key.as_str(), entry.value.as_str()))
            .collect()
    }

    pub fn graph(&self) -> Result<Graph, LoadError> {
        let framework = framework();
        let refuse = |why: String| Err(LoadError::Malformed(why));
        let Some(graph) = &self.0.graph else { return refuse("it has no graph".into()) };
        if graph.node.len() + graph.initializer.len() > MAX_NODES {
            return refuse(format!("its graph has more than {MAX_NODES} nodes"));
        }
        if let Some(node) = graph.node.iter().find(|node| {
            !node.domain.is_empty() || !framework.op_register.0.contains_key(&node.op_type)
        }) {
            return refuse(format!("its graph uses the operator {:?}", node.op_type));
        }
        if graph.initializer.iter().any(|tensor| !tensor.external_data.is_empty()) {
            return refuse("its graph refers to data in another file".into());
        }
        // tract would allocate whatever a constant's shape claims.
        let claimed = |dims: &[i64]| {
            dims.iter().try_fold(1usize, |size, &dim| size.checked_mul(dim.try_into().ok()?))
        };
        if graph
            .initializer
            .iter()
            .any(|tensor| claimed(&tensor.dims).is_none_or(|size| size > tensor.raw_data.len()))
        {
            return refuse("a constant in its graph is larger than its data".into());
        }
        guarded(|| framework.model_for_proto_model(&self.0)).map(Graph)
    }
}

/// The graph as tract holds it.
pub(super) struct Graph(InferenceModel);

impl Graph {
    /// The networks, from the graph's named constants.
    pub fn weights(&self) -> Result<Weights, LoadError> {
        Ok(Weights { layers: self.layers(false)?, frozen: self.layers(true)? })
    }

    fn layers(&self, frozen: bool) -> Result<Vec<Dense>, LoadError> {
        let constant = |name: &str| -> TractResult<Vec<f32>> {
            let node = self.0.node_by_name(name)?;
            let value = node
                .op_as::<Const>()
                .ok_or_else(|| TractError::msg(format!("{name} is not a constant")))?;
            Ok(value.val().to_plain_array_view::<f32>()?.iter().copied().collect())
        };
        let names = (0..)
            .map(|index| Weights::names(frozen, index))
            .take_while(|[weights, _]| self.0.node_by_name(weights).is_ok());
        guarded(|| {
            names
                .map(|[weights, bias]| {
                    Ok(Dense { weights: constant(&weights)?, bias: constant(&bias)? })
                })
                .collect()
        })
    }

    /// Runs the graph on one column for each of `inputs`, and returns one for each of `outputs`.
    pub fn run(
        self,
        (inputs, outputs): (&[&str], &[&str]),
        columns: &[Vec<f64>],
    ) -> Result<Vec<Vec<f64>>, LoadError> {
        guarded(|| {
            let model = self.0.with_input_names(inputs)?.with_outputs_by_name(outputs)?;
            let typed = model.into_typed()?;
            // A graph can double a value's size at every node, so sizes are checked before it runs.
            let rows = typed.symbols.get("batch").map_or_else(SymbolValues::default, |batch| {
                SymbolValues::default().with(&batch, columns[0].len() as i64)
            });
            for fact in typed.nodes.iter().flat_map(|node| &node.outputs) {
                let size = fact.fact.shape.iter().try_fold(1.0, |size, dim| {
                    dim.eval_to_i64(&rows).map(|dim| size * dim as f64)
                })?;
                ensure!(
                    size <= (columns[0].len() * MAX_WIDTH) as f64,
                    "a value in the graph is wider than any layer may be"
                );
            }
            let plan = typed.into_runnable()?;
            let results =
                plan.run(columns.iter().map(|column| tensor1(column).into()).collect())?;
            results
                .iter()
                .map(|tensor| Ok(tensor.to_plain_array_view::<f64>()?.iter().copied().collect()))
                .collect()
        })
    }
}
