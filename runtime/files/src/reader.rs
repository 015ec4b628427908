//! Reads an ONNX graph as the formula that it spells out, checking the type and shape of every value.
//! Whatever the trainer would not write is refused.

use std::collections::HashMap;

use bsnn_kernel::family::Problem;
use bsnn_kernel::graph::{Binary, Depth, Graph, Id, Node, Tape, Unary};
use bsnn_kernel::{Dense, Weights};

use crate::onnx::{self, DOUBLE, FLOAT, INT64};

/// The most nodes and constants in a graph: several times what any family needs.
const MAX_NODES: usize = 10_000;
const OPERATOR_SET: i64 = 18;

/// What a name in the graph stands for.
#[derive(Clone)]
enum Value {
    /// A node of the formula.
    Known(Kind, Id),
    /// A layer's matrix, and its bias.
    Matrix(usize),
    Bias(usize),
    /// A product that has not had its layer's bias added.
    Product {
        layer: usize,
        input: Id,
    },
    /// Columns on their way into a network, and one on its way out.
    Stacked(Vec<Id>),
    Picked(Id, usize),
    /// The shape [-1, 1], and a neuron's number.
    OneColumn,
    Index(usize),
}
use Value::*;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A double for each row.
    Column,
    Mask,
    /// This many floats for each row.
    Neurons(usize),
    /// A constant double, and a constant float.
    Double,
    Float,
}
use Kind::*;

struct Reader<'a> {
    tape: Tape,
    values: HashMap<&'a str, Value>,
    /// The trained layers, then the frozen ones.
    layers: Vec<Dense>,
}

/// The formula and the networks of a file for this problem.
pub(crate) fn read(file: &onnx::File, problem: &Problem) -> Result<(Graph, Weights), String> {
    let graph = file.graph.as_ref().ok_or("it has no graph")?;
    let (inputs, outputs) = problem.signature();
    let are = |ports: &[onnx::Port], names: &mut dyn Iterator<Item = &str>| {
        ports.iter().map(|port| &*port.name).eq(names)
            && ports.iter().all(|port| port.kind == onnx::BATCH_OF_DOUBLES)
    };
    if graph.nodes.len() + graph.constants.len() > MAX_NODES {
        return Err(format!("its graph has more than {MAX_NODES} nodes"));
    } else if !matches!(&file.operator_sets[..], [set] if set.domain.is_empty() && set.version == OPERATOR_SET)
    {
        return Err(format!("it is not in ONNX's operator set {OPERATOR_SET}"));
    } else if [&file.functions, &graph.value_info, &graph.sparse_constants]
        .iter()
        .any(|parts| !parts.is_empty())
    {
        return Err("it has functions, sparse constants or declared shapes".into());
    } else if !are(&graph.inputs, &mut inputs.iter().copied())
        || !are(&graph.outputs, &mut outputs.iter().copied())
    {
        return Err("its graph does not have its family's inputs and outputs".into());
    }

    let mut reader = Reader { tape: Tape::default(), values: HashMap::new(), layers: Vec::new() };
    for (index, port) in graph.inputs.iter().enumerate() {
        reader.define(&port.name, reader.known(Column, Node::Input(index)))?;
    }
    let weights =
        Weights { layers: reader.network(graph, false)?, frozen: reader.network(graph, true)? };
    weights.check(None)?;
    let in_layers = reader.values.clone();
    for tensor in graph
        .constants
        .iter()
        .filter(|tensor| !matches!(in_layers.get(&*tensor.name), Some(Matrix(_) | Bias(_))))
    {
        let value = reader.constant(tensor)?;
        reader.define(&tensor.name, value)?;
    }
    if reader.values.len() != inputs.len() + graph.constants.len() {
        return Err("its graph has a layer twice".into());
    }
    for node in &graph.nodes {
        let misused =
            || format!("its graph uses the operator {:?} as no model does", node.operator);
        reader.define(&node.name, reader.operation(node).ok_or_else(misused)?)?;
    }
    let output = |name: &&str| match reader.values.get(name) {
        Some(&Known(Column, id)) => Ok(id),
        _ => Err(format!("its graph does not compute {name}")),
    };
    let outputs = outputs.iter().map(output).collect::<Result<_, _>>()?;
    let depth = Depth { layers: weights.layers.len(), frozen: weights.frozen.len() };
    Ok((reader.tape.finish(outputs, depth), weights))
}

