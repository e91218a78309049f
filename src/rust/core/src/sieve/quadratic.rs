//! The Gauss-Newton model of the residual sum of squares, from the Jacobian J and residuals e.

use faer::linalg::solvers::Llt;
use faer::{Mat, MatRef, Side};

/// The lower triangle of the cross-products of `[J e]`.
#[derive(Clone)]
pub struct Quadratic(pub Mat<f64>);

impl Quadratic {
    /// `J'J`, in the lower triangle.
    pub fn curvature(&self) -> MatRef<'_, f64> {
        self.0.submatrix(0, 0, self.size(), self.size())
    }

    /// An element of `J'e`.
    pub fn slope(&self, weight: usize) -> f64 {
        self.0[(self.size(), weight)]
    }

    pub fn rss(&self) -> f64 {
        self.0[(self.size(), self.size())]
    }

    /// The lower triangle of `J'J`, with `decay` on all but the intercept and `damping` on all.
    pub fn penalised(&self, decay: f64, damping: f64) -> Mat<f64> {
        let mut system = self.curvature().to_owned();
        for j in 0..system.nrows() {
            system[(j, j)] += if j == 0 { damping } else { damping + decay };
        }
        system
    }

    pub fn factor(&self, decay: f64, damping: f64) -> Option<Llt<f64>> {
        self.penalised(decay, damping).llt(Side::Lower).ok()
    }

    fn size(&self) -> usize {
        self.0.nrows() - 1
    }
}
