//! A graph as a list of instructions on numbered slots, and the loop that runs them on lanes.
//!
//! A lone query and a block run the same instructions, so they have the same bits. The slots are on the
//! stack, and one is used again once its value is dead.

use bsnn_core::number::{Arithmetic, Lanes, Real, dispatch};
use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x8};

use super::{Binary, Compound, Graph, Node, Unary};
use crate::family::MAX_WIDTH;
use crate::fused::{BLOCK, Kernel, Row, Rows, TileRows, forward};

/// The most values alive at once. A block keeps 64 bytes of stack for each.
const MAX_SLOTS: usize = 1024;

type Slot = u16;

#[derive(Clone, Copy, Debug)]
enum Code {
    Neg,
    Sqrt,
    Exp,
    Log,
    NormalCdf,
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
    Less,
    LessOrEqual,
    Select,
    TimesPlus,
    /// The pass that the result's slot numbers.
    Pass,
}

/// One run through a network.
#[derive(Clone, Debug)]
struct Pass {
    frozen: bool,
    rows: usize,
    curved: bool,
    /// Row by row.
    features: Vec<Slot>,
    /// The row, the neuron and the slot of each output that is read.
    outputs: Vec<(usize, usize, Slot)>,
}

/// A graph, ready to run. The first slots hold the inputs, and the next the constants.
#[derive(Clone, Debug, Default)]
pub struct Program {
    constants: Vec<f64>,
    /// What to do, the slot of the result, and those of the operands.
    steps: Vec<(Code, Slot, [Slot; 3])>,
    passes: Vec<Pass>,
    outputs: Vec<Slot>,
    slots: usize,
}

impl Program {
    /// For a derived graph with this many inputs.
    pub fn new(graph: &Graph, inputs: usize) -> Result<Self, String> {
        let (mut program, mut uses) = (Self { slots: inputs, ..Self::default() }, graph.uses());
        let (mut slot_of, mut free) = (vec![0; uses.len()], Vec::new());
        let mut picks = vec![Vec::new(); uses.len()];
        for (id, node) in &graph.nodes {
            match *node {
                Node::Input(index) => slot_of[*id] = index as Slot,
                Node::Constant(bits) => {
                    slot_of[*id] = program.take_slot(&mut free)?;
                    program.constants.push(f64::from_bits(bits));
                }
                Node::Output(pass, index) => picks[pass].push((*id, index)),
                _ => {}
            }
        }
        for (id, node) in &graph.nodes {
            let Some(code) = code_of(node) else { continue };
            let operands: Vec<_> = node.operands().into_iter().map(|id| slot_of[id]).collect();
            for operand in node.operands() {
                uses[operand] -= 1;
                free.extend((uses[operand] == 0).then_some(slot_of[operand]));
            }
            if let Node::Compound(Compound::Pass { frozen, rows, curved }, _) = *node {
                let mut outputs = Vec::new();
                for &(id, index) in &picks[*id] {
                    slot_of[id] = program.take_slot(&mut free)?;
                    outputs.push((index / MAX_WIDTH, index % MAX_WIDTH, slot_of[id]));
                }
                program.steps.push((code, program.passes.len() as Slot, [0; 3]));
                program.passes.push(Pass { frozen, rows, curved, features: operands, outputs });
            } else {
                slot_of[*id] = program.take_slot(&mut free)?;
                program.steps.push((
                    code,
                    slot_of[*id],
                    std::array::from_fn(|k| operands[k % operands.len()]),
                ));
            }
        }
        program.outputs = graph.outputs.iter().map(|&id| slot_of[id]).collect();
        Ok(program)
    }

    fn take_slot(&mut self, free: &mut Vec<Slot>) -> Result<Slot, String> {
        if free.is_empty() && self.slots < MAX_SLOTS {
            free.push(self.slots as Slot);
            self.slots += 1;
        }
        free.pop().ok_or_else(|| format!("its graph needs more than {MAX_SLOTS} values at once"))
    }

    /// Runs it on the rows, with these networks.
    #[inline(never)]
    pub fn run(&self, kernel: &Kernel<'_>, rows: Rows<'_>) {
        match self.slots {
            ..=128 => self.run_in::<128>(kernel, rows),
            129..=512 => self.run_in::<512>(kernel, rows),
            _ => self.run_in::<MAX_SLOTS>(kernel, rows),
        }
    }

    /// `N` is a power of two, so that masking a slot's number spares a check of its bounds.
    #[inline(never)]
    fn run_in<const N: usize>(&self, kernel: &Kernel<'_>, rows: Rows<'_>) {
        match rows {
            Rows::One(inputs, outputs) => dispatch!(kernel.instructions, simd => {
                let zero = Lanes { simd, vector: f64x2::splat(simd, 0.0) };
                let mut slots = [zero; N];
                for i in 0..inputs.len() {
                    slots[i] = zero.constant(inputs[i]);
                }
                self.execute::<_, _, 1, N>(kernel, inputs.len(), &mut slots);
                for o in 0..outputs.len() {
                    outputs[o] = slots[usize::from(self.outputs[o])].vector[0];
                }
            }),
            Rows::Block(inputs, outputs) => dispatch!(kernel.instructions, simd => {
                let zero = Lanes { simd, vector: f64x8::splat(simd, 0.0) };
                let mut slots = [zero; N];
                for i in 0..inputs.len() {
                    slots[i] = zero.load(&inputs[i]);
                }
                self.execute::<_, _, BLOCK, N>(kernel, inputs.len(), &mut slots);
                for o in 0..outputs.len() {
                    outputs[o] = slots[usize::from(self.outputs[o])].vector.to_array();
                }
            }),
        }
    }