/// A constant's elements, of `N` bytes each.
fn elements<const N: usize>(tensor: &onnx::Tensor) -> Result<&[[u8; N]], String> {
    let size =
        tensor.shape.iter().try_fold(N, |size, &length| size.checked_mul(length.try_into().ok()?));
    if !tensor.external_data.is_empty() || tensor.location != 0 {
        Err("its graph refers to data in another file".into())
    } else if size != Some(tensor.data.len()) {
        Err("a constant in its graph is not as large as its data".into())
    } else {
        Ok(tensor.data.as_chunks().0)
    }
}

impl<'a> Reader<'a> {
    fn known(&self, kind: Kind, node: Node) -> Value {
        Known(kind, self.tape.push(node).id)
    }

    fn define(&mut self, name: &'a str, value: Value) -> Result<(), String> {
        match self.values.insert(name, value) {
            None if !name.is_empty() => Ok(()),
            _ => Err(format!("its graph has no single value named {name:?}")),
        }
    }

    /// The layers of one of the two networks, from the constants that are named for them.
    fn network(&mut self, graph: &'a onnx::Graph, frozen: bool) -> Result<Vec<Dense>, String> {
        let first = self.layers.len();
        let named = |name: String| graph.constants.iter().find(|tensor| tensor.name == name);
        while let [Some(matrix), Some(bias)] =
            Weights::names(frozen, self.layers.len() - first).map(named)
        {
            if [matrix.kind, bias.kind] != [FLOAT; 2]
                || bias.shape.len() != 1
                || matrix.shape.get(1..) != Some(&bias.shape)
            {
                return Err(format!("{} and {} are not a layer", matrix.name, bias.name));
            }
            let floats = |tensor| {
                elements(tensor).map(|data| data.iter().copied().map(f32::from_le_bytes).collect())
            };
            self.define(&matrix.name, Matrix(self.layers.len()))?;
            self.define(&bias.name, Bias(self.layers.len()))?;
            self.layers.push(Dense { weights: floats(matrix)?, bias: floats(bias)? });
        }
        Ok(self.layers[first..].to_vec())
    }

    fn constant(&self, tensor: &onnx::Tensor) -> Result<Value, String> {
        let number = |kind, value: f64| self.known(kind, Node::Constant(value.to_bits()));
        Ok(match (tensor.kind, &tensor.shape[..]) {
            (DOUBLE, []) => number(Double, f64::from_le_bytes(elements(tensor)?[0])),
            (FLOAT, []) => number(Float, f32::from_le_bytes(elements(tensor)?[0]).into()),
            (INT64, []) => Index(u64::from_le_bytes(elements(tensor)?[0]) as usize),
            (INT64, [2]) if elements(tensor)? == [-1i64, 1].map(i64::to_le_bytes) => OneColumn,
            _ => {
                return Err(format!(
                    "its constant {:?} is of a kind that no model has",
                    tensor.name
                ));
            }
        })
    }

