//! `bsnn price`.

use anyhow::{Context, Result};
use bsnn::family::Role;
use bsnn::{Engine, Error, Heston, Input, Output};
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::contracts::{self, Lists, Terms};
use super::own::{self, OwnModels};
use super::{columns, engine, file_command, solver_flags};
use crate::Outcome;
use crate::table::{self, Answers, Column, Fault, Group, Job, Row, Table, Value};

columns! { OWN after contracts::COLUMNS.len();
    VOL = contracts::VOL,
    VARIANCE = Column::of(Input::Variance).optional(),
    MEAN_REVERSION = Column::of(Input::MeanReversion).optional(),
    LONG_VARIANCE = Column::of(Input::LongVariance).optional(),
    VOL_OF_VOL = Column::of(Input::VolOfVol).optional(),
    CORRELATION = Column::of(Input::Correlation).optional(),
    QUANTITY = contracts::QUANTITY.optional(),
    MULTIPLIER = contracts::MULTIPLIER,
    SIDE = contracts::SIDE,
}

const HESTON: [usize; 5] = [VARIANCE, MEAN_REVERSION, LONG_VARIANCE, VOL_OF_VOL, CORRELATION];

fn all_columns() -> Vec<Column> {
    [contracts::COLUMNS, OWN].concat()
}

/// The outputs that one word of `--greeks` stands for.
fn greeks_named(word: &str) -> Result<Vec<Output>, String> {
    let greeks = || Output::STANDARD.iter().chain(Output::HIGHER).copied();
    match word {
        "none" => Ok(Vec::new()),
        "standard" => Ok(Output::STANDARD.to_vec()),
        "all" => Ok(greeks().collect()),
        name => greeks()
            .find(|output| output.name() == name)
            .map(|output| vec![output])
            .ok_or_else(|| {
                format!(
                    "not none, standard, all, or one of {}",
                    greeks().skip(1).map(Output::name).collect::<Vec<_>>().join(", ")
                )
            }),
    }
}

pub fn command() -> Command {
    let switch = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
    };
    let greeks = Arg::new("greeks")
        .long("greeks")
        .value_name("WHICH")
        .value_delimiter(',')
        .value_parser(greeks_named)
        .default_value("standard");
    let flags = [
        greeks.help("The Greeks to append: none, standard, all, or their names"),
        switch(
            "boundary",
            "Also append each American's exercise boundary, where it has a single one",
        ),
        switch(
            "tonight",
            "Also append whether to exercise each American tonight, and what waiting a day would cost",
        ),
        switch(
            "sensitivities",
            "Also append the derivatives against the parameters of Heston's model or your own",
        ),
        own::flag("parameter", "A parameter of your own model, where the file has none"),
    ];
    file_command(
        "price",
        "Append prices and Greeks; with a quantity, also position Greeks and totals",
        solver_flags().into_iter().chain([contracts::market_flag()]).chain(flags),
        &all_columns(),
    )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine = engine(matches, |family| family.role() != Role::Policy)?;
    let mut columns = all_columns();
    let own = OwnModels::new(&engine, matches, &mut columns)?;
    if !own.is_empty() {
        // Beside a model's parameters, a vendor's implied vol is only a quote.
        columns[VOL] = columns[VOL].aliases(&[]);
    }
    let table = Table::open(matches, &columns)?;
    let layout = &table.layout;
    own.check(layout)?;
    if layout.has(MULTIPLIER) {
        layout.require(QUANTITY).context("a multiplier needs a quantity")?;
    }
    let sensitivities = matches.get_flag("sensitivities");
    let heston = match own.is_empty() {
        true => {
            sensitivities
                || HESTON
                    .iter()
                    .any(|&column| layout.has(column) && (column != VARIANCE || !layout.has(VOL)))
        }
        false => HESTON.iter().all(|&column| layout.has(column)),
    };
    let by_heston = if sensitivities && heston { Output::BY_HESTON } else { &[] };
    if heston {
        HESTON.iter().try_for_each(|&column| layout.require(column))?;
    } else if own.is_empty() && !layout.has(contracts::VOL_CURVE) {
        layout.require(VOL).with_context(|| {
            format!("each row needs a vol, or Heston's {}", Heston::NAMES.join(", "))
        })?;
    }
    let named: Vec<_> =
        matches.get_many::<Vec<Output>>("greeks").into_iter().flatten().flatten().collect();
    let greeks: Vec<_> = Output::all()
        .filter(|output| *output == Output::Price || named.contains(&output))
        .collect();
    let tonight = matches.get_flag("tonight");
    let waiting: &[_] = if tonight { &[Output::WaitingCost] } else { &[] };
    let by_own = if sensitivities && !own.is_empty() { Output::BY_PARAMETERS } else { &[] };
    let (wanted, positions) =
        ([&greeks, by_heston, waiting, by_own].concat(), layout.has(QUANTITY));
    table::append(
        table,
        &Pricing {
            engine,
            heston,
            wanted,
            greeks: greeks.len(),
            by_own: if by_own.is_empty() { 0 } else { own.names.len() },
            own,
            positions,
            tonight,
            boundary: matches.get_flag("boundary"),
        },
    )
}

struct Pricing {
    engine: Engine,
    /// Whether the file has Heston's columns.
    heston: bool,
    /// The price and the Greeks, of which there are `greeks`, and then any sensitivities and the cost of waiting.
    wanted: Vec<Output>,
    greeks: usize,
    own: OwnModels,
    /// For how many of their parameters there are columns of derivatives.
    by_own: usize,
    positions: bool,
    boundary: bool,
    tonight: bool,
}

