//! The backtest of one option.

use std::borrow::Cow;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use bsnn::backtest::{self, Estimate, Observation, Strategy};
use bsnn::{Engine, Family, Hedger};
use clap::{ArgMatches, Args, Command};
use rayon::prelude::*;

use super::history::{self, History};
use super::trades::{self, Record};
use super::{FEWEST_PATHS, Flags, shocks, summary, years};
use crate::Outcome;
use crate::commands::{SideFile, engine};
use crate::table::{self, Sheet, in_days};

/// One option, and the paths to hedge it on.
struct Backtest {
    engine: Engine,
    hedger: Hedger,
    /// Empty if the paths are simulated.
    histories: Vec<History>,
    paths: usize,
    seed: u64,
}

pub(super) fn run(matches: &ArgMatches, flags: &Flags) -> Result<Outcome> {
    let engine = engine(matches, |family| family == Family::Hedging)?;
    let trades = SideFile::named(matches, "trades")?;
    let policy = *engine.hedging_policy()?;
    let file = matches.get_one::<PathBuf>("file");
    let (expiry, rebalance) = (years(matches, "expiry")?, years(matches, "rebalance")?);
    let counts_days =
        [&flags.expiry, &flags.rebalance].into_iter().flatten().any(|text| in_days(text).is_some());
    for flag in
        table::Flags::augment_args(Command::new("file")).get_arguments().filter(|_| file.is_none())
    {
        let (id, name) = (flag.get_id().as_str(), flag.get_long().unwrap_or_default());
        ensure!(
            !matches.contains_id(id) || id == "day_count" && counts_days,
            "--{name} is only for a file of prices, and these paths are simulated"
        );
    }
    ensure!(flags.vol.is_some() || policy.heston.is_some(), "--vol is needed");
    ensure!(
        flags.variance.is_some() || policy.heston.is_none() || file.is_some(),
        "--variance is needed, since the policy was trained on Heston paths"
    );
    ensure!(
        flags.risk_aversion.is_some() || !policy.risk.has_aversion(),
        "--risk-aversion is needed"
    );
    let histories = if file.is_some() {
        history::read(matches, policy.heston.is_some(), expiry, rebalance)?
    } else {
        Vec::new()
    };

    let first = histories.first().map(|history| &history.observations[..]);
    let spot = flags.spot.or(first.map(|path| path[0].spot)).unwrap_or_default();
    let expiry = first.map(|path| path[path.len() - 1].time).or(expiry).unwrap_or_default();
    let hedger = Hedger {
        option_type: flags.option_type.context("--type is needed")?,
        spot,
        strike: flags.strike.unwrap_or(spot),
        expiry,
        vol: flags.vol.unwrap_or(0.0),
        variance: flags.variance.or(first.map(|path| path[0].variance)).unwrap_or(0.0),
        rate: flags.rate,
        cost: flags.cost.context("--cost is needed")?,
        risk_aversion: flags.risk_aversion.unwrap_or(0.0),
        rebalance: rebalance.or(first.map(history::spacing)).unwrap_or_default(),
        quantity: flags.quantity,
        position: flags.position,
    };
    engine
        .hedge(&hedger)
        .map_err(|error| anyhow!(engine.explain(Family::Hedging, error)))
        .with_context(|| format!("with expiry {expiry} and rebalance {}", hedger.rebalance))?;
    let paths =
        if histories.is_empty() { flags.paths.unwrap_or(20_000) as usize } else { histories.len() };
    let backtest = Backtest { engine, hedger, histories, paths, seed: flags.seed };

    let summary = backtest.summary()?;
    if let Some(file) = &trades {
        trades::write(file, &[], paths, |index, record| backtest.record(index, record))?;
    }
    std::io::stdout().write_all(&summary.finish())?;
    Ok(Outcome::AllGood)
}

impl Backtest {
    /// A path. A simulated one is drawn again each time, so that none need be kept.
    fn path(&self, index: usize) -> Result<Cow<'_, [Observation]>> {
        if let Some(history) = self.histories.get(index) {
            return Ok(Cow::Borrowed(&history.observations));
        }
        Ok(Cow::Owned(backtest::simulate(
            &self.hedger,
            self.engine.hedging_policy()?.heston,
            &mut shocks(self.seed, index),
        )))
    }

    fn name(&self, index: usize) -> String {
        self.histories
            .get(index)
            .map_or_else(|| (index + 1).to_string(), |history| history.name.clone())
    }

    fn summary(&self) -> Result<Sheet> {
        let (policy, mut rows) = (self.engine.hedging_policy()?, Vec::new());
        // Paths from different starts are different options, which share no price.
        let same_option = |history: &History| {
            history.observations[0].spot == self.hedger.spot
                && (history.observations[history.observations.len() - 1].time - self.hedger.expiry)
                    .abs()
                    < history::LONG_WEEKEND
        };
        let many = self.paths >= FEWEST_PATHS;
        for strategy in Strategy::ALL {
            let replay = |index| {
                backtest::replay(&self.engine, strategy, &self.hedger, &self.path(index)?, drop)
                    .map_err(|error| anyhow!(self.engine.explain(Family::Hedging, error)))
                    .with_context(|| format!("on path {:?}", self.name(index)))
            };
            let outcomes =
                (0..self.paths).into_par_iter().map(replay).collect::<Result<Vec<_>>>()?;
            let mean = |figure: fn(&backtest::Outcome) -> f64| {
                Some(Estimate::mean(outcomes.iter().map(figure)))
            };
            let risk = many.then(|| backtest::assess(policy, &self.hedger, &outcomes).risk());
            let price = risk
                .filter(|_| self.histories.iter().all(same_option))
                .map(|risk| backtest::indifference_price(policy, &self.hedger, risk));
            rows.push([
                mean(|outcome| outcome.profit),
                risk,
                mean(|outcome| outcome.costs),
                mean(|outcome| outcome.turnover),
                price,
            ]);
        }
        Ok(summary(
            Sheet::for_output(),
            ["profit", "risk", "costs", "turnover", "indifference_price"],
            self.paths,
            &rows,
        ))
    }

    fn record(&self, index: usize, record: &mut Record) -> Result<()> {
        let (path, name) = (self.path(index)?, self.name(index));
        for strategy in Strategy::ALL {
            let mut step = 0;
            backtest::replay(&self.engine, strategy, &self.hedger, &path, |trade| {
                let date = self.histories.get(index).map_or("", |history| &history.dates[step]);
                record.add(&name, strategy, (date, path[step].time, path[step].spot), trade, &[]);
                step += 1;
            })?;
        }
        Ok(())
    }
}
