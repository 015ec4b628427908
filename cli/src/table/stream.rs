//! Runs a command over a file in bounded memory: while the cores answer one block of rows, the
//! previous block is written and the next is read.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use rayon::prelude::*;

use super::cells::{Fault, Layout, Row};
use super::columns::{Kind, simplified};
use super::numbers::DecimalMark;
use super::reader::{Record, used_fields};
use super::writer::{Sheet, Value};
use super::{Table, stop_at, tell};
use crate::Outcome;

const BLOCK_ROWS: usize = 8192;
const TASK_ROWS: usize = 128;
/// How many bad rows are named on standard error. Every one is named in its `status`.
const FAULTS_TOLD: usize = 20;

/// A command that appends results to each row.
pub trait Job: Sync {
    /// The names of the results. Those that begin with `position_` are totalled.
    fn outputs(&self) -> Vec<String>;

    /// Gives every row its results or a fault.
    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers);
}

/// The results of some rows.
pub struct Answers {
    width: usize,
    values: Vec<Value<'static>>,
    faults: Vec<Option<Fault>>,
}

impl Answers {
    /// Sets a row's results, from the one at `first` on.
    #[inline]
    pub fn set(
        &mut self,
        row: usize,
        first: usize,
        values: impl IntoIterator<Item = Value<'static>>,
    ) {
        self.values[row * self.width..][first..self.width]
            .iter_mut()
            .zip(values)
            .for_each(|(slot, value)| *slot = value);
    }

    /// Marks a row as bad, unless it already is.
    pub fn fail(&mut self, row: usize, fault: Fault) {
        self.faults[row].get_or_insert(fault);
    }

