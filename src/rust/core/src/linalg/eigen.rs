//! Eigendecompositions of symmetric matrices, read from their lower triangles.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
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

fn decompose(
    matrix: MatRef<'_, f64>,
    vectors: Option<MatMut<'_, f64>>,
    par: Par,
) -> Result<Vec<f64>> {
    let size = matrix.nrows();
    if size == 0 {
        return Ok(Vec::new());
    }
    let wanted = match vectors {
        Some(_) => ComputeEigenvectors::Yes,
        None => ComputeEigenvectors::No,
    };
    let scratch = evd::self_adjoint_evd_scratch::<f64>(size, wanted, par, Default::default());
    let mut buffer = MemBuffer::try_new(scratch).map_err(|_| {
        Error::new(
            Kind::Memory,
            format!("Not enough memory to decompose a matrix of order {size}."),
        )
    })?;
    let mut values = Diag::zeros(size);
    let stack = MemStack::new(&mut buffer);
    evd::self_adjoint_evd(matrix, values.as_mut(), vectors, par, stack, Default::default())
        .map_err(|_| Error::new(Kind::Numerical, "An eigendecomposition did not converge."))?;
    Ok(values.column_vector().iter().copied().collect())
}
