//! An l1 ball around some of the weights.

use std::ops::Range;

/// Projections aim this far inside, so that a bound holds however its sum is rounded.
pub const INSIDE: f64 = 1.0 - 1e-12;

pub struct Ball {
    pub at: Range<usize>,
    pub radius: f64,
}

impl Ball {
    pub fn norm(&self, weights: &[f64]) -> f64 {
        weights[self.at.clone()].iter().map(|weight| weight.abs()).sum()
    }

    /// Shrinks every weight by the one amount that brings the norm to the radius.
    pub fn project(&self, weights: &mut [f64]) {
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
    pub fn exit(&self, from: &[f64], to: &[f64]) -> Option<f64> {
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
