//! The HTML report of a model: one file, with its plots inline.

pub mod allocation;
pub(crate) mod book;
pub(crate) mod dynamics;
pub mod hedging;
pub mod surface;

use std::iter::once;

use anyhow::Result;
use bsnn::Model;
use bsnn::model::Certificate;

use crate::config::Config;
use crate::families::recipe;
pub use bsnn_report::Figure;
use bsnn_report::Page;
use bsnn_report::plot::{self, Axes, Curve};

/// The report. `losses` is empty for a model that was not just trained.
pub fn page(
    model: &Model,
    config: &Config,
    certificate: &Certificate,
    losses: &[f64],
) -> Result<String> {
    let mut figures = (recipe(model.family()).judge.figures)(model, config)?;
    if !losses.is_empty() {
        figures.insert(0, loss_figure(losses)?);
    }
    let (metadata, mut page) = (model.metadata(), Page::new(model.name()));
    page.paragraph(&format!("Seed {}. Checksum {}.", metadata.seed, model.checksum()));
    page.heading("Certificate").paragraph(&format!(
        "Scaled errors of the serving kernel on {} that training never saw, against {}. \
         Each max comes from a search that starts at the worst points. They are measurements, not bounds.",
        certificate.sample(),
        certificate.reference,
    ));
    let header = |names: &[&str]| once(names.iter().map(|name| name.to_string()).collect());
    let row = |name: &String, numbers: &[f64]| {
        once(name.clone()).chain(numbers.iter().map(|number| format!("{number:.1e}"))).collect()
    };
    let errors = certificate
        .errors
        .iter()
        .map(|(name, errors)| row(name, &[errors.mean, errors.rms, errors.p99, errors.max]));
    page.table(header(&["error", "mean", "rms", "p99", "max"]).chain(errors));
    if !certificate.violations.is_empty() {
        let violations = certificate.violations.iter().map(|(name, worst)| row(name, &[*worst]));
        page.table(header(&["condition", "worst violation"]).chain(violations));
    }
    page.heading("Plots").figures(figures).heading("Training config").listing(&metadata.config);
    Ok(page.finish())
}

fn loss_figure(losses: &[f64]) -> Result<Figure> {
    let window = losses.len().div_ceil(200);
    // Squared residuals span many decades; a utility can be negative.
    let logarithmic = losses.iter().all(|&loss| loss > 0.0);
    let mean = |(index, losses): (usize, &[f64])| {
        let mean = losses.iter().sum::<f64>() / losses.len() as f64;
        ((index * window) as f64, if logarithmic { mean.log10() } else { mean })
    };
    let curve = Curve::line("", 0, losses.chunks(window).enumerate().map(mean).collect());
    let svg = plot::lines(Axes("step", if logarithmic { "log₁₀ loss" } else { "loss" }), &[curve])?;
    Ok(Figure::new(
        "Loss",
        format!("On each step's fresh draw, averaged over windows of {window}."),
        svg,
    ))
}
