//! Allocation that fails with an error, because a failed `vec!` aborts the process.

use faer::Mat;

use crate::{Error, Kind, Result};

pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| exhausted(len as f64 * size_of::<T>() as f64))?;
    values.resize(len, value);
    Ok(values)
}

pub fn zeros(rows: usize, columns: usize) -> Result<Mat<f64>> {
    let mut matrix = Mat::new();
    matrix.try_reserve(rows, columns).map_err(|_| exhausted(rows as f64 * columns as f64 * 8.0))?;
    matrix.resize_with(rows, columns, |_, _| 0.0);
    Ok(matrix)
}

fn exhausted(bytes: f64) -> Error {
    let message = format!("Cannot allocate {:.1} GB of memory.", bytes / 1e9);
    Error::new(Kind::Memory, message)
}
