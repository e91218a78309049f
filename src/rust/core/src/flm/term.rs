//! One curve's columns in the model: `γ(s) = γ₀ + Σ g_k φ_k(s)`, each `φ_k` integrating to zero.

use faer::Mat;

use super::curves::{Components, Frame, Sampled};
use super::reduce::NEGLIGIBLE;
use super::splines;
use crate::Result;
use crate::linalg::add_scaled;
use crate::runtime::Monitor;

#[derive(Clone, Copy)]
pub enum Method {
    /// Penalised functional regression: a random walk over this many B-splines.
    Pfr(usize),
    /// Functional principal components regression: fixed effects of the leading components.
    Fpcr(Components),
}

pub struct Term {
    pub(super) frame: Frame,
    /// Each curve's mean, which multiplies `γ₀`; exactly zero if it is only rounding noise.
    pub(super) level: Mat<f64>,
    /// The functions `φ_k`, in the coordinates of `frame`.
    pub(super) basis: Mat<f64>,
    /// `∫ W φ_k`, which multiplies `g_k`.
    pub(super) shape: Mat<f64>,
}

impl Term {
    pub fn new(
        sampled: Sampled,
        method: Method,
        smooth: Option<Components>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (frame, mut deviations) = Frame::new(sampled, smooth, monitor)?;
        let one = &frame.root_weights;
        let mut level = &deviations * one;
        for j in 0..one.nrows() {
            add_scaled(deviations.col_as_slice_mut(j), -one[(j, 0)], level.col_as_slice(0));
        }
        if level.norm_l2() < NEGLIGIBLE {
            level.fill(0.0);
        }
        let basis = match method {
            _ if deviations.norm_l2() < NEGLIGIBLE => Mat::zeros(one.nrows(), 0),
            Method::Fpcr(components) => components.of(deviations.as_ref(), monitor)?,
            Method::Pfr(size) => {
                let steps = one.col(0).as_diagonal() * splines::steps(&frame.points, size);
                &steps - one * (one.transpose() * &steps)
            }
        };
        let shape = deviations * &basis;
        Ok(Self { frame, level, basis, shape })
    }
}