    /// What a node computes, if that is well formed.
    fn operation(&self, node: &onnx::Node) -> Option<Value> {
        let width = |layer: usize| self.layers[layer].bias.len();
        let operands: Vec<_> =
            node.inputs.iter().map(|name| self.values.get(&**name)).collect::<Option<_>>()?;
        let attribute = match &node.attributes[..] {
            _ if !node.domain.is_empty() || node.outputs != [&*node.name] => return None,
            [] => None,
            [only] if only.kind == onnx::INTEGER_ATTRIBUTE => {
                Some((&*only.name, i32::try_from(only.integer).ok()?))
            }
            _ => return None,
        };
        Some(match (&*node.operator, &operands[..], attribute) {
            ("Identity", &[value @ Known(Column, _)], None) => value.clone(),
            ("Reshape", &[&Known(Column, id), OneColumn], None) => Stacked(vec![id]),
            ("Concat", [_, ..], Some(("axis", 1))) => {
                let column = |value: &&Value| {
                    if let Stacked(ids) = value
                        && let [id] = ids[..]
                    {
                        Some(id)
                    } else {
                        None
                    }
                };
                Stacked(operands.iter().map(column).collect::<Option<_>>()?)
            }
            ("Cast", [Stacked(ids)], Some(("to", FLOAT)))
                if ids.len() <= bsnn_kernel::family::MAX_WIDTH =>
            {
                self.known(Neurons(ids.len()), Node::Features(ids.clone()))
            }
            ("MatMul", &[value, &Matrix(layer)], None) => match self.node_of(value)? {
                (Neurons(count), input)
                    if count * width(layer) == self.layers[layer].weights.len() =>
                {
                    Product { layer, input }
                }
                _ => return None,
            },
            ("Add", &[&Product { layer, input }, &Bias(own)], None) if own == layer => {
                self.known(Neurons(width(layer)), Node::Dense { layer, input, bias: true })
            }
            ("Gather", &[value, &Index(index)], Some(("axis", 1))) => match self.node_of(value)? {
                (Neurons(count), id) if index < count => Picked(id, index),
                _ => return None,
            },
            ("Cast", &[&Picked(id, index)], Some(("to", DOUBLE))) => {
                self.known(Column, Node::Output(id, index))
            }
            (operator, _, None) => self.elementwise(
                operator,
                &operands.iter().map(|value| self.node_of(value)).collect::<Option<Vec<_>>>()?,
            )?,
            _ => return None,
        })
    }

    fn node_of(&self, value: &Value) -> Option<(Kind, Id)> {
        match *value {
            Known(kind, id) => Some((kind, id)),
            Product { layer, input } => {
                let id = self.tape.push(Node::Dense { layer, input, bias: false }).id;
                Some((Neurons(self.layers[layer].bias.len()), id))
            }
            _ => None,
        }
    }

    fn elementwise(&self, operator: &str, operands: &[(Kind, Id)]) -> Option<Value> {
        use Binary::*;
        const UNARY: [(&str, Unary); 4] =
            [("Neg", Unary::Neg), ("Sqrt", Unary::Sqrt), ("Exp", Unary::Exp), ("Log", Unary::Log)];
        const BINARY: [(&str, Binary); 8] = [
            ("Add", Add),
            ("Sub", Sub),
            ("Mul", Mul),
            ("Div", Div),
            ("Less", Less),
            ("LessOrEqual", LessOrEqual),
            ("And", And),
            ("Or", Or),
        ];
        match *operands {
            [(kind @ (Column | Neurons(_)), id)] => {
                Some(self.known(
                    kind,
                    Node::Unary(UNARY.iter().find(|entry| entry.0 == operator)?.1, id),
                ))
            }
            [(left, a), (right, b)] => {
                let operation = BINARY.iter().find(|entry| entry.0 == operator)?.1;
                let common = match (left, right) {
                    (Column, Double) | (Double, Column) => Column,
                    (Neurons(count), Float) | (Float, Neurons(count)) => Neurons(count),
                    _ => (left == right).then_some(left)?,
                };
                let kind = match (operation, common) {
                    (Add | Sub | Mul | Div, Column | Neurons(_)) => common,
                    (Less | LessOrEqual, Column) | (And | Or, Mask) => Mask,
                    _ => return None,
                };
                Some(self.known(kind, Node::Binary(operation, a, b)))
            }
            [(Mask, mask), (Column | Double, yes), (Column | Double, no)]
                if operator == "Where" =>
            {
                Some(self.known(Column, Node::Select([mask, yes, no])))
            }
            _ => None,
        }
    }
}
