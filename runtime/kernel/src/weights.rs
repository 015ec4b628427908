//! A network's weights, as a model file stores them.

use crate::family::{Family, MAX_DEPTH, MAX_WIDTH};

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
    /// How many layers each network has.
    pub fn depth(&self) -> crate::graph::Depth {
        crate::graph::Depth { layers: self.layers.len(), frozen: self.frozen.len() }
    }

    /// The names of a layer's weights and bias in a model file's graph.
    pub fn names(frozen: bool, index: usize) -> [String; 2] {
        ["weights", "bias"]
            .map(|part| format!("{}{index}.{part}", if frozen { "frozen" } else { "layer" }))
    }

    /// Checks that the kernel can run these networks, and that they fit a family's current formula if one
    /// is given.
    pub fn check(&self, family: Option<Family>) -> Result<(), String> {
        let shapes = (shape(&self.layers)?, shape(&self.frozen)?);
        match family.map(|family| (Some(family.shape()), family.builds_on().map(Family::shape))) {
            Some(wanted) if wanted != shapes => {
                Err(format!("its networks have the inputs and outputs {shapes:?}, not {wanted:?}"))
            }
            _ => Ok(()),
        }
    }
}

/// The inputs and outputs of the network that the layers join up into, if there are any.
fn shape(layers: &[Dense]) -> Result<Option<(usize, usize)>, String> {
    let Some(first) = layers.first() else { return Ok(None) };
    if layers.len() > MAX_DEPTH + 1 {
        return Err(format!(
            "the network has {} layers; the limit is {}",
            layers.len(),
            MAX_DEPTH + 1
        ));
    }
    let inputs = first.weights.len() / first.bias.len().max(1);
    let mut width = inputs;
    for (index, layer) in layers.iter().enumerate() {
        let next = layer.bias.len();
        if ![width, next].iter().all(|size| (1..=MAX_WIDTH).contains(size)) {
            return Err(format!("layer {index} must have 1 to {MAX_WIDTH} inputs and neurons"));
        }
        if layer.weights.len() != width * next {
            return Err(format!("layer {index} does not take {width} inputs"));
        }
        if !layer.weights.iter().chain(&layer.bias).all(|weight| weight.is_finite()) {
            return Err(format!("layer {index} has a weight that is not finite"));
        }
        width = next;
    }
    Ok(Some((inputs, width)))
}
