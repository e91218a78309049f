//! Lower triangles in single precision, where products take half the time. They are converted
//! in place, and what lies above the diagonal is lost.

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut, MatRef, unzip, zip};

use super::tiled::for_each_column;
use crate::Result;
use crate::runtime::Monitor;

#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Single,
    Double,
}

/// `scale * a`, in the first half of each of its columns.
pub fn narrow<'a>(
    mut a: MatMut<'a, f64>,
    scale: f64,
    monitor: &Monitor,
) -> Result<MatMut<'a, f32>> {
    for_each_column(a.rb_mut(), monitor, |j, column| {
        let values: Vec<f32> = column[j..].iter().map(|x| (x * scale) as f32).collect();
        let (above, below) = bytemuck::cast_slice_mut(column).split_at_mut(j);
        above.fill(0.0);
        below[..values.len()].copy_from_slice(&values);
    })?;
    Ok(place(a))
}

/// Where [`narrow`] puts its result.
pub fn place(a: MatMut<'_, f64>) -> MatMut<'_, f32> {
    assert_eq!(a.row_stride(), 1);
    let ((rows, columns), stride) = (a.shape(), 2 * a.col_stride());
    // SAFETY: the columns are contiguous, so each new one lies within an old one, whose exclusive
    // borrow it takes over. Any bits make a float of either size.
    unsafe { MatMut::from_raw_parts_mut(a.as_ptr_mut().cast(), rows, columns, 1, stride) }
}

/// Brings `scale` times what is in the [`place`] of `a` back to double precision.
pub fn widen(a: MatMut<'_, f64>, scale: f64, monitor: &Monitor) -> Result<()> {
    for_each_column(a, monitor, |j, column| {
        let values: Vec<f32> = bytemuck::cast_slice(column)[j..column.len()].to_vec();
        column[..j].fill(0.0);
        column[j..].iter_mut().zip(values).for_each(|(out, x)| *out = f64::from(x) * scale);
    })
}

pub fn convert<A: Copy, B>(matrix: MatRef<'_, A>, entry: impl Fn(A) -> B) -> Mat<B> {
    zip!(matrix).map(|unzip!(x)| entry(*x))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triangle_comes_back_with_its_changes() {
        let (entry, monitor) =
            (|i, j| f64::from(i >= j) * (i + 100 * j) as f64, Monitor::default());
        let mut a = Mat::from_fn(67, 67, entry);
        let mut single = narrow(a.as_mut(), 0.25, &monitor).unwrap();
        assert_eq!(single[(66, 65)], 6566.0 / 4.0);
        single[(66, 66)] = 1.0;
        widen(a.as_mut(), 4.0, &monitor).unwrap();
        assert_eq!(a, Mat::from_fn(67, 67, |i, j| if i + j == 132 { 4.0 } else { entry(i, j) }));
    }
}
