//! Eigendecompositions of symmetric matrices, read from their lower triangles.

use faer::diag::{Diag, DiagMut, DiagRef};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors, EvdError};
use faer::{Mat, MatMut, MatRef, Par};

use crate::runtime::memory;
use crate::{Error, Kind, Result};

/// Eigenvalues in ascending order, with their vectors in columns.
pub struct Eigen {
    pub values: Vec<f64>,
    pub vectors: Mat<f64>,
}

pub fn eigen(matrix: MatRef<'_, f64>, par: Par) -> Result<Eigen> {
    let mut vectors = memory::zeros(matrix.nrows(), matrix.nrows())?;
    let values = decompose(matrix, Some(vectors.as_mut()), par)?;
    Ok(Eigen { values, vectors })
}

/// In ascending order.
pub fn eigenvalues(matrix: MatRef<'_, f64>, par: Par) -> Result<Vec<f64>> {
    decompose(matrix, None, par)
}

/// From the diagonal and the entries below it, of which any beyond the last row are ignored.
pub fn tridiagonal_eigenvalues(diagonal: &[f64], below: &[f64]) -> Result<Vec<f64>> {
    let [diagonal, below] = [diagonal, below].map(DiagRef::from_slice);
    solve(diagonal.dim(), ComputeEigenvectors::No, Par::Seq, |values, stack| {
        let params = Default::default();
        evd::tridiagonal_self_adjoint_evd(diagonal, below, values, None, Par::Seq, stack, params)
    })
}

fn decompose(
    matrix: MatRef<'_, f64>,
    vectors: Option<MatMut<'_, f64>>,
    par: Par,
) -> Result<Vec<f64>> {
    let wanted = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    solve(matrix.nrows(), wanted, par, |values, stack| {
        evd::self_adjoint_evd(matrix, values, vectors, par, stack, Default::default())
    })
}

fn solve(
    size: usize,
    wanted: ComputeEigenvectors,
    par: Par,
    solver: impl FnOnce(DiagMut<'_, f64>, &mut MemStack) -> std::result::Result<(), EvdError>,
) -> Result<Vec<f64>> {
    if size == 0 {
        return Ok(Vec::new());
    }
    let scratch = evd::self_adjoint_evd_scratch::<f64>(size, wanted, par, Default::default());
    let mut buffer = MemBuffer::try_new(scratch).map_err(|_| {
        Error::new(
            Kind::Memory,
            format!("Not enough memory to decompose a matrix of order {size}."),
        )
    })?;
    let mut values = Diag::zeros(size);
    solver(values.as_mut(), MemStack::new(&mut buffer))
        .map_err(|_| Error::new(Kind::Numerical, "An eigendecomposition did not converge."))?;
    Ok(values.column_vector().iter().copied().collect())
}
