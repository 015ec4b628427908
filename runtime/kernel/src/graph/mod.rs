//! Formulas as graphs of small operations: what a model file holds.
//!
//! A family's formula is run once on [`Expr`]s, which record what it does. The trainer runs that record
//! on Burn tensors, and writes it as ONNX. Read back from a file, it is `simplified`, its Greeks are
//! `derived` with jets, and the result becomes a `program` that runs on lanes.

mod derived;
mod expr;
mod program;
mod recorded;
mod simplified;

use std::cell::RefCell;
use std::collections::HashMap;

pub use expr::Expr;
pub(crate) use program::Program;
pub use recorded::Recorded;

/// A node's place in its graph.
pub type Id = usize;

/// An operation on one value, named as in ONNX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "ONNX defines them")]
pub enum Unary {
    Neg,
    Sqrt,
    Exp,
    Log,
}

/// An operation on two values, named as in ONNX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "ONNX defines them")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Less,
    LessOrEqual,
    And,
    Or,
}

/// A step that stands for many of a file's. Only a graph on its way to a program has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Compound {
    TimesPlus,
    Max,
    Min,
    NormalCdf,
    /// A whole network, on this many rows of features: values, then derivatives, of which the last is a
    /// second one if `curved`. Its outputs are numbered row by row, `MAX_WIDTH` to each.
    Pass {
        frozen: bool,
        rows: usize,
        curved: bool,
    },
}

/// One step. Its value has a row for each point: one column, or inside the network one for each neuron.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The input at this place.
    Input(usize),
    /// The bits of an `f64`.
    Constant(u64),
    /// A function of one value.
    Unary(Unary, Id),
    /// A function of two.
    Binary(Binary, Id, Id),
    /// A mask, then the values where it holds and where it does not.
    Select([Id; 3]),
    /// Columns side by side: the way into the network.
    Features(Vec<Id>),
    /// A layer of the network.
    Dense {
        /// Which one. The frozen network's are numbered last.
        layer: usize,
        /// What goes in.
        input: Id,
        /// Whether to add the bias. Derivatives pass through without it.
        bias: bool,
    },
    /// One of the network's outputs: the way out.
    Output(Id, usize),
    #[doc(hidden)]
    Compound(Compound, Vec<Id>),
}

impl Node {
    /// The nodes that it reads.
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Input(_) | Self::Constant(_) => vec![],
            Self::Unary(_, input) | Self::Dense { input, .. } | Self::Output(input, _) => {
                vec![*input]
            }
            Self::Binary(_, left, right) => vec![*left, *right],
            Self::Select(operands) => operands.to_vec(),
            Self::Features(operands) | Self::Compound(_, operands) => operands.clone(),
        }
    }
}

/// How many layers a model's networks have.
#[derive(Clone, Copy, Debug)]
pub struct Depth {
    /// The trained network's.
    pub layers: usize,
    /// The frozen one's.
    pub frozen: usize,
}

/// A graph being recorded.
#[derive(Default)]
pub struct Tape {
    nodes: RefCell<Vec<Node>>,
    /// Lets a repeated subexpression reuse its node.
    known: RefCell<HashMap<Node, Id>>,
    /// Whether it may hold compound steps.
    compounds: bool,
}

impl Tape {
    /// Adds a node, unless it is already there.
    pub fn push(&self, node: Node) -> Expr<'_> {
        let mut nodes = self.nodes.borrow_mut();
        let id = *self.known.borrow_mut().entry(node).or_insert_with_key(|node| {
            nodes.push(node.clone());
            nodes.len() - 1
        });
        Expr { tape: self, id }
    }

    /// The graph of these outputs.
    pub fn finish(self, outputs: Vec<Id>, depth: Depth) -> Graph {
        Graph::pruned(self.nodes.into_inner().into_iter().enumerate().collect(), outputs, depth)
    }
}

/// A recorded formula.
#[derive(Clone, Debug)]
pub struct Graph {
    /// The nodes that the outputs need, each after its operands.
    pub nodes: Vec<(Id, Node)>,
    /// The nodes that are its results.
    pub outputs: Vec<Id>,
    /// The size of its networks.
    pub depth: Depth,
}

impl Graph {
    /// Records `formula` on this many inputs.
    pub fn record(
        inputs: usize,
        depth: Depth,
        formula: impl for<'t> FnOnce(&[Expr<'t>], Recorded<'t>) -> Vec<Expr<'t>>,
    ) -> Self {
        let tape = Tape::default();
        let inputs: Vec<_> = (0..inputs).map(|index| tape.push(Node::Input(index))).collect();
        let outputs = formula(&inputs, Recorded { tape: &tape, first: 0, depth });
        let outputs = outputs.into_iter().map(Expr::as_column).collect();
        tape.finish(outputs, depth)
    }

    /// For each id, how many nodes and outputs read it.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.last().map_or(0, |(id, _)| id + 1)];
        self.outputs.iter().for_each(|&id| uses[id] += 1);
        for (id, node) in self.nodes.iter().rev() {
            if uses[*id] > 0 {
                node.operands().into_iter().for_each(|operand| uses[operand] += 1);
            }
        }
        uses
    }

    fn pruned(nodes: Vec<(Id, Node)>, outputs: Vec<Id>, depth: Depth) -> Self {
        let mut graph = Self { nodes, outputs, depth };
        let uses = graph.uses();
        graph.nodes.retain(|(id, _)| uses[*id] > 0);
        graph
    }
}
