//! The sieve's bounds: l1 balls around the output weights and around each unit's weights.

use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, MatRef, Side};

use super::Network;
use crate::Result;
use crate::runtime::Monitor;

/// Projections aim this far inside, so that a bound holds however its sum is rounded.
const INSIDE: f64 = 1.0 - 1e-12;
/// Weights this near their bound, in proportion, are on it.
const TOUCHING: f64 = 1.0 - 1e-9;
const MOST_FACES: usize = 30;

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
        let mut face = Face::at(self.balls(start), start.weights.clone());
        // Each change of face gets nearer, so stopping early only shortens the step.
        for _ in 0..MOST_FACES {
            monitor.check()?;
            let Some(nearest) = face.nearest(&target.weights, metric) else { break };
            if face.walk_to(&nearest.point) && !face.release(&nearest) {
                break;
            }
        }
        target.weights = face.point;
        self.project(target);
        Ok(())
    }
}

struct Ball {
    at: Range<usize>,
    radius: f64,
}

impl Ball {
    fn norm(&self, weights: &[f64]) -> f64 {
        weights[self.at.clone()].iter().map(|weight| weight.abs()).sum()
    }

    /// Shrinks every weight by the one amount that brings the norm to the radius.
    fn project(&self, weights: &mut [f64]) {
        if self.norm(weights) <= self.radius {
            return;
        }
        let mut sizes: Vec<f64> = weights[self.at.clone()].iter().map(|w| w.abs()).collect();
        sizes.sort_by(|a, b| b.total_cmp(a));
        let (mut excess, mut cut) = (-self.radius, 0.0_f64);
        for (count, size) in sizes.iter().enumerate() {
            excess += size;
            cut = cut.max(excess / (count + 1) as f64);
        }
        for weight in &mut weights[self.at.clone()] {
            *weight = (weight.abs() - cut).max(0.0).copysign(*weight);
        }
        // Subtraction rounds on the scale of the weights, which may dwarf the radius.
        let rounding = (self.radius / self.norm(weights)).min(1.0);
        weights[self.at.clone()].iter_mut().for_each(|weight| *weight *= rounding);
    }

    /// How far along the way from inside the ball to `to` its surface is, if before the end.
    fn exit(&self, from: &[f64], to: &[f64]) -> Option<f64> {
        let mut share = 1.0;
        // The norm is convex and piecewise linear, so Newton's method takes a step per piece.
        for _ in 0..=self.at.len() {
            let (mut excess, mut slope) = (-self.radius, 0.0);
            for j in self.at.clone() {
                let weight = from[j] + share * (to[j] - from[j]);
                excess += weight.abs();
                slope += weight.signum() * (to[j] - from[j]);
            }
            if excess <= self.radius * (1.0 - INSIDE) {
                break;
            }
            share = (share - excess / slope).clamp(0.0, share);
        }
        (share < 1.0).then_some(share)
    }
}

/// A linear constraint of a face.
#[derive(Clone, Copy)]
enum Hold {
    /// The ball's weights, with their signs, sum to its radius.
    Surface { ball: usize },
    /// A weight of a ball whose surface is held stays at zero.
    Zero { weight: usize },
}

/// The best point of a face, with its Lagrange multipliers.
struct Nearest {
    point: Vec<f64>,
    /// Each held ball, and how hard the point presses on its surface.
    pressures: Vec<(usize, f64)>,
    /// Minus the gradient of the distance to the target.
    pull: Col<f64>,
}

/// A point within the bounds, and the constraints that are held at it.
struct Face {
    balls: Vec<Ball>,
    point: Vec<f64>,
    held: Vec<bool>,
    /// In held balls, the side of zero that each weight keeps to; zero if it stays there.
    signs: Vec<f64>,
}

impl Face {
    fn at(balls: Vec<Ball>, point: Vec<f64>) -> Self {
        let (held, signs) = (vec![false; balls.len()], vec![0.0; point.len()]);
        let mut face = Self { balls, point, held, signs };
        for ball in 0..face.balls.len() {
            if face.balls[ball].norm(&face.point) >= face.balls[ball].radius * TOUCHING {
                face.hold(ball);
            }
        }
        face
    }

