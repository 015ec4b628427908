//! The graph of a task. A file's graph is replayed on jets of recording numbers, which writes down its
//! derivatives once, when the file is loaded.

use std::collections::HashMap;

use bsnn_core::number::{Arithmetic, Jet, Real};
use bsnn_core::option::{Greeks, MAX_PARAMETERS, Vanilla};
use bsnn_core::{Input, Task};

use super::{Binary, Compound, Expr, Graph, Id, Node, Tape, Unary};
use crate::family::dynamics::{DynamicsBox, TERMS};
use crate::family::{MAX_WIDTH, Problem, Role};

/// A direction: the place of the input that moves, and its speed.
type Direction<'t> = (usize, Expr<'t>);

/// A simplified graph, and inputs to replay it on.
struct Replay<'a, 't> {
    graph: &'a Graph,
    names: &'a [&'a str],
    inputs: &'a [Expr<'t>],
}

impl Graph {
    /// The graph that does a task. Unless `bounded`, Greeks may leave their no-arbitrage bounds.
    pub(crate) fn derived(
        &self,
        problem: &Problem,
        task: Task,
        bounded: bool,
    ) -> Result<Self, String> {
        let (role, names) = (problem.family().role(), problem.signature().0);
        // A surface's file has a delta too, but jets give that with the other Greeks.
        let graph = &self.simplified(if role == Role::Policy { self.outputs.len() } else { 1 });
        if graph.nodes.iter().any(|(_, node)| matches!(node, Node::Features(_))) {
            return Err("its graph has a kind of network that this version cannot run".into());
        }
        let tape = Tape { compounds: true, ..Tape::default() };
        let inputs: Vec<_> = (0..names.len()).map(|index| tape.push(Node::Input(index))).collect();
        let replay = Replay { graph, names: &names, inputs: &inputs };
        let outputs = match (role, task) {
            (Role::Surface { american, heston }, Task::Greeks) => {
                let (option, greeks) = replay.greeks(heston);
                if bounded { greeks.within_bounds(&option, american) } else { greeks }
                    .to_array()
                    .to_vec()
            }
            (Role::Dynamics, Task::Greeks) => {
                let (option, greeks) = replay.own_greeks(problem.domain());
                // A higher factor may lower the vol, so vega has no bound.
                let within = Greeks { vega: greeks.vega, ..greeks.within_bounds(&option, false) };
                if bounded { within } else { greeks }.to_array().to_vec()
            }
            (_, Task::Sensitivities | Task::Parameters) => {
                let mut outputs = replay.sensitivities();
                if task == Task::Parameters {
                    outputs.resize(1 + MAX_PARAMETERS, inputs[0].constant(0.0));
                }
                outputs
            }
            _ => replay.along::<0, 0>([]).into_iter().map(|jet| jet.value).collect(),
        };
        let outputs = outputs.into_iter().map(|output| output.id).collect();
        Ok(tape.finish(outputs, self.depth))
    }
}

