//! Formulas as graphs. A family's formula is run once on [`Expr`]s, which record what it does; the
//! record is then run on Burn tensors to train, or written out as ONNX.

mod expr;
mod on_burn;
mod onnx;

use std::cell::RefCell;
use std::collections::HashMap;

use bsnn::family::{Differentiable, Network, activation};
use bsnn::number::Jet;

pub use expr::Expr;
pub use on_burn::{Tap, column, device, to_vec};
pub use onnx::model_file;

/// A node's place in its graph.
type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Unary {
    Neg,
    Sqrt,
    Exp,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Less,
    LessOrEqual,
    And,
    Or,
}

/// One step. Its value has a row for each point: one column, or inside the network one for each neuron.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    Input(usize),
    /// The bits of an `f64`.
    Constant(u64),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    /// A mask, then the values where it holds and where it does not.
    Select([Id; 3]),
    /// Columns side by side: the way into the network.
    Features(Vec<Id>),
    /// A layer of the network. Derivatives pass through it without the bias.
    Dense {
        layer: usize,
        input: Id,
        bias: bool,
    },
    /// One of the network's outputs: the way out.
    Output(Id, usize),
}

impl Node {
    fn operands(&self) -> Vec<Id> {
        match self {
            Self::Input(_) | Self::Constant(_) => vec![],
            Self::Unary(_, input) | Self::Dense { input, .. } | Self::Output(input, _) => {
                vec![*input]
            }
            Self::Binary(_, left, right) => vec![*left, *right],
            Self::Select(operands) => operands.to_vec(),
            Self::Features(columns) => columns.clone(),
        }
    }
}

/// How many layers a model's networks have. In a graph, the frozen ones are numbered last.
#[derive(Clone, Copy)]
pub struct Depth {
    /// The trained network's.
    pub layers: usize,
    /// The frozen one's.
    pub frozen: usize,
}

/// The network that a formula calls while it is being recorded.
#[derive(Clone, Copy)]
pub struct Recorded<'t> {
    tape: &'t Tape,
    first: usize,
    depth: Depth,
}

/// A graph being recorded.
struct Tape {
    nodes: RefCell<Vec<Node>>,
    /// Lets a repeated subexpression reuse its node.
    known: RefCell<HashMap<Node, Id>>,
}

impl Tape {
    fn push(&self, node: Node) -> Expr<'_> {
        let mut nodes = self.nodes.borrow_mut();
        let id = *self.known.borrow_mut().entry(node).or_insert_with_key(|node| {
            nodes.push(node.clone());
            nodes.len() - 1
        });
        Expr { tape: self, id }
    }
}

impl<'t> Network<Expr<'t>> for Recorded<'t> {
    fn frozen(&self) -> Self {
        Self {
            first: self.depth.layers,
            depth: Depth { layers: self.depth.frozen, frozen: 0 },
            ..*self
        }
    }

    fn call<const I: usize, const O: usize>(&self, features: [Expr<'t>; I]) -> [Expr<'t>; O] {
        self.call_jets::<I, O, 0, 0>(features.map(Jet::fixed)).map(|jet| jet.value)
    }
}

impl<'t> Differentiable<Expr<'t>> for Recorded<'t> {
    fn call_jets<const I: usize, const O: usize, const N: usize, const C: usize>(
        &self,
        features: [Jet<Expr<'t>, N, C>; I],
    ) -> [Jet<Expr<'t>, N, C>; O] {
        let tape = self.tape;
        let stack = |columns: [Expr<'t>; I]| {
            tape.push(Node::Features(columns.map(Expr::as_column).to_vec()))
        };
        let moves = |part: &dyn Fn(&Jet<Expr<'t>, N, C>) -> Option<Expr<'t>>| {
            features.iter().any(|jet| part(jet).is_some())
        };
        let mut state = Jet::<_, N, C> {
            value: stack(features.map(|jet| jet.value)),
            slopes: std::array::from_fn(|d| {
                moves(&|jet| jet.slopes[d]).then(|| stack(features.map(|jet| jet.slope(d))))
            }),
            curvature: moves(&|jet| jet.curvature).then(|| stack(features.map(|jet| jet.second()))),
        };
        let linear = |jet: Jet<Expr<'t>, N, C>, node: &dyn Fn(Id, bool) -> Node| Jet {
            value: tape.push(node(jet.value.id, true)),
            slopes: jet.slopes.map(|slope| slope.map(|slope| tape.push(node(slope.id, false)))),
            curvature: jet.curvature.map(|curvature| tape.push(node(curvature.id, false))),
        };
        for layer in self.first..self.first + self.depth.layers {
            if layer > self.first {
                state = state.chain(activation(state.value));
            }
            state = linear(state, &|input, bias| Node::Dense { layer, input, bias });
        }
        std::array::from_fn(|output| linear(state, &|input, _| Node::Output(input, output)))
    }
}

/// A recorded formula.
pub struct Graph {
    /// The nodes that the outputs need, each after its operands.
    nodes: Vec<(Id, Node)>,
    outputs: Vec<Id>,
    depth: Depth,
}

impl Graph {
    /// Records `formula` on this many inputs.
    pub fn record(
        inputs: usize,
        depth: Depth,
        formula: impl for<'t> FnOnce(&[Expr<'t>], Recorded<'t>) -> Vec<Expr<'t>>,
    ) -> Self {
        let tape = Tape { nodes: RefCell::default(), known: RefCell::default() };
        let inputs: Vec<_> = (0..inputs).map(|index| tape.push(Node::Input(index))).collect();
        let outputs: Vec<_> = formula(&inputs, Recorded { tape: &tape, first: 0, depth })
            .into_iter()
            .map(Expr::as_column)
            .collect();

        let mut nodes: Vec<_> = tape.nodes.take().into_iter().enumerate().collect();
        let mut needed = vec![false; nodes.len()];
        outputs.iter().for_each(|&id| needed[id] = true);
        for (id, node) in nodes.iter().rev() {
            if needed[*id] {
                node.operands().into_iter().for_each(|operand| needed[operand] = true);
            }
        }
        nodes.retain(|(id, _)| needed[*id]);
        Self { nodes, outputs, depth }
    }
}