    /// Reads each row, marking those that cannot be. They are `Err` for the engine to pass over.
    pub fn read<T>(
        &mut self,
        rows: &[Row<'_>],
        mut read: impl FnMut(&Row<'_>) -> Result<T, Fault>,
    ) -> Vec<Result<T, bsnn::Error>> {
        let each = |(index, row): (usize, &Row<'_>)| {
            row.check_width().and_then(|()| read(row)).map_err(|fault| {
                self.fail(index, fault);
                bsnn::Error::InvalidArgument
            })
        };
        rows.iter().enumerate().map(each).collect()
    }

    /// Records what the engine said of a row.
    #[inline]
    pub fn record<V: IntoIterator<Item = Value<'static>>>(
        &mut self,
        rows: &[Row<'_>],
        row: usize,
        result: Result<V, bsnn::Error>,
    ) {
        match result {
            Ok(values) => self.set(row, 0, values),
            Err(error) => self.fail(row, rows[row].refusal(error)),
        }
    }
}

/// Some rows, answered and ready to write.
struct Finished {
    sheet: Sheet,
    faults: Vec<(u64, Fault)>,
    sums: Vec<f64>,
}

fn finish(job: &impl Job, layout: &Layout, records: &[Record], width: usize) -> Finished {
    let rows: Vec<_> = records.iter().map(|record| Row { layout, record }).collect();
    let mut answers = Answers {
        width,
        values: vec![Value::Empty; width * rows.len()],
        faults: vec![None; rows.len()],
    };
    job.answer(&rows, &mut answers);

    let mut finished =
        Finished { sheet: Sheet::for_output(), faults: Vec::new(), sums: vec![0.0; width] };
    for ((record, values), fault) in
        records.iter().zip(answers.values.chunks(width)).zip(answers.faults)
    {
        let rewritten = rewritten_cells(layout, record);
        let kept = |field: usize| {
            Value::Text(
                rewritten
                    .iter()
                    .find(|cell| cell.0 == field)
                    .map_or(record.fields.get(field).unwrap_or_default(), |cell| &cell.1),
            )
        };
        let status = fault.as_ref().map(Fault::describe);
        finished.sheet.push(
            (0..layout.width)
                .map(kept)
                .chain(values.iter().copied())
                .chain([status.as_deref().unwrap_or("ok").into()]),
        );
        for (sum, value) in finished.sums.iter_mut().zip(values) {
            *sum += if let Value::Number(number) = value { *number } else { 0.0 };
        }
        finished.faults.extend(fault.map(|fault| (record.line, fault)));
    }
    finished
}

/// The input cells that cannot go out as they came in.
fn rewritten_cells(layout: &Layout, record: &Record) -> Vec<(usize, Vec<u8>)> {
    let mut cells = Vec::new();
    let fields = &record.fields;
    if fields.len() > layout.width && used_fields(fields) > layout.width {
        // Surplus cells join the last, so that nothing is lost and the results stay in their columns.
        cells.push((
            layout.width - 1,
            fields.iter().skip(layout.width - 1).collect::<Vec<_>>().join(&b','),
        ));
    }
    if layout.decimal_mark == Some(DecimalMark::Comma) {
        // The results have decimal points, and a file must not mix the two.
        for source in layout.sources.iter().filter(|source| source.column.kind != Kind::Word) {
            let text = Row { layout, record }.cell(source);
            if text.contains([',', '.'])
                && text
                    .split([' ', ':'])
                    .any(|part| super::numbers::read(part, DecimalMark::Comma).is_some())
            {
                let as_point = |part: &str| {
                    if super::numbers::read(part.trim_end_matches([' ', ':']), DecimalMark::Comma)
                        .is_some()
                    {
                        part.replace('.', "").replace(',', ".")
                    } else {
                        part.to_owned()
                    }
                };
                cells.extend(source.field.map(|field| {
                    (
                        field,
                        text.split_inclusive([' ', ':'])
                            .map(as_point)
                            .collect::<String>()
                            .into_bytes(),
                    )
                }));
            }
        }
    }
    cells
}

/// The input's headers and then the results'. An input named like a result gets a prefix.
fn header(table: &Table, outputs: &[String]) -> Sheet {
    let appended: Vec<_> = outputs.iter().map(String::as_str).chain(["status"]).collect();
    let mut names: Vec<Vec<u8>> = table.reader.header.iter().map(<[u8]>::to_vec).collect();
    for index in 0..names.len() {
        let mut clashes = appended
            .iter()
            .any(|output| simplified(output.as_bytes()) == simplified(&names[index]));
        while clashes {
            names[index].splice(..0, *b"input_");
            clashes = names.iter().filter(|name| **name == names[index]).count() > 1;
        }
    }
    let mut sheet = Sheet::for_output();
    sheet.push(
        names.iter().map(|name| Value::Text(name)).chain(appended.into_iter().map(Value::from)),
    );
    sheet
}

/// Writes every row of the table with the job's results appended.
pub fn append(table: Table, job: &impl Job) -> Result<Outcome> {
    let outputs = job.outputs();
    if std::io::stdout().is_terminal() {
        table.reader.progress.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }
    let mut unwritten = vec![header(&table, &outputs)];
    let Table { mut reader, layout, first_rows: mut block } = table;
    let (mut next, mut widths, mut totals) = (Vec::new(), Vec::new(), vec![0.0; outputs.len()]);
    let (mut rows, mut failures) = (0, 0);
    let mut write = |sheets: Vec<Sheet>| {
        sheets.iter().for_each(|sheet| sheet.measure(&mut widths));
        let mut output = std::io::stdout().lock();
        sheets
            .into_iter()
            .try_for_each(|sheet| output.write_all(&sheet.render(&widths)))
            .and_then(|()| output.flush())
    };
    let mut unreadable = Ok(());
    while !block.is_empty() && unreadable.is_ok() {
        // The header waits for the first block, which may yet stop the run.
        let ready = if rows == 0 { Vec::new() } else { std::mem::take(&mut unwritten) };
        let ((written, read), finished): (_, Vec<_>) = rayon::join(
            || (write(ready), reader.fill(&mut next, BLOCK_ROWS)),
            || {
                block
                    .par_chunks(TASK_ROWS)
                    .map(|records| finish(job, &layout, records, outputs.len()))
                    .collect()
            },
        );
        written?;
        unreadable = read;
        if let Some((line, fault)) =
            finished.iter().flat_map(|part| &part.faults).find(|(_, fault)| fault.stops_run)
        {
            return Err(stop_at(*line, fault));
        }
        for Finished { sheet, faults, sums } in finished {
            for (line, fault) in faults.iter().take(FAULTS_TOLD.saturating_sub(failures)) {
                reader.progress.suspend(|| tell(format_args!("line {line}, {}", fault.describe())));
            }
            failures += faults.len();
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            unwritten.push(sheet);
        }
        rows += block.len();
        std::mem::swap(&mut block, &mut next);
    }
    write(unwritten)?;
    reader.progress.finish_and_clear();
    unreadable?;

    for (name, total) in
        outputs.iter().zip(totals).filter(|(name, _)| name.starts_with("position_"))
    {
        tell(format_args!(
            "total {name}{}: {total}",
            if failures > 0 { " of the good rows" } else { "" }
        ));
    }
    if failures > 0 {
        tell(format_args!("{failures} of {rows} rows failed; the status column says why"));
    }
    Ok(if failures > 0 { Outcome::SomeFailed } else { Outcome::AllGood })
}
