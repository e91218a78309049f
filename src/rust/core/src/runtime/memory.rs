//! How much memory there is, and allocation that fails with an error, because a failed
//! `vec!` aborts the process.

use faer::{Mat, MatMut, MatRef};
use memmap2::MmapMut;

pub use super::limit::limit;
use crate::{Error, Kind, Result};

pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| exhausted(len as f64 * size_of::<T>() as f64))?;
    values.resize(len, value);
    Ok(values)
}

pub fn zeros(rows: usize, columns: usize) -> Result<Mat<f64>> {
    filled_matrix(rows, columns, 0.0)
}

pub fn filled_matrix<T: Clone>(rows: usize, columns: usize, value: T) -> Result<Mat<T>> {
    let (mut matrix, bytes) = (Mat::new(), rows as f64 * columns as f64 * size_of::<T>() as f64);
    matrix.try_reserve(rows, columns).map_err(|_| exhausted(bytes))?;
    matrix.resize_with(rows, columns, |_, _| value.clone());
    Ok(matrix)
}

/// Refuses a job before it starts. `job` begins a sentence, and `advice` is one.
pub fn check(bytes: f64, budget: f64, job: &str, advice: &str) -> Result<()> {
    if bytes <= budget {
        return Ok(());
    }
    let message = format!(
        "{job} needs {}, but the memory budget is {}. {advice} If there is more memory, say so \
         with options(genokern.memory = bytes).",
        in_words(bytes),
        in_words(budget)
    );
    Err(Error::new(Kind::Memory, message))
}

/// To three digits, like "1.25 GB".
pub fn in_words(bytes: f64) -> String {
    let power = (bytes.log10() / 3.0).floor().clamp(0.0, 4.0);
    let rounded: f64 = format!("{:.2e}", bytes / 1000_f64.powf(power)).parse().unwrap_or(f64::NAN);
    format!("{rounded} {}", ["bytes", "kB", "MB", "GB", "TB"][power as usize])
}

fn exhausted(bytes: f64) -> Error {
    let message = format!("Cannot allocate {} of memory.", in_words(bytes));
    Error::new(Kind::Memory, message)
}

/// A large matrix of zeros whose pages are first touched by the threads that fill it.
pub struct Dense {
    map: MmapMut,
    rows: usize,
    columns: usize,
    stride: usize,
}

impl Dense {
    pub fn zeros(rows: usize, columns: usize) -> Result<Self> {
        // An odd number of cache lines, so that a row does not fall in one cache set.
        let stride = (rows.div_ceil(8) | 1) * 8;
        let bytes = stride.saturating_mul(columns.max(1)).saturating_mul(size_of::<f64>());
        let map = MmapMut::map_anon(bytes).map_err(|_| exhausted(bytes as f64))?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { map, rows, columns, stride })
    }

    pub fn as_ref(&self) -> MatRef<'_, f64> {
        let values = bytemuck::cast_slice(&self.map);
        MatRef::from_column_major_slice_with_stride(values, self.rows, self.columns, self.stride)
    }

    pub fn as_mut(&mut self) -> MatMut<'_, f64> {
        self.as_mut_of()
    }

    /// The same storage in another precision.
    pub fn as_mut_of<T: bytemuck::Pod>(&mut self) -> MatMut<'_, T> {
        let values = &mut bytemuck::cast_slice_mut(&mut self.map)[..self.stride * self.columns];
        MatMut::from_column_major_slice_mut(values, self.stride, self.columns)
            .subrows_mut(0, self.rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_matrix_is_an_error() {
        assert_eq!(Dense::zeros(1 << 30, 1 << 30).err().unwrap().kind, Kind::Memory);
    }
}
