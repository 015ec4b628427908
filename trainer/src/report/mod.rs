//! The HTML report of a model: one file, with its plots inline.

pub mod allocation;
pub mod hedging;
mod plot;
pub mod surface;

use std::fmt::Write;

use anyhow::Result;
use bsnn::Model;
use bsnn::model::Certificate;

use crate::config::Config;
use crate::families::recipe;
use plot::{Axes, Curve};

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#1c2330;max-width:1160px;margin:2em auto;padding:0 1em}\
    h2{margin-top:1.6em;border-bottom:1px solid #d5d9e0}\
    table{border-collapse:collapse;margin-bottom:1em}th,td{padding:.15em 1.6em .15em 0;text-align:left;font-variant-numeric:tabular-nums}\
    main{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,480px),1fr));gap:1.5em}\
    figure{margin:0}figcaption{color:#596273}figcaption b{color:#1c2330}svg{width:100%;height:auto}\
    pre{background:#f4f5f7;padding:1em;overflow:auto}code{overflow-wrap:anywhere}";

/// A plot and what it shows.
pub struct Figure {
    title: String,
    caption: String,
    svg: String,
}

impl Figure {
    fn new(title: impl Into<String>, caption: impl Into<String>, svg: String) -> Self {
        Self { title: title.into(), caption: caption.into(), svg }
    }
}

/// Text from a config or a model file stays text.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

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
    let (family, metadata) = (model.family(), model.metadata());
    let mut html = format!(
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\
         <title>bsnn: {family}</title><style>{STYLE}</style><h1>{family}</h1>\
         <p>Seed {}. Checksum <code>{}</code>.<h2>Certificate</h2>\
         <p>Scaled errors of the serving kernel on {} that training never saw, against {}. \
         Each max comes from a search that starts at the worst points. They are measurements, not bounds.\
         <table><tr><th>error<th>mean<th>rms<th>p99<th>max",
        metadata.seed,
        model.checksum(),
        certificate.sample(),
        escaped(&certificate.reference),
    );
    for (name, errors) in &certificate.errors {
        write!(
            html,
            "<tr><td>{}<td>{:.1e}<td>{:.1e}<td>{:.1e}<td>{:.1e}",
            escaped(name),
            errors.mean,
            errors.rms,
            errors.p99,
            errors.max
        )?;
    }
    if !certificate.violations.is_empty() {
        html.push_str("</table><table><tr><th>condition<th>worst violation");
    }
    for (name, worst) in &certificate.violations {
        write!(html, "<tr><td>{}<td>{worst:.1e}", escaped(name))?;
    }
    html.push_str("</table><h2>Plots</h2><main>");
    for Figure { title, caption, svg } in figures {
        write!(
            html,
            "<figure>{svg}<figcaption><b>{}.</b> {}</figcaption></figure>",
            escaped(&title),
            escaped(&caption)
        )?;
    }
    write!(html, "</main><h2>Training config</h2><pre>{}</pre></html>", escaped(&metadata.config))?;
    Ok(html)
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
