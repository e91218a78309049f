//! An active-set search over the faces of the bounds.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, MatRef, Side};

use super::ball::Ball;
use crate::Result;
use crate::runtime::Monitor;

/// Weights this near their bound, in proportion, are on it.
const TOUCHING: f64 = 1.0 - 1e-9;
const MOST_FACES: usize = 30;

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
pub struct Face {
    balls: Vec<Ball>,
    point: Vec<f64>,
    held: Vec<bool>,
    /// In held balls, the side of zero that each weight keeps to; zero if it stays there.
    signs: Vec<f64>,
}

impl Face {
    pub fn at(balls: Vec<Ball>, point: Vec<f64>) -> Self {
        let (held, signs) = (vec![false; balls.len()], vec![0.0; point.len()]);
        let mut face = Self { balls, point, held, signs };
        for ball in 0..face.balls.len() {
            if face.balls[ball].norm(&face.point) >= face.balls[ball].radius * TOUCHING {
                face.hold(ball);
            }
        }
        face
    }

    /// The point within the bounds that is nearest `target` in the given metric.
    pub fn search(
        mut self,
        target: &[f64],
        metric: MatRef<'_, f64>,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        // Each change of face gets nearer, so stopping early only shortens the step.
        for _ in 0..MOST_FACES {
            monitor.check()?;
            let Some(nearest) = self.nearest(target, metric) else { break };
            if self.walk_to(&nearest.point) && !self.release(&nearest) {
                break;
            }
        }
        Ok(self.point)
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
