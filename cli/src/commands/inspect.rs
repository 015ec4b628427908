//! `bsnn inspect`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use bsnn::family::heston::HestonBox;
use bsnn::model::FORMAT_VERSION;
use bsnn::{Family, Model};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::Outcome;

pub fn command() -> Command {
    let models =
        Arg::new("models").value_name("MODEL").num_args(1..).value_parser(value_parser!(PathBuf));
    Command::new("inspect")
        .about("Check model files, and show their boxes and certificates")
        .arg(
            models.help(
                "A model file, or the family of a shipped model; if none, every shipped model",
            ),
        )
        .arg(
            Arg::new("model")
                .long("model")
                .value_name("FILE")
                .action(ArgAction::Append)
                .value_parser(value_parser!(PathBuf))
                .help("The same as MODEL"),
        )
        .arg(
            Arg::new("json")
                .long("json")
                .action(ArgAction::SetTrue)
                .help("Write one JSON object for each model, with its training config"),
        )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let open = |path: &PathBuf| match path
        .to_str()
        .and_then(|name| Model::shipped_named(name).ok())
        .filter(|_| !path.exists())
    {
        Some(model) => Ok(model),
        None => Model::open(path).map(Arc::new).with_context(|| path.display().to_string()),
    };
    let paths = ["models", "model"]
        .into_iter()
        .filter_map(|name| matches.get_many::<PathBuf>(name))
        .flatten();
    let mut models = paths.map(open).collect::<Result<Vec<_>>>()?;
    if models.is_empty() {
        models.extend(Family::SHIPPED.map(Model::shipped));
    }
    let describe = |model: &Arc<Model>| {
        if matches.get_flag("json") { model.to_json() } else { summary(model) }
    };
    writeln!(std::io::stdout(), "{}", models.iter().map(describe).collect::<Vec<_>>().join("\n"))?;
    Ok(Outcome::AllGood)
}

fn summary(model: &Model) -> String {
    let (metadata, family) = (model.metadata(), model.family());
    let widths = model
        .weights()
        .layers
        .iter()
        .map(|layer| format!("-{}", layer.bias.len()))
        .collect::<String>();
    let weights: usize =
        model.weights().layers.iter().map(|layer| layer.weights.len() + layer.bias.len()).sum();
    let ranges = model
        .ranges()
        .into_iter()
        .map(|(name, range)| format!("  {name:<28} {} to {}\n", range.low, range.high))
        .collect::<String>();
    let handovers = model.problem().any_domain().downcast_ref().map_or(String::new(), handovers);
    let equations = model.dynamics().map_or(String::new(), |own| {
        let terms: String =
            own.equations().map(|(key, text)| format!("  {key:<28} {text}\n")).collect();
        format!(
            "name      {}, with the parameters {}\ndynamics\n{terms}",
            own.name,
            own.names.join(", ")
        )
    });
    let text = format!(
        "family    {family} (format {FORMAT_VERSION}, formula revision {})\nchecksum  {}\nnetwork   {}{widths}, {weights} weights, seed {}\n{equations}box\n{ranges}{handovers}certificate: {}",
        model.revision(),
        model.checksum(),
        model.weights().layers.first().map_or(0, |layer| layer.weights.len() / layer.bias.len()),
        metadata.seed,
        metadata.certificate,
    );
    // A model file's own text must not drive the terminal.
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// The strikes inside a box that the solver prices.
fn handovers(domain: &HestonBox) -> String {
    let edge =
        domain.handover.map(|width| ("handover", format!("the outermost {width} deviations")));
    let doubts = domain.doubts.iter().map(|doubt| ("doubt", doubt.to_string()));
    edge.into_iter().chain(doubts).map(|(key, text)| format!("  {key:<28} {text}\n")).collect()
}
