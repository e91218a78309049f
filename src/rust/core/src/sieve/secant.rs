//! Quasi-Newton directions (limited-memory BFGS) on top of a factored curvature.

use faer::Col;
use faer::linalg::solvers::{Llt, Solve};

/// A move of the weights, and how much the downhill slope fell along it.
struct Secant {
    moved: Col<f64>,
    fall: Col<f64>,
    /// `moved'fall`, which is positive.
    curvature: f64,
}

/// A Hessian, corrected by the slopes seen since it was factored.
pub struct Secants<'a> {
    factored: &'a Llt<f64>,
    seen: Vec<Secant>,
}

impl<'a> Secants<'a> {
    pub fn new(factored: &'a Llt<f64>) -> Self {
        Self { factored, seen: Vec::new() }
    }

    /// Passes over a move along which the objective is concave: it would make steps go uphill.
    pub fn learn(&mut self, moved: Col<f64>, fall: Col<f64>) {
        let curvature: f64 = moved.transpose() * &fall;
        if curvature > 1e-8 * moved.norm_l2() * fall.norm_l2() {
            self.seen.push(Secant { moved, fall, curvature });
        }
    }

    /// The corrected Hessian's inverse times `downhill`, in O(m²) for m weights.
    pub fn step(&self, downhill: &Col<f64>) -> Col<f64> {
        let mut step = downhill.clone();
        let mut shares = Vec::with_capacity(self.seen.len());
        for secant in self.seen.iter().rev() {
            let share = (secant.moved.transpose() * &step) / secant.curvature;
            step -= share * &secant.fall;
            shares.push(share);
        }
        self.factored.solve_in_place(&mut step);
        for (secant, share) in self.seen.iter().zip(shares.iter().rev()) {
            let excess = (secant.fall.transpose() * &step) / secant.curvature;
            step += (share - excess) * &secant.moved;
        }
        step
    }
}

#[cfg(test)]
mod tests {
    use faer::{Mat, Side, col};

    use super::*;

    #[test]
    fn steps_match_the_dense_update_and_pass_over_concave_moves() {
        let mut hessian = Mat::from_fn(3, 3, |i, j| 0.5_f64.powi(i.abs_diff(j) as i32));
        let factored = hessian.llt(Side::Lower).unwrap();
        let mut secants = Secants::new(&factored);
        for (moved, fall) in [
            (col![1.0, 0.0, 2.0], col![3.0, 1.0, 1.0]),
            (col![0.0, -1.0, 1.0], col![1.0, -2.0, 0.5]),
        ] {
            let expected = &hessian * &moved;
            hessian += &fall * fall.transpose() / (moved.transpose() * &fall);
            hessian -= &expected * expected.transpose() / (moved.transpose() * &expected);
            secants.learn(moved, fall);
        }
        secants.learn(col![1.0, 1.0, 1.0], col![-1.0, 0.0, 0.0]);
        let downhill = col![0.3, -0.7, 2.0];
        assert!((hessian * secants.step(&downhill) - downhill).norm_max() < 1e-12);
    }
}
