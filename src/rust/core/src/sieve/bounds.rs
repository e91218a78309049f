//! The sieve's bounds: l1 balls around the output weights and around each unit's weights.

use faer::MatRef;

use super::Network;
use super::ball::{Ball, INSIDE};
use super::face::Face;
use crate::Result;
use crate::runtime::Monitor;

/// Either may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// V, on `Σ |a_j|` with the intercept.
    pub output: f64,
    /// M, on each unit's `|b_j| + Σ |w_jk|`.
    pub hidden: f64,
}

impl Bounds {
    pub const NONE: Self = Self { output: f64::INFINITY, hidden: f64::INFINITY };

    fn balls(self, network: &Network) -> Vec<Ball> {
        let hidden = (0..network.units).map(|unit| (network.unit(unit), self.hidden));
        let all = hidden.chain([(network.output(), self.output)]);
        let finite = all.filter(|(_, radius)| radius.is_finite());
        finite.map(|(at, radius)| Ball { at, radius: radius * INSIDE }).collect()
    }

    pub fn hold(self, network: &Network) -> bool {
        let within = |ball: &Ball| ball.norm(&network.weights) * INSIDE.sqrt() <= ball.radius;
        self.balls(network).iter().all(within)
    }

    /// Moves to the nearest weights within the bounds.
    pub fn project(self, network: &mut Network) {
        for ball in self.balls(network) {
            ball.project(&mut network.weights);
        }
    }

    /// Moves `target` to the weights within the bounds that are nearest in the given metric,
    /// which makes a Newton step the best bounded one. An active-set search from `start`.
    pub fn constrain(
        self,
        target: &mut Network,
        start: &Network,
        metric: MatRef<'_, f64>,
        monitor: &Monitor,
    ) -> Result<()> {
        let face = Face::at(self.balls(start), start.weights.clone());
        target.weights = face.search(&target.weights, metric, monitor)?;
        self.project(target);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use faer::{Col, Mat};
    use rand::RngExt;

    use super::*;
    use crate::runtime::random::stream;

    #[test]
    fn projection_shrinks_weights_equally() {
        let mut network = Network { inputs: 1, units: 1, weights: vec![3.0, -2.0, 0.5, -4.0] };
        Bounds { output: 3.0, hidden: 1.0 }.project(&mut network);
        for (weight, expected) in network.weights.iter().zip([2.0, -1.0, 0.0, -1.0]) {
            assert!((weight - expected).abs() < 1e-10);
        }
    }

    #[test]
    fn no_projected_gradient_step_improves_a_constrained_point() {
        let bounds = Bounds { output: 1.5, hidden: 2.0 };
        for seed in 0..200 {
            let mut random = stream(seed, 0);
            let (mut start, mut target) = (Network::zero(2, 2), Network::zero(2, 2));
            for weight in start.weights.iter_mut().chain(&mut target.weights) {
                *weight = random.random_range(-2.0..2.0);
            }
            bounds.project(&mut start);
            let root = Mat::from_fn(10, 9, |_, _| random.random_range(-1.0..1.0));
            let metric: Mat<f64> = root.transpose() * &root;

            let mut best = target.clone();
            bounds.constrain(&mut best, &start, metric.as_ref(), &Monitor::default()).unwrap();

            assert!(bounds.hold(&best));
            let downhill = &metric * Col::from_fn(9, |j| target.weights[j] - best.weights[j]);
            let mut moved = best.clone();
            moved.weights.iter_mut().zip(downhill.iter()).for_each(|(w, step)| *w += step);
            bounds.project(&mut moved);
            let change = moved.weights.iter().zip(&best.weights).map(|(a, b)| (a - b).abs());
            assert!(change.sum::<f64>() < 1e-8, "seed {seed}");
        }
    }
}
