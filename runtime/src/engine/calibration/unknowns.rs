//! The parameters that a calibration looks for, and the coordinates in which it does.

use std::array::from_fn;

use bsnn_core::option::{Heston, MAX_PARAMETERS, Parameters};
use bsnn_core::{Error, Range, ensure};
use bsnn_kernel::family::heston::HestonBox;

use crate::engine::gate::Formula;
use crate::engine::query::{Dynamics, check_heston};
use crate::engine::{Engine, SolverUse};

/// A number for each parameter, and zeros for the rest.
pub(super) type Numbers = [f64; MAX_PARAMETERS];

/// Heston's widest search: vols from 0.3% to 300%, and the rest as far as they mean anything.
const LIMITS: [Range; 5] = [
    Range::new(1e-5, 9.0),
    Range::new(1e-3, 50.0),
    Range::new(1e-5, 9.0),
    Range::new(1e-3, 10.0),
    Range::new(-0.999, 0.999),
];

/// What is known of a parameter before a calibration.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unknown {
    /// Nothing.
    #[default]
    Free,
    /// Where to start looking.
    From(f64),
    /// Its value.
    Held(f64),
}

/// A model at one set of parameters.
#[derive(Clone, Copy)]
pub(super) enum Candidate {
    Heston(Heston),
    Own(Parameters),
}

impl Candidate {
    pub fn dynamics(&self) -> Dynamics<'_> {
        match self {
            Self::Heston(heston) => Dynamics::Heston(heston),
            Self::Own(parameters) => Dynamics::Own(parameters),
        }
    }
}

/// In each, a step of 1 is a large one.
#[derive(Clone, Copy)]
enum Coordinate {
    Log,
    Fisher,
    /// In units of this.
    Linear(f64),
    Held(f64),
}

#[derive(Clone, Copy)]
pub(super) struct Unknowns {
    /// For a model of the user's own, its name.
    own: Option<Parameters>,
    coordinates: [Coordinate; MAX_PARAMETERS],
    bounds: [Range; MAX_PARAMETERS],
    /// Whether the bounds are only a network's, and a solver may take the search past them.
    pub can_widen: bool,
    pub count: usize,
}

fn padded<T: Copy>(items: &[T], rest: T) -> [T; MAX_PARAMETERS] {
    from_fn(|k| items.get(k).copied().unwrap_or(rest))
}

impl Unknowns {
    /// The unknowns of Heston's model or of one with this name, and where their search starts.
    pub fn new(
        engine: &Engine,
        model: Option<&str>,
        known: &[Unknown],
        guess: Heston,
    ) -> Result<(Self, Numbers), Error> {
        let (mut unknowns, mut start) = match model {
            None => (Self::of_heston(engine), padded(&guess.to_array(), 0.0)),
            Some(name) => {
                let own = engine.own_model(name).and_then(|model| model.dynamics());
                let ranges = &own.ok_or(Error::UnknownModel)?.parameters;
                let coordinate = |range: &Range| match range.high - range.low {
                    0.0 => Coordinate::Held(range.low),
                    width if range.low > 0.0 && width > 2.0 * range.low => Coordinate::Log,
                    width => Coordinate::Linear(0.5 * width),
                };
                let unknowns = Self {
                    own: Some(Parameters::new(name, &[])?),
                    coordinates: from_fn(|k| {
                        ranges.get(k).map_or(Coordinate::Held(0.0), coordinate)
                    }),
                    bounds: padded(ranges, Range::new(0.0, 0.0)),
                    can_widen: false,
                    count: ranges.len(),
                };
                (unknowns, unknowns.values(unknowns.limits().map(|range| range.at(0.5))))
            }
        };
        ensure(known.len() <= unknowns.count, Error::InvalidParameters)?;
        for (k, known) in known.iter().enumerate() {
            let (Unknown::From(value) | Unknown::Held(value)) = *known else { continue };
            start[k] = value;
            if let Unknown::Held(_) = known {
                unknowns.coordinates[k] = Coordinate::Held(value);
            }
        }
        match unknowns.candidate(start) {
            Candidate::Heston(heston) => check_heston(&heston)?,
            Candidate::Own(_) => {
                ensure(start.iter().all(|x| x.is_finite()), Error::InvalidParameters)?
            }
        }
        let inside = from_fn(|k| unknowns.bounds[k].clamp(start[k]));
        Ok((unknowns, unknowns.values(unknowns.point(inside))))
    }

    /// Within what the network's box allows, as far as that does not depend on the expiry.
    fn of_heston(engine: &Engine) -> Self {
        let mut bounds = LIMITS;
        if let Some(model) = engine.surface(Formula::surface(false, true)) {
            let domain: &HestonBox = model.problem().domain();
            if let Some(ranges) = domain.annual() {
                bounds[..4].copy_from_slice(&[
                    ranges.variance,
                    ranges.mean_reversion,
                    ranges.long_variance,
                    ranges.vol_of_vol,
                ]);
            }
            bounds[4] = domain.correlation;
        }
        use Coordinate::*;
        Self {
            own: None,
            coordinates: padded(&[Log, Log, Log, Log, Fisher], Held(0.0)),
            bounds: padded(&bounds, Range::new(0.0, 0.0)),
            can_widen: bounds != LIMITS && engine.solver_use != SolverUse::Never,
            count: LIMITS.len(),
        }
    }

    pub fn widened(self) -> Self {
        Self { bounds: padded(&LIMITS, Range::new(0.0, 0.0)), can_widen: false, ..self }
    }

    /// Whether a fit that presses against a bound might be better beyond it.
    pub fn is_confined(&self) -> bool {
        self.bounds[..5] != LIMITS
    }

    pub fn is_held(&self, k: usize) -> bool {
        matches!(self.coordinates[k], Coordinate::Held(_))
    }

    pub fn candidate(&self, values: Numbers) -> Candidate {
        match self.own {
            Some(own) => Candidate::Own(Parameters { values, ..own }),
            None => Candidate::Heston(Heston::from_array(from_fn(|k| values[k]))),
        }
    }

    /// The bounds as coordinates.
    pub fn limits(&self) -> [Range; MAX_PARAMETERS] {
        let [low, high] = [self.bounds.map(|range| range.low), self.bounds.map(|range| range.high)]
            .map(|ends| self.point(ends));
        from_fn(
            |k| if self.is_held(k) { Range::new(-1.0, 1.0) } else { Range::new(low[k], high[k]) },
        )
    }

    pub fn point(&self, values: Numbers) -> Numbers {
        from_fn(|k| match self.coordinates[k] {
            Coordinate::Log => values[k].ln(),
            Coordinate::Fisher => values[k].atanh(),
            Coordinate::Linear(unit) => values[k] / unit,
            Coordinate::Held(_) => 0.0,
        })
    }

    pub fn values(&self, point: Numbers) -> Numbers {
        from_fn(|k| match self.coordinates[k] {
            Coordinate::Log => self.bounds[k].clamp(point[k].exp()),
            Coordinate::Fisher => self.bounds[k].clamp(point[k].tanh()),
            Coordinate::Linear(unit) => self.bounds[k].clamp(point[k] * unit),
            Coordinate::Held(value) => value,
        })
    }

    /// Each parameter's derivative against its coordinate.
    pub fn slopes(&self, values: Numbers) -> Numbers {
        from_fn(|k| match self.coordinates[k] {
            Coordinate::Log => values[k],
            Coordinate::Fisher => 1.0 - values[k] * values[k],
            Coordinate::Linear(unit) => unit,
            Coordinate::Held(_) => 0.0,
        })
    }
}
