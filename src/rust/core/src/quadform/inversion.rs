//! `P(Q > x) = (1 / 2πi) ∫ exp(K(s) - s x) / s ds`, along a contour through the saddlepoint.
//!
//! There the integrand is of the size of the answer, so the error is relative. The contour is
//! a hyperbola in `sinh u`, on which the trapezoid rule converges geometrically.

use std::array::from_fn;
use std::f64::consts::PI;

use faer::c64;

use super::Tail;
use crate::linalg::lanes::LANES;
use crate::{Error, Kind, Result};

/// The distribution of a quadratic form.
pub trait Form {
    /// Mean and standard deviation. They only start the search, so rough values will do.
    fn moments(&self) -> (f64, f64);
    /// `K(s) = ln E exp(s Q)` at points off the real axis, continued from `K(0) = 0`.
    fn cumulants(&self, s: [c64; LANES]) -> Result<[c64; LANES]>;
}

/// Where the contour crosses the real axis.
#[derive(Clone, Copy)]
pub struct Saddle {
    /// 1 if the upper tail is integrated, and -1 if the lower, because it is the smaller.
    side: f64,
    distance: f64,
    /// The scale on which the integrand decays.
    width: f64,
    /// About the logarithm of the smaller tail.
    ln_height: f64,
}

/// The integrand's logarithm and its slope at one real point; infinite past the form's pole.
#[derive(Clone, Copy)]
struct Probe {
    at: f64,
    value: f64,
    slope: f64,
}

pub fn upper_tail(form: &impl Form, x: f64, accuracy: f64) -> Result<Tail> {
    match Saddle::find(form, x)? {
        Some(saddle) => saddle.integrate(form, x, accuracy),
        None => Ok(outside_support(form, x)),
    }
}

/// The tail at an `x` that has no saddlepoint.
pub fn outside_support(form: &impl Form, x: f64) -> Tail {
    Tail::new(if x >= form.moments().0 { 0.0 } else { 1.0 })
}

impl Saddle {
    pub fn s(&self) -> f64 {
        self.side * self.distance
    }

    /// How much more relative error the smaller tail can bear: deep tails are read by their
    /// logarithm, and a small lower tail hardly moves the upper.
    pub fn tolerance_factor(&self) -> f64 {
        let depth = -self.ln_height;
        // 35 is the depth of 1e-15.
        let factor = if self.side > 0.0 { depth / 35.0 } else { depth.exp().min(10.0) };
        factor.max(1.0)
    }

    /// Brackets the saddle to within a width, eight points at a time. `None` if `x` lies
    /// outside the form's support, or so low that it might as well.
    pub fn find(form: &impl Form, x: f64) -> Result<Option<Self>> {
        let (mean, sd) = form.moments();
        if !(mean.is_finite() && sd.is_finite()) || x.is_nan() {
            return Err(failure());
        }
        if sd == 0.0 || x.is_infinite() {
            return Ok(None);
        }
        let side = if x >= mean { 1.0 } else { -1.0 };
        let z = (x - mean).abs() / sd;
        let if_normal = (z + z.hypot(2.0)) / (2.0 * sd);
        // The first grid spans a factor of eight around the saddle of a normal variable.
        let mut grid: [f64; LANES] = from_fn(|j| if_normal * 1.35_f64.powi(j as i32 - 4));
        let (mut low, mut high): (Option<Probe>, Option<Probe>) = (None, None);
        for _ in 0..60 {
            for probe in probe(form, x, side, grid)? {
                if probe.slope >= 0.0 {
                    high = Some(probe);
                    break;
                }
                // Chernoff's bound on the lower tail shows that the upper rounds to one.
                if side < 0.0 && probe.value + probe.at.ln() < (f64::EPSILON / 4.0).ln() {
                    return Ok(None);
                }
                low = Some(probe);
            }
            grid = match (low, high) {
                (Some(low), Some(high)) => match Self::between(side, low, high) {
                    Some(saddle) => return Ok(Some(saddle)),
                    None => from_fn(|j| low.at + (high.at - low.at) * (j + 1) as f64 / 9.0),
                },
                (Some(low), None) if low.at * sd > 1e30 => return Ok(None),
                (Some(low), None) => from_fn(|j| low.at * 3.0_f64.powi(j as i32 + 1)),
                (None, _) => from_fn(|j| grid[0] * 3.0_f64.powi(j as i32 - 8)),
            };
        }
        Err(failure())
    }

    fn between(side: f64, low: Probe, high: Probe) -> Option<Self> {
        let (gap, rise) = (high.at - low.at, high.slope - low.slope);
        let (step, width) = (-low.slope * gap / rise, (gap / rise).sqrt());
        let ln_height = low.value + low.slope * step / 2.0 + width.ln();
        (gap * rise <= 1.0).then_some(Self { side, distance: low.at + step, width, ln_height })
    }