impl Pricing {
    /// The row's option, and how many shares it is on.
    fn read(&self, row: &Row<'_>, lists: &mut Lists) -> Result<(Terms, f64), Fault> {
        let terms =
            if contracts::is_share(row) { Terms::share(row)? } else { self.option(row, lists)? };
        Ok((
            terms,
            if self.positions {
                contracts::shares(row, [QUANTITY, MULTIPLIER, SIDE])?
            } else {
                1.0
            },
        ))
    }

    fn option(&self, row: &Row<'_>, lists: &mut Lists) -> Result<Terms, Fault> {
        let mut terms = Terms::read(row, lists)?;
        if !self.own.is_empty() {
            let has_other = !row.text(VOL).is_empty()
                || !row.text(contracts::VOL_CURVE).is_empty()
                || self.heston && row.is_written(VARIANCE);
            terms.own = self.own.read(row, has_other)?.map(Box::new);
        }
        // In a mixed book a row with a vol is Black-Scholes, unless it has parameters too: the engine refuses that.
        if terms.own.is_some() {
            terms.market.vol = if row.is_written(VOL) { row.number(VOL)? } else { 0.0 };
        } else if self.heston
            && (HESTON.iter().any(|&column| row.is_written(column))
                || row.text(VOL).is_empty() && row.text(contracts::VOL_CURVE).is_empty())
        {
            let [variance, mean_reversion, long_variance, vol_of_vol, correlation] =
                HESTON.map(|column| row.number(column));
            terms.heston = Some(Heston::from_array([
                variance?,
                mean_reversion?,
                long_variance?,
                vol_of_vol?,
                correlation?,
            ]));
            terms.market.vol = if row.is_written(VOL) { row.number(VOL)? } else { 0.0 };
        } else {
            let (contract, market) = terms.with(lists);
            terms.market.vol = contracts::vol(row, VOL, &contract, &market)?;
        }
        Ok(terms)
    }

    /// The price and the Greeks, and the other outputs whose columns have their own names.
    fn named_outputs(&self) -> (&[Output], &[Output]) {
        self.wanted
            .strip_suffix(Output::BY_PARAMETERS)
            .unwrap_or(&self.wanted)
            .split_at(self.greeks)
    }

    /// Empty for an option that has no single boundary.
    fn boundary_of(&self, option: bsnn::Row<'_>) -> Result<Value<'static>, Error> {
        let (contract, market) = option?;
        match self.engine.exercise_boundary(&contract, &market) {
            Err(Error::NoSingleBoundary) => Ok(Value::Empty),
            boundary => boundary.map(Value::Number),
        }
    }
}

impl Job for Pricing {
    fn outputs(&self) -> Vec<String> {
        let (greeks, others) = self.named_outputs();
        let name = |output: &Output| output.name().to_owned();
        let positions = greeks
            .iter()
            .filter(|_| self.positions)
            .map(|output| format!("position_{}", output.name().replace("price", "value")));
        let extras =
            self.boundary.then_some("boundary").into_iter().chain(["method"]).map(String::from);
        greeks
            .iter()
            .map(name)
            .chain(positions)
            .chain(extras)
            .chain(others.iter().map(name))
            .chain(self.own.names[..self.by_own].iter().map(|name| format!("by_{name}")))
            .chain(self.tonight.then(|| "exercise_tonight".into()))
            .collect()
    }

    fn group(&self, row: &Row<'_>) -> Option<Group> {
        match self.positions.then(|| row.underlying())? {
            name if name.is_empty() => {
                row.number(contracts::SPOT).ok().map(|spot| Group::Spot(spot.to_bits()))
            }
            name => Some(Group::Named(name)),
        }
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        let mut lists = Lists::default();
        let book = answers.read(rows, |row| self.read(row, &mut lists));
        let option = |row: usize| {
            book[row].as_ref().map(|(terms, _)| terms.with(&lists)).map_err(|error| *error)
        };
        let (greeks, others) = self.named_outputs();
        self.engine.evaluate_each(&self.wanted, (0..book.len()).map(option), |row, result| {
            let values = result.and_then(|result| {
                let times = |factor: f64| {
                    move |output: &Output| Value::known(result.values[*output] * factor)
                };
                let shares = book[row].as_ref().map_or(0.0, |(_, shares)| *shares);
                let model =
                    book[row].as_ref().ok().and_then(|(terms, _)| Some(terms.own.as_ref()?.0));
                let positions = greeks.iter().filter(|_| self.positions).map(times(shares));
                let extras = self
                    .boundary
                    .then(|| self.boundary_of(option(row)))
                    .transpose()?
                    .into_iter()
                    .chain([result.method.name().into()]);
                Ok(greeks
                    .iter()
                    .map(times(1.0))
                    .chain(positions)
                    .chain(extras)
                    .chain(others.iter().map(times(1.0)))
                    .chain((0..self.by_own).map(move |name| {
                        let output = model.and_then(|model| self.own.by(model, name));
                        output.map_or(Value::Empty, |output| Value::known(result.values[output]))
                    }))
                    .chain(self.tonight.then(|| match result.values[Output::WaitingCost] {
                        cost if cost.is_nan() => Value::Empty,
                        cost => if cost > 0.0 { "yes" } else { "no" }.into(),
                    })))
            });
            answers.record(rows, row, values);
        });
    }
}