    /// The first `Q` lanes hold queries. A mask is 1 where it holds and 0 elsewhere.
    #[inline(always)]
    fn execute<S: Simd, V: SimdFloat<S, Element = f64>, const Q: usize, const N: usize>(
        &self,
        kernel: &Kernel<'_>,
        inputs: usize,
        slots: &mut [Lanes<S, V>; N],
    ) {
        let (zero, one) = (slots[0].constant(0.0), slots[0].constant(1.0));
        for (slot, constant) in slots[inputs..].iter_mut().zip(&self.constants) {
            *slot = zero.constant(*constant);
        }
        for &(code, result, [a, b, c]) in &self.steps {
            let (a, b) = (slots[usize::from(a) % N], slots[usize::from(b) % N]);
            slots[usize::from(result) % N] = match code {
                Code::Neg => -a,
                Code::Sqrt => a.sqrt(),
                Code::Exp => a.exp(),
                Code::Log => a.ln(),
                Code::NormalCdf => a.normal_cdf(),
                Code::Add => a + b,
                Code::Sub => a - b,
                Code::Mul => a * b,
                Code::Div => a / b,
                Code::Max => a.max(b),
                Code::Min => a.min(b),
                Code::Less => Lanes::select(a.below(b), one, zero),
                Code::LessOrEqual => Lanes::select(a.at_most(b), one, zero),
                Code::Select => Lanes::select(zero.below(a), b, slots[usize::from(c) % N]),
                Code::TimesPlus => a.times_plus(b, slots[usize::from(c) % N]),
                Code::Pass => {
                    let pass = &self.passes[usize::from(result)];
                    match pass.rows {
                        1 if Q == 1 => pass.run::<S, V, Q, 1, 1>(kernel, slots),
                        1 => pass.run::<S, V, Q, 1, 4>(kernel, slots),
                        4 => pass.run::<S, V, Q, 4, 4>(kernel, slots),
                        _ => pass.run::<S, V, Q, 6, 6>(kernel, slots),
                    }
                    continue;
                }
            };
        }
    }
}

/// `None` for a node that takes no step.
fn code_of(node: &Node) -> Option<Code> {
    Some(match node {
        Node::Unary(Unary::Neg, _) => Code::Neg,
        Node::Unary(Unary::Sqrt, _) => Code::Sqrt,
        Node::Unary(Unary::Exp, _) => Code::Exp,
        Node::Unary(Unary::Log, _) => Code::Log,
        Node::Binary(Binary::Add, ..) => Code::Add,
        Node::Binary(Binary::Sub, ..) => Code::Sub,
        Node::Binary(Binary::Mul | Binary::And, ..) => Code::Mul,
        Node::Binary(Binary::Div, ..) => Code::Div,
        Node::Binary(Binary::Less, ..) => Code::Less,
        Node::Binary(Binary::LessOrEqual, ..) => Code::LessOrEqual,
        Node::Binary(Binary::Or, ..) | Node::Compound(Compound::Max, _) => Code::Max,
        Node::Select(_) => Code::Select,
        Node::Compound(Compound::Min, _) => Code::Min,
        Node::Compound(Compound::NormalCdf, _) => Code::NormalCdf,
        Node::Compound(Compound::TimesPlus, _) => Code::TimesPlus,
        Node::Compound(Compound::Pass { .. }, _) => Code::Pass,
        Node::Input(_) | Node::Constant(_) | Node::Output(..) => return None,
        Node::Features(_) | Node::Dense { .. } => unreachable!("a derived graph has whole passes"),
    })
}

impl Pass {
    /// Runs `Q` queries through tiles of `R` rows, in which each has `P`.
    #[inline(always)]
    fn run<
        S: Simd,
        V: SimdFloat<S, Element = f64>,
        const Q: usize,
        const P: usize,
        const R: usize,
    >(
        &self,
        kernel: &Kernel<'_>,
        slots: &mut [Lanes<S, V>],
    ) {
        let (simd, width, mut tiles) =
            (slots[0].simd, self.features.len() / P, [[Row::ZERO; R]; 2]);
        let rows =
            if P == 1 { TileRows::Values } else { TileRows::Jet { curved: self.curved.into() } };
        for first in (0..Q).step_by(R / P) {
            for r in 0..R {
                let row = &mut tiles[0][r].0;
                // Inputs are read in pairs, and an odd one's partner must be finite.
                row[width % MAX_WIDTH] = 0.0;
                for (feature, &slot) in row.iter_mut().zip(&self.features[r % P * width..][..width])
                {
                    *feature = slots[usize::from(slot)].vector[first + r / P] as f32;
                }
            }
            let done = forward(
                simd,
                if self.frozen { kernel.frozen } else { kernel.layers },
                rows,
                &mut tiles,
            );
            for &(row, neuron, slot) in &self.outputs {
                let slot = &mut slots[usize::from(slot)];
                if Q == 1 {
                    *slot = slot.constant(done[row].0[neuron].into());
                } else {
                    for query in 0..R / P {
                        slot.vector[first + query] = done[query * P + row].0[neuron].into();
                    }
                }
            }
        }
    }
}