impl<'t> Replay<'_, 't> {
    fn place(&self, input: Input) -> usize {
        self.names.iter().position(|name| *name == input.name()).expect("a surface has this input")
    }

    fn greeks(&self, heston: bool) -> (Vanilla<Expr<'t>>, Greeks<Expr<'t>>) {
        let level = self.place(if heston { Input::Variance } else { Input::Vol });
        let speed =
            if heston { self.inputs[level].sqrt() * 2.0 } else { self.inputs[0].constant(1.0) };
        self.greeks_with((level, speed))
    }

    /// Vega is against today's vol. The factor moves that; with none, the whole vol is scaled, as time is.
    fn own_greeks(&self, domain: &DynamicsBox) -> (Vanilla<Expr<'t>>, Greeks<Expr<'t>>) {
        let moved = domain.dynamics.factor().unwrap_or(0);
        let (option, mut greeks) = self.greeks_with((TERMS + moved, self.inputs[0].constant(1.0)));
        let mut parameters: Vec<_> =
            self.inputs[TERMS..].iter().copied().map(Jet::<_, 1, 0>::fixed).collect();
        parameters.get_mut(moved).into_iter().for_each(|jet| *jet = Jet::variable(jet.value, 0));
        let vol = domain.dynamics.vol(Jet::fixed(option.forward()), &parameters);
        greeks.vega = match domain.dynamics.factor() {
            Some(_) => greeks.vega / vol.slope(0),
            None => greeks.gamma * option.spot * option.spot * vol.value * option.expiry,
        };
        (option, greeks)
    }

    /// With vega along this direction.
    fn greeks_with(&self, level: Direction<'t>) -> (Vanilla<Expr<'t>>, Greeks<Expr<'t>>) {
        use Input::*;
        let fields = [Type, Spot, Strike, Expiry, Rate, DividendYield, Type];
        let option = Vanilla::from_array(fields.map(|input| self.inputs[self.place(input)]));
        let (spot, one) = (option.spot, option.spot.constant(1.0));
        let price = self.along::<5, 1>([
            // A relative move keeps the derivatives of the size of the price.
            (self.place(Spot), spot),
            level,
            (self.place(Expiry), -one),
            (self.place(Rate), one),
            (self.place(DividendYield), one),
        ])[0];
        let [vega, theta, rho, dividend_rho] = [1, 2, 3, 4].map(|direction| price.slope(direction));
        let (delta, gamma) = (price.slope(0) / spot, price.second() / (spot * spot));
        (option, Greeks { price: price.value, delta, gamma, vega, theta, rho, dividend_rho })
    }

    /// The price, and its derivative against each input after the option's terms.
    fn sensitivities(&self) -> Vec<Expr<'t>> {
        let (mut outputs, one) =
            (vec![self.along::<0, 0>([])[0].value], self.inputs[0].constant(1.0));
        for first in (TERMS..self.inputs.len()).step_by(5) {
            let price = self.along::<5, 0>(std::array::from_fn(|k| (first + k, one)))[0];
            outputs.extend((0..5).map(|direction| price.slope(direction)));
        }
        outputs.truncate(1 + self.inputs.len() - TERMS);
        outputs
    }

    /// The outputs, with their derivatives along each direction and, if `C` is 1, twice along the first.
    fn along<const N: usize, const C: usize>(
        &self,
        directions: [Direction<'t>; N],
    ) -> Vec<Jet<Expr<'t>, N, C>> {
        let mut inputs: Vec<_> = self.inputs.iter().copied().map(Jet::fixed).collect();
        for (direction, (place, speed)) in directions.into_iter().enumerate() {
            if let Some(input) = inputs.get_mut(place) {
                input.slopes[direction] = Some(speed);
            }
        }
        // A mask is kept as a jet that does not move.
        let mut values = vec![inputs[0]; self.graph.nodes.last().map_or(0, |(id, _)| id + 1)];
        let mut passes: HashMap<Id, Vec<_>> = HashMap::new();
        for (id, node) in &self.graph.nodes {
            let x: Vec<Jet<Expr<'t>, N, C>> =
                node.operands().into_iter().map(|id| values[id]).collect();
            values[*id] = match *node {
                Node::Input(index) => inputs[index],
                Node::Constant(bits) => inputs[0].constant(f64::from_bits(bits)),
                Node::Unary(Unary::Neg, _) => -x[0],
                Node::Unary(Unary::Sqrt, _) => x[0].sqrt(),
                Node::Unary(Unary::Exp, _) => x[0].exp(),
                Node::Unary(Unary::Log, _) => x[0].ln(),
                Node::Binary(Binary::Add, ..) => x[0] + x[1],
                Node::Binary(Binary::Sub, ..) => x[0] - x[1],
                Node::Binary(Binary::Mul, ..) => x[0] * x[1],
                Node::Binary(Binary::Div, ..) => x[0] / x[1],
                Node::Binary(logic, ..) => Jet::fixed(x[0].value.binary(logic, x[1].value)),
                Node::Select(_) => Jet::select(x[0].value, x[1], x[2]),
                Node::Compound(Compound::TimesPlus, _) => x[0].times_plus(x[1], x[2]),
                Node::Compound(Compound::NormalCdf, _) => x[0].normal_cdf(),
                Node::Compound(Compound::Pass { frozen, .. }, _) => {
                    passes.entry(*id).or_insert(through_network(frozen, &x))[0]
                }
                Node::Output(pass, index) => passes[&pass][index],
                _ => unreachable!("a simplified graph has no {node:?}"),
            };
        }
        self.graph.outputs.iter().map(|&id| values[id]).collect()
    }
}

/// Records the passes that carry the features and their derivatives, in tiles of 1, 4 or 6 rows.
fn through_network<'t, const N: usize, const C: usize>(
    frozen: bool,
    features: &[Jet<Expr<'t>, N, C>],
) -> Vec<Jet<Expr<'t>, N, C>> {
    // Parts 0 to N − 1 of a jet are its slopes, part N is its curvature, and `None` is a row of padding.
    let part = |jet: &Jet<Expr<'t>, N, C>, part: usize| {
        if part < N { jet.slopes[part] } else { jet.curvature }
    };
    let moves = |index: &usize| features.iter().any(|jet| part(jet, *index).is_some());
    let curved = C > 0 && (moves(&0) || moves(&N));
    let slopes: Vec<_> = (usize::from(curved)..N).filter(moves).map(Some).collect();
    let padded = |parts: &[Option<usize>]| {
        [parts, &[None; 2]].concat()[..if parts.len() > 3 { 5 } else { 3 }].to_vec()
    };
    let mut tiles: Vec<_> = slopes.chunks(5).map(padded).collect();
    if curved || tiles.is_empty() {
        tiles.push(if curved { vec![Some(0), None, Some(N)] } else { vec![] });
    }

    let zero = features[0].value.constant(0.0);
    let mut outputs = vec![Jet::fixed(zero); MAX_WIDTH];
    for parts in tiles {
        let row = |index: Option<usize>| {
            features
                .iter()
                .map(move |jet| index.and_then(|index| part(jet, index)).unwrap_or(zero).id)
        };
        let operands =
            features.iter().map(|jet| jet.value.id).chain(parts.iter().copied().flat_map(row));
        let kind =
            Compound::Pass { frozen, rows: parts.len() + 1, curved: parts.contains(&Some(N)) };
        let pass = zero.tape.push(Node::Compound(kind, operands.collect())).id;
        for (index, output) in outputs.iter_mut().enumerate() {
            let at = |row: usize| zero.tape.push(Node::Output(pass, row * MAX_WIDTH + index));
            output.value = at(0);
            for (row, part) in
                parts.iter().enumerate().filter_map(|(row, part)| Some((row + 1, (*part)?)))
            {
                *output.slopes.get_mut(part).unwrap_or(&mut output.curvature) = Some(at(row));
            }
        }
    }
    outputs
}
