//! SKAT-O (Lee, Wu and Lin 2012): the smallest p-value over blends of SKAT and the burden.
//!
//! Each `Q_ρ` is `(1 - ρ) κ + τ_ρ η`, where `η` is the burden's chi-square and `κ` is nearly
//! independent of it, so the chance that any is extreme is one integral over `η`.

use super::skat::{SMALLEST_QUANTILE, Skat};
use super::{Outcome, TestResult, Untested};
use crate::optim::integrate;
use crate::quadform::{Spectrum, Tail};

/// The grid of the SKAT package's `SKATO`, so that the two can be compared.
const RHO: [f64; 7] = [0.0, 0.01, 0.04, 0.09, 0.25, 0.5, 1.0];
/// The integral divides by `1 - ρ`.
const LARGEST_RHO: f64 = 0.999;

pub fn test(skat: &Skat, phenotype: usize, burden: Outcome) -> Outcome {
    let burden = match burden {
        Err(Untested::Explained) => return Ok(TestResult { rho: 0.0, ..skat.test(phenotype)? }),
        burden => burden?.tail,
    };
    // Rough tails rank the blends between SKAT and the burden, and only the best is refined.
    let rough = |&rho: &f64| -> Result<_, Untested> {
        Ok((rho, skat.blend(rho)?.rough_tail(skat.statistic(phenotype, rho))?))
    };
    let between = RHO[1..RHO.len() - 1].iter().map(rough).collect::<Result<Vec<_>, _>>()?;
    let (best, _) = between.into_iter().reduce(better).expect("there are blends");
    let tail = |rho: f64| skat.tail(phenotype, rho).map(|tail| (rho, tail));
    let (rho, least) = better(better(tail(0.0)?, tail(best)?), (1.0, burden));
    let cost = search_cost(skat, least.p())?.clamp(1.0, RHO.len() as f64);
    Ok(TestResult {
        rho,
        ..TestResult::new(skat.statistic(phenotype, rho) / 2.0, least.times(cost))
    })
}

/// Where two blends agree up to rounding, as for one variant, the first is reported.
fn better(a: (f64, Tail), b: (f64, Tail)) -> (f64, Tail) {
    if b.1.ln_p < a.1.ln_p - 1e-9 { b } else { (a.0, a.1.min(b.1)) }
}

/// The chance that the smallest p-value is `least` or less, over `least`.
fn search_cost(skat: &Skat, least: f64) -> Result<f64, Untested> {
    let whole = skat.spectrum()?;
    let rest = Spectrum {
        diagonal: whole.diagonal[1..].to_vec(),
        coupling: whole.coupling[1..].to_vec(),
        ..*whole
    };
    if rest.mean() <= 1e-9 * whole.mean() || least >= 1.0 {
        return Ok(1.0);
    }
    if least < SMALLEST_QUANTILE {
        return Ok(f64::INFINITY);
    }
    // κ has the mean of `rest`, and more variance, from its cross term with the burden.
    let shrink = (rest.variance() / (rest.variance() + 4.0 * whole.coupling[0])).sqrt();
    let lines = RHO.map(|rho| {
        let rho = rho.min(LARGEST_RHO);
        let tau = rho * skat.view.burden_variance() + (1.0 - rho) * whole.diagonal[0];
        let room = skat.blend_of(whole, rho).matched_quantile(least) / (1.0 - rho);
        Line {
            height: rest.mean() + (room - rest.mean()) * shrink,
            slope: tau / (1.0 - rho) * shrink,
        }
    });
    let corners = corners(&lines);
    let integrand = |z: f64| -> crate::Result<f64> {
        let room = lines.iter().map(|line| line.at(z * z)).fold(f64::INFINITY, f64::min);
        let density = (2.0 / std::f64::consts::PI).sqrt();
        Ok(density * (rest.rough_upper_tail(room)?.ln_p - z * z / 2.0 - least.ln()).exp())
    };
    let mut cost = 2.0 * Tail::normal(corners[corners.len() - 1].sqrt()).p() / least;
    for piece in corners.windows(2) {
        // Bonferroni's bound caps the cost.
        cost += integrate(integrand, piece[0].sqrt(), piece[1].sqrt(), 1e-4, RHO.len() as f64)?;
    }
    Ok(cost)
}

/// How large `κ` may be, given `η`, before one blend is extreme.
struct Line {
    height: f64,
    slope: f64,
}

impl Line {
    fn at(&self, eta: f64) -> f64 {
        self.height - self.slope * eta
    }
}

/// Zero, the corners of the lowest of the lines, and where it reaches zero.
fn corners(lines: &[Line]) -> Vec<f64> {
    let end =
        lines.iter().map(|line| line.height / line.slope).fold(f64::INFINITY, f64::min).max(0.0);
    let mut corners = vec![0.0, end];
    for (at, a) in lines.iter().enumerate() {
        for b in &lines[..at] {
            let eta = (a.height - b.height) / (a.slope - b.slope);
            let lowest = lines.iter().all(|line| line.at(eta) >= a.at(eta).min(b.at(eta)));
            corners.extend((lowest && 0.0 < eta && eta < end).then_some(eta));
        }
    }
    corners.sort_by(f64::total_cmp);
    corners
}