    /// The upper tail, to a relative error of about `accuracy`.
    pub fn integrate(&self, form: &impl Form, x: f64, accuracy: f64) -> Result<Tail> {
        // Bending the contour damps the oscillation if it goes the way that the form is
        // skewed, and makes the integrand grow if not. On the straight line it cannot grow.
        // A bent contour that needs more than three halvings does not suit the form.
        for (bend, halvings) in [(0.25, 3), (-0.25, 3), (0.0, 12)] {
            let contour = Contour { form, x, saddle: *self, bend: bend * self.side, accuracy };
            if let Some(integral) = contour.integral(halvings)? {
                let smaller = Tail::from_ln(self.ln_height).times(integral / PI);
                let lower = || Tail::from_ln((-smaller.p()).ln_1p());
                return Ok(if self.side > 0.0 { smaller } else { lower() }.with_error(accuracy));
            }
        }
        Err(failure())
    }
}

fn probe(form: &impl Form, x: f64, side: f64, grid: [f64; LANES]) -> Result<[Probe; LANES]> {
    // A tiny imaginary part yields the derivative, and past a pole a phase of π/2 or more.
    const STEP: f64 = 1e-9;
    let cumulants = form.cumulants(grid.map(|at| c64::new(1.0, STEP) * side * at))?;
    Ok(from_fn(|j| {
        let (at, k) = (grid[j], cumulants[j]);
        let inside = k.im.abs() < 1.0 && k.re.is_finite();
        let slope = if inside { (k.im / STEP - 1.0) / at - side * x } else { f64::INFINITY };
        Probe { at, value: k.re - side * at * x - at.ln(), slope }
    }))
}

struct Contour<'a, F> {
    form: &'a F,
    x: f64,
    saddle: Saddle,
    bend: f64,
    accuracy: f64,
}

impl<F: Form> Contour<'_, F> {
    /// Halves the step until two rules agree; `None` if this contour does not suit the form.
    fn integral(&self, halvings: usize) -> Result<Option<f64>> {
        let mut step = 0.25;
        let Some([even, odd]) = self.sums(0.0, step)? else { return Ok(None) };
        let (mut coarse, mut fine) = (2.0 * step * even, step * (even + odd));
        // Halving the step nearly squares the error, but only once the oscillation is resolved.
        let agreement = if self.bend == 0.0 { 1e-7 } else { self.accuracy.powf(0.7) };
        for halving in 0..=halvings {
            let trusted = halving > 0 || self.accuracy > 1e-6;
            if trusted && (fine - coarse).abs() < agreement * fine {
                return Ok(Some(fine));
            }
            let Some([even, odd]) = self.sums(step / 2.0, step)? else { break };
            step /= 2.0;
            (coarse, fine) = (fine, fine / 2.0 + step * (even + odd));
        }
        Ok(None)
    }

    /// The integrand summed over the even and the odd nodes `first + j step`, until it fades.
    fn sums(&self, first: f64, step: f64) -> Result<Option<[f64; 2]>> {
        let Saddle { side, distance, width, ln_height } = self.saddle;
        let mut sums = [0.0; 2];
        // By u = 80 even a single chi-square has faded below rounding.
        for start in (0..(80.0 / step) as usize).step_by(LANES) {
            // The first node sits just off the axis, where every branch is well defined.
            let u: [f64; LANES] = from_fn(|j| (first + (start + j) as f64 * step).max(1e-12));
            let u = u.map(|u| (u.sinh(), u.cosh()));
            let t =
                u.map(|(sinh, cosh)| c64::new(self.bend * (cosh - 1.0), sinh) * width + distance);
            let cumulants = self.form.cumulants(t.map(|t| t * side))?;
            for j in 0..LANES {
                let (sinh, cosh) = u[j];
                let height = (cumulants[j] - t[j] * side * self.x - ln_height).exp() * width / t[j];
                // The integrand is about 1 at the saddle, so this much growth would cancel digits.
                if height.is_nan() || height.l1_norm() > 20.0 {
                    return Ok(None);
                }
                let term = height * c64::new(self.bend * sinh, cosh);
                let at_end = first == 0.0 && start + j == 0;
                sums[j % 2] += if at_end { term.im / 2.0 } else { term.im };
                if term.l1_norm() < self.accuracy / 10.0 {
                    return Ok(Some(sums));
                }
            }
        }
        Ok(None)
    }
}

fn failure() -> Error {
    Error::new(Kind::Numerical, "A tail probability did not converge.")
}
