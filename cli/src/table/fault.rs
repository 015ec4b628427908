//! Why a row has no answer.

use bsnn::Cause;

/// What goes in the `status` column of a bad row.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// The row has too many or too few cells.
    Misaligned,
    Missing,
    Unreadable,
    Expired,
    /// The bid is above the ask.
    Crossed,
    /// The bid and the ask are zero, or the one that is needed is.
    NoQuote,
    /// The file of markets lacks its underlying.
    NoMarket,
    Refused(Cause),
}

impl Status {
    pub const INVALID: Self = Self::Refused(Cause::Invalid);

    pub fn name(self) -> &'static str {
        match self {
            Self::Misaligned => "misaligned",
            Self::Missing => "missing",
            Self::Unreadable => "unreadable",
            Self::Expired => "expired",
            Self::Crossed => "crossed",
            Self::NoQuote => "no_quote",
            Self::NoMarket => "no_market",
            Self::Refused(cause) => cause.name(),
        }
    }
}

#[derive(Clone)]
pub struct Fault {
    /// `None` if it puts the reading of the whole file in doubt, so that the run must stop.
    pub status: Option<Status>,
    /// The column and the value at fault.
    pub cell: Option<(&'static str, String)>,
    pub why: String,
}

impl Fault {
    /// A fault of a whole row.
    pub fn new(status: Status, why: String) -> Self {
        Self { status: Some(status), cell: None, why }
    }

    pub fn stops_run(&self) -> bool {
        self.status.is_none()
    }

    /// The `status` and the `detail` of a row with this fault, or with none.
    pub fn cells(fault: Option<&Self>) -> (&'static str, String) {
        (
            fault.and_then(|fault| fault.status).map_or("ok", Status::name),
            fault.map(Self::describe).unwrap_or_default(),
        )
    }

    pub fn describe(&self) -> String {
        match &self.cell {
            Some((column, value)) => format!(
                "column {column}, value {:?}: {}",
                value.chars().take(60).collect::<String>(),
                self.why
            ),
            None => self.why.clone(),
        }
    }
}
