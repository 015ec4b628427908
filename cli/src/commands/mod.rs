//! The subcommands.

mod allocate;
mod backtest;
mod books;
mod calibrate;
mod chains;
mod contracts;
mod forwards;
mod hedge;
mod hedge_book;
mod implied_vol;
mod inspect;
mod own;
mod price;
mod quotes;
mod risk;
mod side_file;
mod smiles;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bsnn::family::Role;
use bsnn::{Engine, Family, Model};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use side_file::SideFile;

use crate::Outcome;
use crate::table::{Column, Options};

type Run = fn(&ArgMatches) -> Result<Outcome>;

fn all() -> Vec<(Command, Run)> {
    vec![
        (price::command(), price::run),
        (implied_vol::command(), implied_vol::run),
        (forwards::command(), forwards::run),
        (risk::command(), risk::run),
        (allocate::command(), allocate::run),
        (calibrate::command(), calibrate::run),
        (hedge::command(), hedge::run),
        (hedge_book::command(), hedge_book::run),
        (backtest::command(), backtest::run),
        (inspect::command(), inspect::run),
    ]
}

pub fn interface() -> Command {
    Command::new("bsnn")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Option prices, Greeks and hedges for CSV files")
        .after_help("Exit status: 0 if every row is good, 1 if some failed (the rest are written), 2 if the run could not be done.")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(all().into_iter().map(|(command, _)| command))
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let (name, matches) = matches.subcommand().context("no command")?;
    let (_, run) = all()
        .into_iter()
        .find(|(command, _)| command.get_name() == name)
        .context("unknown command")?;
    run(matches)
}

/// A command that reads a file with these columns and takes `--model`, after its own `flags`.
fn file_command(
    name: &'static str,
    about: &'static str,
    flags: impl IntoIterator<Item = Arg>,
    columns: &[Column],
) -> Command {
    let model = Arg::new("model")
        .long("model")
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .action(ArgAction::Append);
    Options::attach(
        Command::new(name)
            .about(about)
            .arg(model.help(
                "Use this model in place of the shipped one of its family, or add one of your own",
            ))
            .args(flags),
        columns,
    )
}

fn solver_flags() -> [Arg; 2] {
    let help = "Use the solvers only where no network is certified, in place of the networks, or not at all";
    let solver = Arg::new("solver")
        .long("solver")
        .value_name("WHEN")
        .value_parser(["when-needed", "always", "never"])
        .default_value("when-needed")
        .help(help);
    let refinement = Arg::new("refinement")
        .long("refinement")
        .value_name("TIMES")
        .value_parser(value_parser!(u8).range(1..=bsnn::MAX_REFINEMENT as i64));
    [
        solver,
        refinement
            .help("Make the lattice and the grid this many times as fine, to audit an answer"),
    ]
}

/// Whether a family prices under Black-Scholes.
fn prices_by_vol(family: Family) -> bool {
    matches!(family.role(), Role::Surface { heston: false, .. })
}

/// The engine that `--model` and `--solver` ask for, in a command that `uses` some families.
fn engine(matches: &ArgMatches, uses: impl Fn(Family) -> bool) -> Result<Engine> {
    let (mut engine, mut replaced) = (Engine::new(), Vec::new());
    for path in matches.get_many::<PathBuf>("model").into_iter().flatten() {
        let model = Model::open(path).with_context(|| path.display().to_string())?;
        ensure!(
            !replaced.iter().any(|name| name == model.name()),
            "--model is given twice for the {} {}",
            model.name(),
            if model.dynamics().is_some() { "model" } else { "family" }
        );
        ensure!(
            uses(model.family()),
            "--model {}: this command has no use for a {} model",
            path.display(),
            model.family()
        );
        replaced.push(model.name().to_owned());
        engine = engine.with_model(model);
    }
    let solver_use =
        matches.try_get_one::<String>("solver").ok().flatten().and_then(|name| name.parse().ok());
    let refinement = matches
        .try_get_one::<u8>("refinement")
        .ok()
        .flatten()
        .map_or(1, |times| usize::from(*times));
    let engine = engine.with_solver_use(solver_use.unwrap_or_default());
    Ok(engine.with_refinement(refinement)?.with_shared_solves())
}

/// Declares a command's columns, and a constant for each one's place after those of a shared list.
macro_rules! columns {
    ($list:ident after $first:expr; $($place:ident = $column:expr,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "only numbers the constants")]
        enum Place { $($place),* }
        $(pub const $place: usize = $first + Place::$place as usize;)*
        pub const $list: &[$crate::table::Column] = &[$($column),*];
    };
}
use columns;