    fn hold(&mut self, ball: usize) {
        self.held[ball] = true;
        for j in self.balls[ball].at.clone() {
            self.signs[j] = if self.point[j] == 0.0 { 0.0 } else { self.point[j].signum() };
        }
    }

    /// The point nearest `target` under the held constraints. Only the weights that are free to
    /// move are solved for, since a tight bound leaves most at zero.
    fn nearest(&self, target: &[f64], metric: MatRef<'_, f64>) -> Option<Nearest> {
        let held: Vec<usize> = (0..self.balls.len()).filter(|&ball| self.held[ball]).collect();
        let mut fixed = vec![false; target.len()];
        for j in held.iter().flat_map(|&ball| self.balls[ball].at.clone()) {
            fixed[j] = self.signs[j] == 0.0;
        }
        let free: Vec<usize> = (0..target.len()).filter(|&j| !fixed[j]).collect();
        let pull = |point: &[f64]| metric * Col::from_fn(target.len(), |j| target[j] - point[j]);

        let system = Mat::from_fn(free.len(), free.len(), |i, j| metric[(free[i], free[j])]);
        let system = system.llt(Side::Lower).ok()?;
        let normals = Mat::from_fn(free.len(), held.len(), |i, k| {
            if self.balls[held[k]].at.contains(&free[i]) { self.signs[free[i]] } else { 0.0 }
        });
        let first_pull = pull(&self.point);
        let unheld = system.solve(Col::from_fn(free.len(), |i| first_pull[free[i]]));
        let moves = system.solve(&normals);
        let coupling = (normals.transpose() * &moves).llt(Side::Lower).ok()?;
        let pressures = coupling.solve(normals.transpose() * &unheld);
        let step = unheld - moves * &pressures;

        let mut point = self.point.clone();
        free.iter().zip(step.iter()).for_each(|(&j, step)| point[j] += step);
        let pressures = held.into_iter().zip(pressures.iter().copied()).collect();
        Some(Nearest { pull: pull(&point), point, pressures })
    }

    /// Walks until a new constraint is met, and holds it. True if the way was clear.
    fn walk_to(&mut self, to: &[f64]) -> bool {
        let mut met = Vec::new();
        for (ball, limits) in self.balls.iter().enumerate() {
            if self.held[ball] {
                for weight in limits.at.clone().filter(|&j| self.signs[j] * to[j] < 0.0) {
                    let share = self.point[weight] / (self.point[weight] - to[weight]);
                    met.push((share, Hold::Zero { weight }));
                }
            } else if let Some(share) = limits.exit(&self.point, to) {
                met.push((share, Hold::Surface { ball }));
            }
        }
        let first = met.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        let share = first.map_or(1.0, |(share, _)| share);
        self.point.iter_mut().zip(to).for_each(|(from, to)| *from += share * (to - *from));
        match first {
            Some((_, Hold::Surface { ball })) => self.hold(ball),
            Some((_, Hold::Zero { weight })) => {
                (self.point[weight], self.signs[weight]) = (0.0, 0.0);
            }
            None => {}
        }
        first.is_none()
    }

    /// Lets go of the constraint that most hinders. False if none does: the point is the best.
    fn release(&mut self, nearest: &Nearest) -> bool {
        let mut hindrances = Vec::new();
        for &(ball, pressure) in &nearest.pressures {
            hindrances.push((-pressure, Hold::Surface { ball }));
            // Zeros outrank their surface: freed along with it, they could cross it again.
            for weight in self.balls[ball].at.clone().filter(|&j| self.signs[j] == 0.0) {
                hindrances.push((nearest.pull[weight].abs() - pressure, Hold::Zero { weight }));
            }
        }
        let worst = hindrances.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        match worst.filter(|&(hindrance, _)| hindrance > 0.0) {
            Some((_, Hold::Surface { ball })) => self.held[ball] = false,
            Some((_, Hold::Zero { weight })) => self.signs[weight] = nearest.pull[weight].signum(),
            None => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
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
