//! The columns of the models of your own that `--model` has loaded.

use anyhow::{Context, Result, ensure};
use bsnn::{Engine, MAX_PARAMETERS, Output, Parameters};
use clap::{Arg, ArgAction, ArgMatches};

use crate::table::{Column, Fault, Kind, Layout, Row, Status, flag_number};

/// The flag `--parameter`, or another that takes a parameter's name and value.
pub fn flag(name: &'static str, help: &'static str) -> Arg {
    let pair = |text: &str| {
        let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
        flag_number(value)
            .map(|value| (name.trim().to_owned(), value))
            .map_err(|why| why.to_string())
    };
    Arg::new(name)
        .long(name)
        .value_name("NAME=VALUE")
        .value_delimiter(',')
        .action(ArgAction::Append)
        .value_parser(pair)
        .help(help)
}

/// The values that such a flag gives, at the places of their names.
pub fn values(matches: &ArgMatches, flag: &str, names: &[&str]) -> Result<Vec<Option<f64>>> {
    let mut values = vec![None; names.len()];
    for (name, value) in matches.get_many::<(String, f64)>(flag).into_iter().flatten() {
        let place = names.iter().position(|other| other.eq_ignore_ascii_case(name));
        let place = place.with_context(|| match names {
            [] => format!("--{flag} needs a model of your own, from --model"),
            _ => format!("--{flag}: {name:?} is not one of the parameters {}", names.join(", ")),
        })?;
        ensure!(values[place].replace(*value).is_none(), "--{flag} names {name} twice");
    }
    Ok(values)
}

#[derive(Default)]
pub struct OwnModels {
    /// Every parameter of any of them, once.
    pub names: Vec<&'static str>,
    /// Each one's name, and where its parameters are among those.
    models: Vec<(String, Vec<usize>)>,
    /// The place of the column `model`, which the parameters' columns follow.
    first: usize,
    /// What `--parameter` gives.
    defaults: Vec<Option<f64>>,
}

impl OwnModels {
    /// Adds the engine's models' columns to a command's. Their names outrank any other's.
    pub fn new(engine: &Engine, matches: &ArgMatches, columns: &mut Vec<Column>) -> Result<Self> {
        let mut own = Self { first: columns.len(), ..Self::default() };
        for model in engine.own_models().filter_map(|model| model.dynamics()) {
            let place = |name: &String| {
                own.names.iter().position(|other| other.eq_ignore_ascii_case(name)).unwrap_or_else(
                    || {
                        own.names.push(name.clone().leak());
                        own.names.len() - 1
                    },
                )
            };
            let places = model.names.iter().map(place).collect();
            own.models.push((model.name.clone(), places));
        }
        own.defaults = values(matches, "parameter", &own.names)?;
        if !own.models.is_empty() {
            let mut added =
                vec![Column::new("model", Kind::Word, "The row's model").optional().unfilled()];
            for name in &own.names {
                let mut column =
                    Column::new(name, Kind::Number, "A parameter").optional().unfilled();
                // It takes over the flag of a column whose name it has.
                if let Some(other) = columns.iter_mut().find(|other| other.is_named(name)) {
                    column = other.displaced_by(column);
                }
                added.push(column);
            }
            columns.extend(added);
        }
        Ok(own)
    }

    pub fn is_empty(&self) -> bool {
        self.models.is_empty()
    }

    fn column(&self, name: usize) -> usize {
        self.first + 1 + name
    }

    /// Stops the run unless the file can give some model all of its parameters.
    pub fn check(&self, layout: &Layout) -> Result<()> {
        let lacking = |places: &[usize]| {
            places
                .iter()
                .copied()
                .find(|&name| self.defaults[name].is_none() && !layout.has(self.column(name)))
        };
        if let Some((model, places)) = self
            .models
            .first()
            .filter(|_| self.models.iter().all(|(_, places)| lacking(places).is_some()))
        {
            let name = self.names[lacking(places).unwrap_or_default()];
            anyhow::bail!(
                "the file has no column {name}, a parameter of {model}: name its header with --column {name}=HEADER, or give a value with --parameter {name}=VALUE"
            );
        }
        Ok(())
    }

    /// The row's model, as its place among these, and its parameters. A row that has none of them, and whose
    /// option `has_other` dynamics, has `None`.
    pub fn read(
        &self,
        row: &Row<'_>,
        has_other: bool,
    ) -> Result<Option<(usize, Parameters)>, Fault> {
        let written = |name: &usize| row.is_written(self.column(*name));
        let given = |name: &usize| {
            self.defaults[*name].is_some() || !row.text(self.column(*name)).is_empty()
        };
        let names =
            || self.models.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let is_any_written = (0..self.names.len()).any(|name| written(&name));
        let named = self
            .models
            .iter()
            .position(|(name, _)| name.eq_ignore_ascii_case(row.text(self.first)));
        let model = match named {
            Some(model) => model,
            None if has_other && !is_any_written => return Ok(None),
            None if row.is_written(self.first) => {
                return Err(row.fault(
                    self.first,
                    Status::Refused(bsnn::Cause::NoModel),
                    format!("not one of {}", names()),
                ));
            }
            None if self.models.len() == 1 => 0,
            None => {
                // The one that has just the parameters that the row has.
                let fits = |&model: &usize| {
                    let places = &self.models[model].1;
                    places.iter().all(given)
                        && (0..self.names.len()).filter(written).all(|name| places.contains(&name))
                };
                match (0..self.models.len()).filter(fits).collect::<Vec<_>>()[..] {
                    [model] => model,
                    _ => {
                        return Err(row.fault(
                            self.first,
                            Status::Missing,
                            format!(
                                "the row's parameters do not say which of {} it is under",
                                names()
                            ),
                        ));
                    }
                }
            }
        };
        let ((name, places), mut values) = (&self.models[model], [0.0; MAX_PARAMETERS]);
        for (value, &place) in values.iter_mut().zip(places) {
            let column = self.column(place);
            *value = row
                .optional(column)?
                .or(self.defaults[place])
                .map_or_else(|| row.number(column), Ok)?;
        }
        Ok(Some((model, Parameters::new(name, &values).map_err(|error| row.refusal(error))?)))
    }

    /// The output that is a model's derivative against the parameter at this place in `names`.
    pub fn by(&self, model: usize, name: usize) -> Option<Output> {
        self.models[model]
            .1
            .iter()
            .position(|place| *place == name)
            .map(|place| Output::BY_PARAMETERS[place])
    }
}
