//! What a formula may ask of a network, and the activation that all networks share.

use bsnn_core::number::{Arithmetic, Jet, Real};

/// The widest hidden layer. It sizes the kernel's stack buffers.
pub const MAX_WIDTH: usize = 48;
/// The most hidden layers.
pub const MAX_DEPTH: usize = 8;

/// The activation 4x/(4 + x²) and its first two derivatives. It follows tanh near zero, and costs
/// one division where tanh costs that and a dozen multiplications.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn activation<T: Arithmetic>(x: T) -> [T; 3] {
    let denominator = x.times_plus(x, x.constant(4.0));
    let value = x * 4.0 / denominator;
    let r = x.constant(4.0) / denominator;
    let first = r * r.times_plus(x.constant(2.0), x.constant(-1.0));
    let second = value * r * r.times_plus(x.constant(-2.0), x.constant(0.5));
    [value, first, second]
}

/// A rational bump at `x`, whose steepness, centre and height a network gives. A few of them make a
/// curve along the one input that a family keeps out of its network.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn bump<T: Real>(x: T, steepness: T, centre: T, height: T) -> T {
    let x = (steepness + 2.0).times_plus(x, centre);
    height * x / x.times_plus(x, x.constant(1.0))
}

/// A dense network, as a function on numbers of type `T`. Calling it is the one place where f64
/// narrows to f32.
pub trait Network<T>: Copy {
    /// The second network of a model that builds on another: trained earlier, and now fixed.
    fn frozen(&self) -> Self;

    /// The outputs for these features.
    fn call<const I: usize, const O: usize>(&self, features: [T; I]) -> [T; O];
}

/// A network that can also carry derivatives.
pub trait Differentiable<T: Real>: Network<T> {
    /// The outputs and their derivatives.
    fn call_jets<const I: usize, const O: usize, const N: usize, const C: usize>(
        &self,
        features: [Jet<T, N, C>; I],
    ) -> [Jet<T, N, C>; O];
}

/// A differentiable network as a network on jets.
#[derive(Clone, Copy)]
pub struct OnJets<D>(pub D);

impl<T: Real, D: Differentiable<T>, const N: usize, const C: usize> Network<Jet<T, N, C>>
    for OnJets<D>
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn frozen(&self) -> Self {
        Self(self.0.frozen())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn call<const I: usize, const O: usize>(
        &self,
        features: [Jet<T, N, C>; I],
    ) -> [Jet<T, N, C>; O] {
        self.0.call_jets(features)
    }
}

/// A function of `I` numbers to `O`, which may call a network: what the kernel runs.
pub trait Formula<const I: usize, const O: usize> {
    /// Whether a batch runs it across several queries at once. For the longest formulas that takes
    /// minutes to compile and gains little, since their networks take most of the time.
    const WIDE: bool = true;

    /// The results for these inputs.
    fn evaluate<T: Real>(&self, inputs: [T; I], network: &impl Differentiable<T>) -> [T; O];
}
