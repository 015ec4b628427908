//! A model file's graph, read and run by tract.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tract_onnx::pb::ModelProto;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::ops::konst::Const;

use super::{Dense, LoadError};

/// The most nodes and constants in a graph, many times what any family needs.
const MAX_NODES: usize = 20_000;

/// The operators that the trainer writes. None of them loops or holds a graph of its own.
const OPERATORS: [&str; 19] = [
    "Add", "Sub", "Mul", "Div", "Neg", "Sqrt", "Exp", "Log", "Less", "LessOrEqual", "And", "Or", "Where", "Cast", "MatMul", "Unsqueeze", "Concat", "Gather", "Identity",
];

/// Runs tract, which panics on some malformed graphs.
fn guarded<T>(action: impl FnOnce() -> TractResult<T>) -> Result<T, LoadError> {
    match catch_unwind(AssertUnwindSafe(action)) {
        Ok(result) => result.map_err(|error| LoadError::Malformed(format!("tract: {error:#}"))),
        Err(_) => Err(LoadError::Malformed("tract cannot process the graph".into())),
    }
}

/// An ONNX file, decoded.
pub(super) struct Document(ModelProto);

impl Document {
    pub fn decode(mut file: &[u8]) -> Result<Self, LoadError> {
        guarded(|| onnx().proto_model_for_read(&mut file)).map(Self)
    }

    pub fn metadata(&self) -> Vec<(&str, &str)> {
        self.0.metadata_props.iter().map(|entry| (entry.key.as_str(), entry.value.as_str())).collect()
    }

    pub fn graph(&self) -> Result<Graph, LoadError> {
        let refuse = |why: String| Err(LoadError::Malformed(why));
        let Some(graph) = &self.0.graph else { return refuse("it has no graph".into()) };
        if graph.node.len() + graph.initializer.len() > MAX_NODES {
            return refuse(format!("its graph has more than {MAX_NODES} nodes"));
        }
        if let Some(node) = graph.node.iter().find(|node| !OPERATORS.contains(&node.op_type.as_str())) {
            return refuse(format!("its graph uses the operator {:?}", node.op_type));
        }
        if graph.initializer.iter().any(|tensor| !tensor.external_data.is_empty()) {
            return refuse("its graph refers to data in another file".into());
        }
        guarded(|| onnx().model_for_proto_model(&self.0)).map(Graph)
    }
}

/// The graph as tract holds it.
pub(super) struct Graph(InferenceModel);

impl Graph {
    /// The network's layers, from the graph's named constants.
    pub fn layers(&self) -> Result<Vec<Dense>, LoadError> {
        let constant = |name: &str| -> TractResult<Vec<f32>> {
            let node = self.0.node_by_name(name)?;
            let value = node.op_as::<Const>().ok_or_else(|| TractError::msg(format!("{name} is not a constant")))?;
            Ok(value.val().to_plain_array_view::<f32>()?.iter().copied().collect())
        };
        let names = (0..).map(Dense::names).take_while(|[weights, _]| self.0.node_by_name(weights).is_ok());
        guarded(|| names.map(|[weights, bias]| Ok(Dense { weights: constant(&weights)?, bias: constant(&bias)? })).collect())
    }

    /// Runs the graph on one column for each of `inputs`, and returns one for each of `outputs`.
    pub fn run(self, (inputs, outputs): (&[&str], &[&str]), columns: &[Vec<f64>]) -> Result<Vec<Vec<f64>>, LoadError> {
        guarded(|| {
            let model = self.0.with_input_names(inputs)?.with_outputs_by_name(outputs)?;
            let plan = model.into_typed()?.into_runnable()?;
            let results = plan.run(columns.iter().map(|column| tensor1(column).into()).collect())?;
            results.iter().map(|tensor| Ok(tensor.to_plain_array_view::<f64>()?.iter().copied().collect())).collect()
        })
    }
}
