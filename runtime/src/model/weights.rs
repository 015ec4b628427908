//! A network's weights, as a model file stores them.

use crate::family::{MAX_DEPTH, MAX_WIDTH};

/// One dense layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    /// An inputs × outputs matrix in row-major order.
    pub weights: Vec<f32>,
    /// One value for each output.
    pub bias: Vec<f32>,
}

impl Dense {
    /// The names of layer `index`'s weights and bias in a model file's graph.
    pub fn names(index: usize) -> [String; 2] {
        ["weights", "bias"].map(|part| format!("layer{index}.{part}"))
    }
}

/// Checks that the layers join up into a network of this shape that the kernel can run.
pub(super) fn check(layers: &[Dense], (inputs, outputs): (usize, usize)) -> Result<(), String> {
    if !(1..=MAX_DEPTH + 1).contains(&layers.len()) {
        return Err(format!("the network has {} layers; the limit is 1 to {}", layers.len(), MAX_DEPTH + 1));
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
    if width == outputs { Ok(()) } else { Err(format!("the network has {width} outputs, not {outputs}")) }
}
