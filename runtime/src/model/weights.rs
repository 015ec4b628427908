//! A network's weights, as a model file stores them.

use crate::family::{MAX_DEPTH, MAX_WIDTH, Problem};

/// One dense layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    /// An inputs × outputs matrix in row-major order.
    pub weights: Vec<f32>,
    /// One value for each output.
    pub bias: Vec<f32>,
}

/// A model's networks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Weights {
    /// The layers of the network that was trained for this model.
    pub layers: Vec<Dense>,
    /// The layers of the one that it builds on, if any.
    pub frozen: Vec<Dense>,
}

impl Weights {
    /// The names of a layer's weights and bias in a model file's graph.
    pub fn names(frozen: bool, index: usize) -> [String; 2] {
        ["weights", "bias"]
            .map(|part| format!("{}{index}.{part}", if frozen { "frozen" } else { "layer" }))
    }

    /// Checks that these are the networks of the problem's family.
    pub(super) fn check(&self, problem: &Problem) -> Result<(), String> {
        check(&self.layers, problem.network_shape())?;
        match problem.frozen_shape() {
            Some(shape) => check(&self.frozen, shape),
            None if self.frozen.is_empty() => Ok(()),
            None => Err("this family has no frozen network".into()),
        }
    }
}

/// Checks that the layers join up into a network of this shape that the kernel can run.
fn check(layers: &[Dense], (inputs, outputs): (usize, usize)) -> Result<(), String> {
    if !(1..=MAX_DEPTH + 1).contains(&layers.len()) {
        return Err(format!(
            "the network has {} layers; the limit is 1 to {}",
            layers.len(),
            MAX_DEPTH + 1
        ));
    }
    let mut width = inputs;
    for (index, layer) in layers.iter().enumerate() {
        let next = layer.bias.len();
        if !(1..=MAX_WIDTH).contains(&next) {
            return Err(format!("layer {index} has {next} neurons; the limit is 1 to {MAX_WIDTH}"));
        }
        if layer.weights.len() != width * next {
            return Err(format!("layer {index} does not take {width} inputs"));
        }
        if !layer.weights.iter().chain(&layer.bias).all(|weight| weight.is_finite()) {
            return Err(format!("layer {index} has a weight that is not finite"));
        }
        width = next;
    }
    if width == outputs {
        Ok(())
    } else {
        Err(format!("the network has {width} outputs, not {outputs}"))
    }
}
