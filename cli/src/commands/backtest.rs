//! `bsnn backtest`.

use std::borrow::Cow;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use bsnn::backtest::{self, Estimate, Observation, Strategy};
use bsnn::{Engine, Family, Hedger, Input, OptionType};
use clap::{ArgMatches, Args, Command, FromArgMatches};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::history::{self, History};
use super::{SideFile, engine, file_command};
use crate::Outcome;
use crate::table::{self, Clock, DayCount, Sheet, Value, flag_number, in_days};

/// With fewer paths than this, a risk or a standard error would mislead, and is left empty.
const FEWEST_PATHS: usize = 10;

#[derive(Args)]
#[group(skip)]
struct Flags {
    /// call or put
    #[arg(long = "type", value_name = "TYPE", value_parser = option_type)]
    option_type: OptionType,
    /// The strike; if absent, the first spot
    #[arg(long, value_parser = flag_number)]
    strike: Option<f64>,
    /// The first spot of simulated paths
    #[arg(long, value_parser = flag_number, required_unless_present = "file", conflicts_with = "file")]
    spot: Option<f64>,
    /// Years to expiry, or days as 30d; with a file, its last date if absent
    #[arg(long, required_unless_present = "file")]
    expiry: Option<String>,
    /// The volatility that the strategies assume, and that simulated paths have
    #[arg(long, value_parser = flag_number)]
    vol: Option<f64>,
    /// The first variance of simulated paths, for a policy trained on Heston paths
    #[arg(long, value_parser = flag_number, conflicts_with_all = ["vol", "file"])]
    variance: Option<f64>,
    /// The continuously compounded interest rate
    #[arg(long, value_parser = flag_number, default_value = "0")]
    rate: f64,
    /// The cost of a trade, as a share of its value: 0.001 or 0.1%
    #[arg(long, value_parser = flag_number)]
    cost: f64,
    /// Your absolute risk aversion for the whole position, per unit of money
    #[arg(long, value_parser = flag_number)]
    risk_aversion: Option<f64>,
    /// Years between trades, or days as 7d; with a file, the mean time between its dates if absent
    #[arg(long, required_unless_present = "file")]
    rebalance: Option<String>,
    /// Options held; negative if short
    #[arg(long, value_parser = flag_number, default_value = "-1")]
    quantity: f64,
    /// Shares held at the start
    #[arg(long, value_parser = flag_number, default_value = "0")]
    position: f64,
    /// How many paths to simulate
    #[arg(long, default_value_t = 20_000, conflicts_with = "file", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    paths: u32,
    /// Decides the simulated paths
    #[arg(long, default_value_t = 1, conflicts_with = "file")]
    seed: u64,
}

fn option_type(text: &str) -> Result<OptionType, &'static str> {
    Input::Type.word(text).map(|place| OptionType::ALL[place]).ok_or("not call or put")
}

pub fn command() -> Command {
    let about = "Compare no hedge, delta, Whalley-Wilmott and the learned policy on the same paths";
    let own = Flags::augment_args(Command::new("backtest"));
    let help = "A CSV file with the columns date and spot, and optionally path and variance; if absent, paths are simulated";
    let trades = SideFile::flag(
        "trades",
        "Write the trade-by-trade record of every strategy and path to this CSV file",
    );
    file_command("backtest", about, own.get_arguments().cloned().chain([trades]), history::COLUMNS)
        .allow_negative_numbers(true)
        .mut_arg("file", |file| file.required(false).help(help))
}

