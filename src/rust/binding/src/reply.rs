//! Results and errors as R values.

use std::panic::{AssertUnwindSafe, catch_unwind};

use extendr_api::prelude::*;
use faer::MatRef;
use genokern_core::{Error, Kind, Result};

use crate::args::Args;

/// Runs a short routine on R's thread. An error or panic comes back as a value for
/// `rust_value()` to raise, because extendr would use its text as a printf format.
pub fn reply<T: Into<Robj>>(
    list: List,
    routine: impl for<'r> FnOnce(&Args<'r>) -> Result<T>,
) -> Robj {
    // SAFETY: `routine` works for any lifetime, so nothing that it borrows outlives this call.
    let args = unsafe { Args::new(list) };
    caught(|| routine(&args).map(Into::into)).unwrap_or_else(failure)
}

pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let text = owned.or(panic.downcast_ref::<&str>().copied());
        let message = format!("Internal error in genokern: {}", text.unwrap_or("no details"));
        Err(Error::new(Kind::Internal, message))
    })
}

pub fn failure(error: Error) -> Robj {
    let message = error.message.replace('\0', "\\0");
    let mut value: Robj = list!(kind = error.kind.name(), message = message).into();
    value.set_class(["genokern_failure"]).expect("a list takes a class");
    value
}

pub fn matrix(values: MatRef<'_, f64>) -> Robj {
    RMatrix::new_matrix(values.nrows(), values.ncols(), |i, j| values[(i, j)]).into()
}

/// One column of a table, with NaN as R's NA.
pub fn doubles<T>(rows: &[T], value: impl Fn(&T) -> f64) -> Vec<f64> {
    rows.iter().map(value).map(|x| if x.is_nan() { Rfloat::na().0 } else { x }).collect()
}

/// Offsets as R's positions.
pub fn from_one(offsets: &[u32]) -> Vec<i32> {
    offsets.iter().map(|&at| at as i32 + 1).collect()
}

pub fn unless_empty(values: &[f64]) -> Robj {
    if values.is_empty() { ().into() } else { values.into() }
}
