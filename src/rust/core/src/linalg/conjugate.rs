//! Conjugate gradients, for positive definite matrices known only through their products.

use super::lanes::Value;
use super::vectorised;
use crate::Result;
use crate::runtime::{Monitor, memory};

/// Vectors are laid end to end, so that every right-hand side shares each product.
pub trait System<V> {
    /// The length of one vector.
    fn size(&self) -> usize;

    /// `out = A x`.
    fn multiply(&self, x: &[V], out: &mut [V]) -> Result<()>;

    /// Any multiple of an approximate `A^-1 residuals`, or `None` to go without.
    fn precondition(&self, _residuals: &[V]) -> Result<Option<Vec<V>>> {
        Ok(None)
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// The length of a residual, relative to its right-hand side's, at which a solve ends. The
    /// error of `b'x` is the square of that.
    pub tolerance: f64,
    pub max_passes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Indefinite,
    Unconverged,
}

/// `A^-1 b`, for each vector of `b`.
pub fn solve<V: Value>(
    system: &impl System<V>,
    b: &[V],
    limits: Limits,
    monitor: &Monitor,
) -> Result<std::result::Result<Vec<V>, Failure>> {
    let (n, zeros) = (system.size().max(1), || memory::filled(b.len(), V::default()));
    let (mut x, mut directions, mut images) = (zeros()?, zeros()?, zeros()?);
    let mut residuals = b.to_vec();
    let initial: Vec<V> = b.chunks(n).map(|b| V::inner(b, b)).collect();
    let (mut squares, mut alignments) = (initial.clone(), vec![V::default(); initial.len()]);
    for _ in 0..limits.max_passes {
        let solved = |j: usize| squares[j].ratio(initial[j]).largest() <= limits.tolerance.powi(2);
        let open: Vec<_> =
            (0..initial.len()).filter(|&j| !solved(j)).map(|j| (j, j * n..(j + 1) * n)).collect();
        if open.is_empty() {
            return Ok(Ok(x));
        }
        monitor.check()?;
        let turned = system.precondition(&residuals)?;
        for (j, at) in open.iter().cloned() {
            let residual = &residuals[at.clone()];
            let (turned, alignment) = match &turned {
                Some(turned) => (&turned[at.clone()], V::inner(residual, &turned[at.clone()])),
                None => (residual, squares[j]),
            };
            let carry = alignment.ratio(std::mem::replace(&mut alignments[j], alignment));
            update(&mut directions[at], turned, |direction, turned| turned + direction * carry);
        }
        system.multiply(&directions, &mut images)?;
        for (j, at) in open {
            let (direction, image) = (&directions[at.clone()], &images[at.clone()]);
            let step = alignments[j].ratio(V::inner(direction, image));
            let backward = (step * -1.0).largest();
            if backward > 0.0 || backward.is_nan() {
                return Ok(Err(Failure::Indefinite));
            }
            update(&mut x[at.clone()], direction, |x, direction| x + direction * step);
            let residual = &mut residuals[at];
            update(residual, image, |residual, image| residual - image * step);
            squares[j] = V::inner(residual, residual);
        }
    }
    Ok(Err(Failure::Unconverged))
}

fn update<V: Value>(y: &mut [V], x: &[V], new: impl Fn(V, V) -> V) {
    vectorised(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, &x)| *y = new(*y, x)),
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::lanes::Lanes;

    const LIMITS: Limits = Limits { tolerance: 1e-12, max_passes: 2 };

    /// A diagonal matrix, and whether it preconditions itself.
    struct Diagonal([f64; 3], bool);

    impl<V: Value> System<V> for Diagonal {
        fn size(&self) -> usize {
            3
        }

        fn multiply(&self, x: &[V], out: &mut [V]) -> Result<()> {
            (0..x.len()).for_each(|i| out[i] = x[i] * self.0[i % 3]);
            Ok(())
        }

        fn precondition(&self, x: &[V]) -> Result<Option<Vec<V>>> {
            Ok(self.1.then(|| (0..x.len()).map(|i| x[i] * (7.0 / self.0[i % 3])).collect()))
        }
    }

    #[test]
    fn solves_each_vector_or_says_why_not() {
        let b = [1.0, 2.0, 4.0, 0.0, 0.0, 0.0, 3.0, 0.0, -8.0];
        let run = |system, limits| solve(&system, &b, limits, &Monitor::default()).unwrap();
        for (exact, max_passes) in [(true, 2), (false, 4)] {
            let x = run(Diagonal([1.0, 2.0, 4.0], exact), Limits { max_passes, ..LIMITS }).unwrap();
            let expected = [1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 3.0, 0.0, -2.0];
            assert!(x.iter().zip(expected).all(|(x, expected)| (x - expected).abs() < 1e-11));
        }
        assert_eq!(run(Diagonal([1.0, 2.0, 4.0], false), LIMITS), Err(Failure::Unconverged));
        assert_eq!(run(Diagonal([1.0, 2.0, -4.0], false), LIMITS), Err(Failure::Indefinite));
    }

    #[test]
    fn lanes_are_solved_apart() {
        let b = [1.0, 2.0, 4.0].map(|entry| Lanes::from_fn(|lane| entry * lane as f64));
        let (system, limits) =
            (Diagonal([1.0, 2.0, 4.0], false), Limits { max_passes: 4, ..LIMITS });
        for x in solve(&system, &b, limits, &Monitor::default()).unwrap().unwrap() {
            assert!(x.iter().enumerate().all(|(lane, x)| (x - lane as f64).abs() < 1e-11));
        }
    }
}
