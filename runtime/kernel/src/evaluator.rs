//! A model, ready to run.

use bsnn_core::Task;
use bsnn_core::number::Instructions;

use crate::family::Problem;
use crate::fused::{Kernel, Layer, Rows};
use crate::graph::{Graph, Program};
use crate::weights::Weights;

/// What computes a model's answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Serving {
    /// The family's compiled formula, which only weights of its current revision fit.
    Fused,
    /// The model's own graph.
    Graph,
    /// The same, with Greeks left outside their no-arbitrage bounds, for a certificate to measure.
    Unbounded,
}

/// A model's formula and networks, laid out to run on lanes.
#[derive(Clone, Debug)]
pub struct Evaluator {
    problem: Problem,
    /// The trained network, then the frozen one.
    layers: [Vec<Layer>; 2],
    /// For each task that is run from the graph.
    programs: [Option<Program>; Task::ALL.len()],
}

impl Evaluator {
    /// Fails if the weights or the graph are not ones that can be run.
    pub fn new(
        problem: &Problem,
        weights: &Weights,
        graph: &Graph,
        serving: Serving,
    ) -> Result<Self, String> {
        weights.check((serving == Serving::Fused).then(|| problem.family()))?;
        let layers = [&weights.layers, &weights.frozen].map(|layers| {
            layers.iter().map(|layer| Layer::new(&layer.weights, &layer.bias)).collect()
        });
        let mut programs = [const { None }; _];
        for &task in problem.family().role().tasks() {
            if serving != Serving::Fused {
                if !cfg!(feature = "files") {
                    return Err("this build runs no graphs".into());
                }
                let derived = graph.derived(problem, task, serving != Serving::Unbounded)?;
                programs[task as usize] =
                    Some(Program::new(&derived, problem.signature().0.len())?);
            }
        }
        Ok(Self { problem: problem.clone(), layers, programs })
    }

    /// Does one of the family's tasks. A surface's price is NaN where the model may not answer; a policy's
    /// inputs must have been admitted.
    #[inline]
    pub fn run(&self, instructions: Instructions, task: Task, rows: Rows<'_>) {
        match &self.programs[task as usize] {
            Some(program) if cfg!(feature = "files") => {
                program.run(&self.kernel(instructions), rows)
            }
            _ => self.problem.run(&self.kernel(instructions), task, rows),
        }
    }

    /// The networks, if they fit the family's compiled formula.
    pub fn fused(&self, instructions: Instructions) -> Option<Kernel<'_>> {
        self.programs[Task::Value as usize].is_none().then(|| self.kernel(instructions))
    }

    #[inline]
    fn kernel(&self, instructions: Instructions) -> Kernel<'_> {
        Kernel { instructions, layers: &self.layers[0], frozen: &self.layers[1] }
    }
}
