//! The network that a formula calls while it is being recorded.

use bsnn_core::number::Jet;

use super::{Depth, Expr, Id, Node, Tape};
use crate::family::{Differentiable, Network, activation};

/// Records each layer as a node.
#[derive(Clone, Copy)]
pub struct Recorded<'t> {
    pub(super) tape: &'t Tape,
    pub(super) first: usize,
    pub(super) depth: Depth,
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
        self.call_on(&features)
    }
}

impl<'t> Recorded<'t> {
    /// The outputs and their derivatives, for any number of features.
    pub fn call_on<const O: usize, const N: usize, const C: usize>(
        &self,
        features: &[Jet<Expr<'t>, N, C>],
    ) -> [Jet<Expr<'t>, N, C>; O] {
        let tape = self.tape;
        let stack = |part: &dyn Fn(&Jet<Expr<'t>, N, C>) -> Expr<'t>| {
            tape.push(Node::Features(features.iter().map(|jet| part(jet).as_column()).collect()))
        };
        let moves = |part: &dyn Fn(&Jet<Expr<'t>, N, C>) -> Option<Expr<'t>>| {
            features.iter().any(|jet| part(jet).is_some())
        };
        let mut state = Jet::<_, N, C> {
            value: stack(&|jet| jet.value),
            slopes: std::array::from_fn(|d| {
                moves(&|jet| jet.slopes[d]).then(|| stack(&|jet| jet.slope(d)))
            }),
            curvature: moves(&|jet| jet.curvature).then(|| stack(&|jet| jet.second())),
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
