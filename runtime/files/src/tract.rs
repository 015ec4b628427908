//! A model file run by tract: a reading of its graph that shares no code with bsnn's.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tract_onnx::model::{Onnx, OnnxOpRegister};
use tract_onnx::tract_hir::internal::*;
use tract_onnx::tract_hir::ops::{array, cast, identity, logic, math, matmul};

use crate::LoadError;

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

/// The graph's outputs, given a column for each of its inputs. tract panics on some malformed graphs,
/// which would print, so it gets only those that `reader` has passed.
pub(crate) fn run(mut file: &[u8], columns: &[Vec<f64>]) -> Result<Vec<Vec<f64>>, LoadError> {
    let run = || -> TractResult<_> {
        let plan = framework().model_for_read(&mut file)?.into_typed()?.into_runnable()?;
        let results = plan.run(columns.iter().map(|column| tensor1(column).into()).collect())?;
        results
            .iter()
            .map(|tensor| Ok(tensor.to_plain_array_view::<f64>()?.iter().copied().collect()))
            .collect()
    };
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(result) => result.map_err(|error| LoadError::Malformed(format!("tract: {error:#}"))),
        Err(_) => Err(LoadError::Malformed("tract cannot process the graph".into())),
    }
}