/// One option, and the paths to hedge it on.
struct Backtest {
    engine: Engine,
    hedger: Hedger,
    /// Empty if the paths are simulated.
    histories: Vec<History>,
    paths: usize,
    seed: u64,
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let (flags, engine) =
        (Flags::from_arg_matches(matches)?, engine(matches, |family| family == Family::Hedging)?);
    let trades = SideFile::named(matches, "trades")?;
    let policy = *engine.hedging_policy()?;
    let file = matches.get_one::<PathBuf>("file");
    let day_count = matches.get_one::<DayCount>("day_count").copied();
    let years = |name: &str, text: &Option<String>| {
        let read = |text: &str| {
            in_days(text).map_or(flag_number(text), |days| {
                Ok(flag_number(days)? / Clock::with(None, day_count).days_a_year)
            })
        };
        text.as_deref().map(read).transpose().map_err(|why| anyhow!("--{name}: {why}"))
    };
    let (expiry, rebalance) =
        (years("expiry", &flags.expiry)?, years("rebalance", &flags.rebalance)?);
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
        option_type: flags.option_type,
        spot,
        strike: flags.strike.unwrap_or(spot),
        expiry,
        vol: flags.vol.unwrap_or(0.0),
        variance: flags.variance.or(first.map(|path| path[0].variance)).unwrap_or(0.0),
        rate: flags.rate,
        cost: flags.cost,
        risk_aversion: flags.risk_aversion.unwrap_or(0.0),
        rebalance: rebalance
            .or(first.map(|path| expiry / (path.len() - 1) as f64))
            .unwrap_or_default(),
        quantity: flags.quantity,
        position: flags.position,
    };
    engine
        .hedge(&hedger)
        .map_err(|error| anyhow!(engine.explain(Family::Hedging, error)))
        .with_context(|| format!("with expiry {expiry} and rebalance {}", hedger.rebalance))?;
    let paths = if histories.is_empty() { flags.paths as usize } else { histories.len() };
    let backtest = Backtest { engine, hedger, histories, paths, seed: flags.seed };

    let summary = backtest.summary()?;
    if let Some(SideFile(record)) = &trades {
        backtest
            .write_trades(record)
            .with_context(|| format!("cannot write {}", record.display()))?;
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
        let base: u64 = Xoshiro256PlusPlus::seed_from_u64(self.seed).random();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(base ^ index as u64);
        Ok(Cow::Owned(backtest::simulate(
            &self.hedger,
            self.engine.hedging_policy()?.heston,
            &mut || rng.sample(StandardNormal),
        )))
    }

    fn name(&self, index: usize) -> String {
        self.histories
            .get(index)
            .map_or_else(|| (index + 1).to_string(), |history| history.name.clone())
    }

    fn summary(&self) -> Result<Sheet> {
        let (policy, mut sheet) = (self.engine.hedging_policy()?, Sheet::for_output());
        let figures = ["profit", "risk", "costs", "turnover", "indifference_price"]
            .map(|name| [name.to_owned(), format!("{name}_error")]);
        sheet.push(
            ["strategy", "paths"]
                .into_iter()
                .chain(figures.iter().flatten().map(String::as_str))
                .map(Value::from),
        );
        // Paths from different starts are different options, which share no price.
        let same_option = |history: &History| {
            history.observations[0].spot == self.hedger.spot
                && (history.observations[history.observations.len() - 1].time - self.hedger.expiry)
                    .abs()
                    < history::LONG_WEEKEND
        };
        let (many, count) = (self.paths >= FEWEST_PATHS, self.paths.to_string());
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
            let figures = [
                mean(|outcome| outcome.profit),
                risk,
                mean(|outcome| outcome.costs),
                mean(|outcome| outcome.turnover),
                price,
            ];
            let cells = figures.into_iter().flat_map(|figure| {
                [
                    figure.map(|figure| figure.value),
                    figure.filter(|_| many).map(|figure| figure.error),
                ]
            });
            sheet.push(
                [strategy.name().into(), count.as_str().into()]
                    .into_iter()
                    .chain(cells.map(|cell| cell.map_or(Value::Empty, Value::Number))),
            );
        }
        Ok(sheet)
    }

    fn write_trades(&self, record: &Path) -> Result<()> {
        let mut file = BufWriter::new(std::fs::File::create(record)?);
        let mut sheet = Sheet::Csv(Vec::new());
        sheet.push(
            [
                "path", "strategy", "date", "time", "spot", "lower", "upper", "traded", "position",
                "cost",
            ]
            .map(Value::from),
        );
        for index in 0..self.paths {
            let (path, name) = (self.path(index)?, self.name(index));
            for strategy in Strategy::ALL {
                let mut step = 0;
                backtest::replay(&self.engine, strategy, &self.hedger, &path, |trade| {
                    let date = self.histories.get(index).map_or("", |history| &history.dates[step]);
                    let numbers = [
                        path[step].time,
                        path[step].spot,
                        trade.band.lower,
                        trade.band.upper,
                        trade.shares,
                        trade.band.target,
                        trade.cost,
                    ];
                    let numbers = numbers.map(|number| {
                        if number.is_finite() { Value::Number(number) } else { Value::Empty }
                    });
                    sheet.push(
                        [name.as_str(), strategy.name(), date]
                            .map(Value::from)
                            .into_iter()
                            .chain(numbers),
                    );
                    step += 1;
                })?;
            }
            file.write_all(&std::mem::replace(&mut sheet, Sheet::Csv(Vec::new())).finish())?;
        }
        Ok(file.flush()?)
    }
}
