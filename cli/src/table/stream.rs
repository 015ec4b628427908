//! Runs a command over a file in bounded memory: while the cores answer one block of rows, the
//! previous block is written and the next is read.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use rayon::prelude::*;

use super::cells::{Layout, Row};
use super::columns::simplified;
use super::echo::rewritten_cells;
use super::fault::Fault;
use super::reader::Record;
use super::totals::{Group, Totals};
use super::writer::{Sheet, Value};
use super::{FAULTS_TOLD, Table, stop_at, tell};
use crate::Outcome;

const BLOCK_ROWS: usize = 8192;
const TASK_ROWS: usize = 128;
/// A command that appends results to each row.
pub trait Job: Sync {
    /// The names of the results.
    fn outputs(&self) -> Vec<String>;

    /// A good row's underlying, if the results that begin with `position_` are to be totalled.
    fn group(&self, _row: &Row<'_>) -> Option<Group> {
        None
    }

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
            row.check_whole().and_then(|()| read(row)).map_err(|fault| {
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
    totals: Totals,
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
        Finished { sheet: Sheet::for_output(), faults: Vec::new(), totals: Totals::default() };
    for ((record, values), fault) in
        records.iter().zip(answers.values.chunks(width)).zip(answers.faults)
    {
        if fault.as_ref().is_some_and(Fault::stops_run) {
            finished.faults.extend(fault.map(|fault| (record.line, fault)));
            break;
        }
        let rewritten = rewritten_cells(layout, record);
        let kept = |field: usize| {
            Value::Text(
                rewritten
                    .iter()
                    .find(|cell| cell.0 == field)
                    .map_or(record.fields.get(field).unwrap_or_default(), |cell| &cell.1),
            )
        };
        let (status, detail) = Fault::cells(fault.as_ref());
        finished.sheet.push(
            (0..layout.width)
                .map(kept)
                .chain(values.iter().copied())
                .chain([status.into(), detail.as_str().into()]),
        );
        if fault.is_none()
            && let Some(group) = job.group(&Row { layout, record })
        {
            finished.totals.add(group, values);
        }
        finished.faults.extend(fault.map(|fault| (record.line, fault)));
    }
    finished
}

/// The input's headers and then the results'. An input named like a result gets a prefix.
fn header(table: &Table, outputs: &[String]) -> Sheet {
    let appended: Vec<_> = outputs.iter().map(String::as_str).chain(["status", "detail"]).collect();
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
    let (mut next, mut widths, mut totals) = (Vec::new(), Vec::new(), Totals::default());
    let (mut rows, mut failures) = (0, 0);
    let mut write = |sheets: Vec<Sheet>| {
        sheets.iter().for_each(|sheet| sheet.measure(&mut widths));
        let mut output = std::io::stdout().lock();
        sheets
            .into_iter()
            .try_for_each(|sheet| output.write_all(&sheet.render(&widths)))
            .and_then(|()| output.flush())
    };
    // What ends the run early. The rows before it are still written, unless they are all in the first block.
    let mut ending = Ok(());
    while !block.is_empty() {
        let ready = if rows == 0 { Vec::new() } else { std::mem::take(&mut unwritten) };
        next.truncate(if ending.is_ok() { BLOCK_ROWS } else { 0 });
        let ((written, read), finished): (_, Vec<_>) = rayon::join(
            || {
                (
                    write(ready),
                    if ending.is_ok() { reader.fill(&mut next, BLOCK_ROWS) } else { Ok(()) },
                )
            },
            || {
                block
                    .par_chunks(TASK_ROWS)
                    .map(|records| finish(job, &layout, records, outputs.len()))
                    .collect()
            },
        );
        written?;
        let read_whole = read.is_ok();
        ending = ending.and(read);
        for Finished { sheet, mut faults, totals: sums } in finished {
            let stop = faults
                .pop_if(|(_, fault)| fault.stops_run())
                .map(|(line, fault)| stop_at(line, &fault));
            for (line, fault) in faults.iter().take(FAULTS_TOLD.saturating_sub(failures)) {
                reader.progress.suspend(|| tell(format_args!("line {line}, {}", fault.describe())));
            }
            failures += faults.len();
            totals.merge(sums);
            unwritten.push(sheet);
            if let Some(stop) = stop {
                (ending, next) = (Err(stop), Vec::new());
                break;
            }
        }
        // A bad row may have been the one that needed a flag.
        if ending.is_ok() && next.is_empty() && failures == 0 {
            ending = layout.check_flags_used();
        }
        if rows == 0 && next.is_empty() && read_whole {
            std::mem::replace(&mut ending, Ok(()))?;
        }
        rows += block.len();
        std::mem::swap(&mut block, &mut next);
    }
    write(unwritten)?;
    reader.progress.finish_and_clear();
    ending?;

    totals.tell(&outputs, failures > 0);
    if failures > 0 {
        tell(format_args!(
            "{failures} of {rows} rows failed; the columns status and detail say why"
        ));
    }
    Ok(if failures > 0 { Outcome::SomeFailed } else { Outcome::AllGood })
}
