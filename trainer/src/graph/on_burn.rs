//! Runs a graph on Burn tensors, in f64.

use std::sync::LazyLock;

use bsnn::graph::{Binary, Graph, Node, Unary};
use burn::tensor::{Bool, Device, FloatDType, Tensor, TensorData};

use crate::weights::LayerTensors;

/// The device that all tensors live on.
pub fn device() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| {
        #[cfg(not(feature = "ndarray"))]
        let mut device = Device::flex();
        #[cfg(feature = "ndarray")]
        #[expect(deprecated, reason = "the feature exists to opt in to it")]
        let mut device = Device::ndarray();
        device.configure(FloatDType::F64).expect("no tensor exists before the device does");
        device.autodiff()
    });
    &DEVICE
}

/// A tensor with one row for each value.
pub fn column(values: impl IntoIterator<Item = f64>) -> Tensor<2> {
    let values: Vec<f64> = values.into_iter().collect();
    let rows = values.len();
    Tensor::from_data(TensorData::new(values, [rows, 1]), device())
}

/// A tensor's values in row-major order.
pub fn to_vec<const D: usize>(tensor: Tensor<D>) -> Vec<f64> {
    tensor.try_into_vec_as().expect("a float tensor in main memory can be read")
}

/// One pass through a layer, instrumented so that Burn yields each point's own gradient.
pub struct Tap {
    /// Which layer.
    pub layer: usize,
    /// Whether this pass added the bias.
    pub bias: bool,
    /// What went in.
    pub input: Tensor<2>,
    /// Zeros added to what came out. Their gradient is that of the layer's output.
    pub nudge: Tensor<2>,
}

/// Constants stay scalars, which saves making and differentiating a tensor for each.
#[derive(Clone)]
enum Value {
    Scalar(f64),
    Numbers(Tensor<2>),
    Mask(Tensor<2, Bool>),
}
use Value::{Mask, Numbers, Scalar};

impl Value {
    fn numbers(self) -> Tensor<2> {
        match self {
            Numbers(tensor) => tensor,
            _ => unreachable!("recording folds constants, and masks only reach selects"),
        }
    }
}

/// What Burn can run.
pub trait OnBurn {
    /// The outputs, given a column for each input. `taps`, if given, gets one for each pass through a trained layer.
    fn run(
        &self,
        inputs: &[Tensor<2>],
        layers: &[LayerTensors],
        taps: Option<&mut Vec<Tap>>,
    ) -> Vec<Tensor<2>>;
}

impl OnBurn for Graph {
    fn run(
        &self,
        inputs: &[Tensor<2>],
        layers: &[LayerTensors],
        mut taps: Option<&mut Vec<Tap>>,
    ) -> Vec<Tensor<2>> {
        let mut uses = self.uses();
        let mut values: Vec<Option<Value>> = vec![None; uses.len()];
        // The last use takes the tensor, so that Burn can work in place.
        let mut fetch = |values: &mut [Option<Value>], id: usize| {
            uses[id] -= 1;
            if uses[id] == 0 { values[id].take() } else { values[id].clone() }
                .expect("operands come first")
        };
        for (id, node) in &self.nodes {
            let mut operand = |id: &usize| fetch(&mut values, *id);
            let value = match node {
                Node::Compound(..) => unreachable!("recording for the trainer makes none"),
                Node::Input(index) => Numbers(inputs[*index].clone()),
                Node::Constant(bits) => Scalar(f64::from_bits(*bits)),
                Node::Unary(operation, input) => {
                    Numbers(unary(*operation, operand(input).numbers()))
                }
                Node::Binary(operation, left, right) => {
                    binary(*operation, operand(left), operand(right))
                }
                Node::Select([mask, yes, no]) => {
                    Numbers(select(operand(mask), operand(yes), operand(no)))
                }
                Node::Features(columns) => Numbers(Tensor::cat(
                    columns.iter().map(|id| operand(id).numbers()).collect(),
                    1,
                )),
                Node::Output(input, index) => {
                    Numbers(operand(input).numbers().narrow(1, *index, 1))
                }
                &Node::Dense { layer, input, bias } => {
                    let input = operand(&input).numbers();
                    let mut output = input.clone().matmul(layers[layer].weights.clone());
                    if bias {
                        output = output + layers[layer].bias.clone();
                    }
                    if let Some(taps) = taps.as_mut().filter(|_| layer < self.depth.layers) {
                        let nudge = Tensor::zeros(output.dims(), device()).require_grad();
                        output = output + nudge.clone();
                        taps.push(Tap { layer, bias, input, nudge });
                    }
                    Numbers(output)
                }
            };
            values[*id] = Some(value);
        }
        self.outputs.iter().map(|&id| fetch(&mut values, id).numbers()).collect()
    }
}

fn unary(operation: Unary, x: Tensor<2>) -> Tensor<2> {
    match operation {
        Unary::Neg => -x,
        Unary::Sqrt => x.sqrt(),
        Unary::Exp => x.exp(),
        Unary::Log => x.log(),
    }
}

fn binary(operation: Binary, left: Value, right: Value) -> Value {
    use Binary::{Add, And, Div, Less, LessOrEqual, Mul, Or, Sub};
    match (operation, left, right) {
        (Add, Numbers(a), Numbers(b)) => Numbers(a + b),
        (Add, Numbers(a), Scalar(b)) => Numbers(a + b),
        (Sub, Numbers(a), Numbers(b)) => Numbers(a - b),
        (Sub, Numbers(a), Scalar(b)) => Numbers(a - b),
        (Sub, Scalar(a), Numbers(b)) => Numbers(-b + a),
        (Mul, Numbers(a), Numbers(b)) => Numbers(a * b),
        (Mul, Numbers(a), Scalar(b)) => Numbers(a * b),
        (Div, Numbers(a), Numbers(b)) => Numbers(a / b),
        (Div, Numbers(a), Scalar(b)) => Numbers(a / b),
        (Div, Scalar(a), Numbers(b)) => Numbers(b.recip() * a),
        (Less, Numbers(a), Numbers(b)) => Mask(a.lower(b)),
        (Less, Numbers(a), Scalar(b)) => Mask(a.lower_scalar(b)),
        (Less, Scalar(a), Numbers(b)) => Mask(b.greater_scalar(a)),
        (LessOrEqual, Numbers(a), Numbers(b)) => Mask(a.lower_equal(b)),
        (LessOrEqual, Numbers(a), Scalar(b)) => Mask(a.lower_equal_scalar(b)),
        (LessOrEqual, Scalar(a), Numbers(b)) => Mask(b.greater_equal_scalar(a)),
        (And, Mask(a), Mask(b)) => Mask(a.bool_and(b)),
        (Or, Mask(a), Mask(b)) => Mask(a.bool_or(b)),
        _ => unreachable!("recording leaves no other operands for {operation:?}"),
    }
}

fn select(mask: Value, yes: Value, no: Value) -> Tensor<2> {
    let Mask(mask) = mask else { unreachable!("only comparisons make masks") };
    match (yes, no) {
        (Scalar(yes), Scalar(no)) => Tensor::full(mask.dims(), no, device()).mask_fill(mask, yes),
        (Scalar(yes), no) => no.numbers().mask_fill(mask, yes),
        (yes, Scalar(no)) => yes.numbers().mask_fill(mask.bool_not(), no),
        (yes, no) => no.numbers().mask_where(mask, yes.numbers()),
    }
}
