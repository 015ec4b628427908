//! Finds the larger steps that a file spells out in small ones: its networks, the normal distribution
//! function and multiply-adds.
//!
//! A function is recognised by recording it again on the same tape. If the file has it, no node is new,
//! and the result is the file's own.

use std::cell::RefCell;
use std::collections::HashMap;

use bsnn_core::number::normal_cdf;

use super::{Binary, Compound, Expr, Graph, Id, Node, Tape};
use crate::family::activation;

impl Graph {
    /// The graph of the first `outputs`, in compound steps where it has them.
    pub(super) fn simplified(&self, outputs: usize) -> Self {
        let graph = Self::pruned(self.nodes.clone(), self.outputs[..outputs].to_vec(), self.depth);
        let uses = graph.uses();
        let mut by_id = vec![Node::Constant(0); uses.len()];
        graph.nodes.iter().for_each(|(id, node)| by_id[*id] = node.clone());
        let tape = Tape {
            nodes: RefCell::new(by_id.clone()),
            known: RefCell::new(graph.nodes.iter().map(|(id, node)| (node.clone(), *id)).collect()),
            compounds: false,
        };
        let at = |id| Expr { tape: &tape, id };

        // For each value that a network passes on, the layer that comes next and the features it began with.
        let mut within: HashMap<Id, (usize, &Vec<Id>)> = HashMap::new();
        let mut larger = |id: Id, node: &Node| match *node {
            Node::Dense { layer, input, bias: true } => {
                let features = match (&by_id[input], within.get(&input)) {
                    (Node::Features(features), _) if layer == 0 || layer == self.depth.layers => {
                        features
                    }
                    (_, Some(&(next, features))) if next == layer => features,
                    _ => return None,
                };
                let frozen = layer >= self.depth.layers;
                if layer + 1 == self.depth.layers + if frozen { self.depth.frozen } else { 0 } {
                    return Some((
                        Compound::Pass { frozen, rows: 1, curved: false },
                        features.clone(),
                    ));
                }
                within.insert(activation(at(id))[0].id, (layer + 1, features));
                None
            }
            Node::Select([mask, ..]) if let Node::Binary(Binary::Less, zero, x) = by_id[mask] => {
                (by_id[zero] == Node::Constant(0) && normal_cdf(at(x)).id == id)
                    .then(|| (Compound::NormalCdf, vec![x]))
            }
            Node::Binary(Binary::Add, left, right) => {
                [(left, right), (right, left)].into_iter().find_map(|(product, addend)| {
                    let Node::Binary(Binary::Mul, a, b) = by_id[product] else { return None };
                    (uses[product] == 1).then(|| (Compound::TimesPlus, vec![a, b, addend]))
                })
            }
            _ => None,
        };
        let step = |(id, node): (Id, Node)| {
            (
                id,
                larger(id, &node)
                    .map_or(node, |(compound, operands)| Node::Compound(compound, operands)),
            )
        };
        Self::pruned(graph.nodes.into_iter().map(step).collect(), graph.outputs, self.depth)
    }
}
