//! Results and errors as R values.

use std::panic::{AssertUnwindSafe, catch_unwind};

use extendr_api::prelude::*;
use faer::MatRef;
use genokern_core::{Error, Kind, Result};

use crate::args::Args;

/// Runs a short routine on R's thread. An error or panic comes back as a value for
/// `rust_value()` to raise, because extendr would use its text as a printf format.
pub fn reply<T: Into<Robj>>(args: List, routine: impl FnOnce(&Args) -> Result<T>) -> Robj {
    caught(|| routine(&Args(args)).map(Into::into)).unwrap_or_else(failure)
}

pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let text = owned.or(panic.downcast_ref::<&str>().copied());
        let message = format!("Internal error in genokern: {}", text.unwrap_or("no details"));
        Err(Error::new(Kind::Internal, message))
    })
}

fn failure(error: Error) -> Robj {
    let message = error.message.replace('\0', "\\0");
    let mut value: Robj = list!(kind = error.kind.name(), message = message).into();
    value.set_class(["genokern_failure"]).expect("a list takes a class");
    value
}

pub fn matrix(values: MatRef<'_, f64>) -> Robj {
    RMatrix::new_matrix(values.nrows(), values.ncols(), |i, j| values[(i, j)]).into()
}
