//! Forms whose matrix is tridiagonal. Their determinants are as cheap as a diagonal's, so
//! no eigenvalues are needed.

use crate::optim::increasing_root;
use faer::c64;
use statrs::function::gamma::{gamma_ur, ln_gamma};

use super::inversion::{self, Form, Saddle};
use super::log_product::LogProduct;
use super::{Method, Tail};
use crate::Result;
use crate::linalg::lanes::{ComplexLanes, LANES, Lanes};
use crate::linalg::{dot, tridiagonal_eigenvalues, vectorised};

/// Near the least that rounding allows in a sum over a thousand nodes.
const ACCURACY: f64 = 1e-10;

/// `z'Tz + bulk_weight χ²(bulk_df)` for a standard normal `z` and a tridiagonal `T`.
#[derive(Clone, Debug, Default)]
pub struct Spectrum {
    pub diagonal: Vec<f64>,
    /// The squares of the entries beside the diagonal; the last is zero.
    pub coupling: Vec<f64>,
    pub bulk_weight: f64,
    pub bulk_df: f64,
}

impl Spectrum {
    pub fn new(diagonal: Vec<f64>, mut coupling: Vec<f64>) -> Self {
        coupling.truncate(diagonal.len().saturating_sub(1));
        coupling.resize(diagonal.len(), 0.0);
        Self { diagonal, coupling, ..Self::default() }
    }

    pub fn upper_tail(&self, x: f64) -> Result<Tail> {
        let tail = inversion::upper_tail(self, x, ACCURACY)?;
        Ok(if self.bulk_df > 0.0 { tail.by(Method::Extrapolated) } else { tail })
    }

    /// The tail with the point `s` around which its integrand lies; `None` outside the support.
    pub fn tilted_tail(&self, x: f64) -> Result<Option<(f64, Tail)>> {
        let found = |saddle: Saddle| Ok((saddle.s(), saddle.integrate(self, x, ACCURACY)?));
        Saddle::find(self, x)?.map(found).transpose()
    }

    /// To four digits, in a third of the time.
    pub fn rough_upper_tail(&self, x: f64) -> Result<Tail> {
        inversion::upper_tail(self, x, 1e-4)
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self {
            diagonal: self.diagonal.iter().map(|a| a * factor).collect(),
            coupling: self.coupling.iter().map(|b| b * factor * factor).collect(),
            bulk_weight: self.bulk_weight * factor,
            bulk_df: self.bulk_df,
        }
    }

    pub fn mean(&self) -> f64 {
        self.diagonal.iter().sum::<f64>() + self.bulk_weight * self.bulk_df
    }

    pub fn variance(&self) -> f64 {
        let squares = dot(&self.diagonal, &self.diagonal) + 2.0 * self.coupling.iter().sum::<f64>();
        2.0 * (squares + self.bulk_weight.powi(2) * self.bulk_df)
    }

    /// The weight and the degrees of freedom of each of its chi-squares.
    pub fn chi_squares(&self) -> Result<Vec<(f64, f64)>> {
        let below: Vec<f64> = self.coupling.iter().map(|square| square.sqrt()).collect();
        let values = tridiagonal_eigenvalues(&self.diagonal, &below)?.into_iter();
        Ok(values.map(|value| (value, 1.0)).chain([(self.bulk_weight, self.bulk_df)]).collect())
    }

    /// The upper `p` quantile of the chi-square with the form's mean, variance and kurtosis.
    pub fn matched_quantile(&self, p: f64) -> f64 {
        let shape = self.matching_df() / 2.0;
        let equation = |x: f64| {
            let ln_tail = gamma_ur(shape, x).ln();
            (p.ln() - ln_tail, ((shape - 1.0) * x.ln() - x - ln_gamma(shape) - ln_tail).exp())
        };
        let highest = 2.0 * (shape - p.ln()) + 1.0;
        let x = increasing_root(equation, (0.0, highest), shape, |x, _| 1e-9 * x);
        self.mean() + (x - shape) * (self.variance() / shape).sqrt()
    }

    /// The degrees of freedom of the chi-square with the same kurtosis, `tr(T²)² / tr(T⁴)`.
    fn matching_df(&self) -> f64 {
        let unit = self.scaled((2.0 / self.variance()).sqrt());
        let mut fourth = unit.bulk_weight.powi(4) * unit.bulk_df;
        let (mut a_before, mut b_before) = (0.0, 0.0);
        for (&a, &b) in unit.diagonal.iter().zip(&unit.coupling) {
            let beside = b_before * ((a_before + a) * (a_before + a) + b);
            fourth += (a * a + b + b_before).powi(2) + 2.0 * beside;
            (a_before, b_before) = (a, b);
        }
        fourth.recip()
    }
}

impl Form for Spectrum {
    fn moments(&self) -> (f64, f64) {
        (self.mean(), self.variance().sqrt())
    }

    /// `-½ ln det(I - 2sT)`, from the pivots of its elimination.
    fn cumulants(&self, s: [c64; LANES]) -> Result<[c64; LANES]> {
        let twice = ComplexLanes::from_array(s) * 2.0;
        let (mut det, mut carried) = (LogProduct::new(), ComplexLanes::default());
        let mut pivots = [ComplexLanes::default(); 32];
        for (diagonal, coupling) in self.diagonal.chunks(32).zip(self.coupling.chunks(32)) {
            carried = vectorised(
                #[inline(always)]
                || {
                    let (ComplexLanes { re, im }, mut carried) = (twice * twice, carried);
                    for ((pivot, &a), &b) in pivots.iter_mut().zip(diagonal).zip(coupling) {
                        let x = ComplexLanes::real(1.0) - twice * a - carried;
                        // `4s²b / x`, in the order that waits least for the division.
                        let scale = Lanes::splat(b) / (x.re * x.re + x.im * x.im);
                        carried.re = (re * x.re + im * x.im) * scale;
                        carried.im = (im * x.re - re * x.im) * scale;
                        *pivot = x;
                    }
                    carried
                },
            );
            det.extend(&pivots[..diagonal.len()]);
        }
        let ln_det = det.ln();
        let bulk = |s: c64| match self.bulk_df {
            0.0 => c64::default(),
            df => (1.0 - s * 2.0 * self.bulk_weight).ln() * df,
        };
        Ok(std::array::from_fn(|j| (ln_det[j] + bulk(s[j])) * -0.5))
    }
}

#[cfg(test)]
mod tests {
    use statrs::function::beta::beta_reg;

    use super::*;
    use crate::quadform::upper_tail;

    fn assert_close(tail: Tail, ln_expected: f64) {
        assert!((tail.ln_p - ln_expected).abs() < 1e-8, "{} is not {ln_expected}", tail.ln_p);
    }

    #[test]
    fn equal_weights_give_the_chi_square() {
        for df in [1, 2, 3, 30, 2000] {
            for ratio in [1e-6, 0.3, 0.99, 1.0, 1.2, 1.9, 1.0 + 1000.0 / df as f64] {
                let x = ratio * df as f64;
                let tail = upper_tail(&vec![3e-7; df], 3e-7 * x).unwrap();
                assert_close(tail, gamma_ur(df as f64 / 2.0, x / 2.0).ln());
            }
        }
    }

    #[test]
    fn weights_of_both_signs_give_the_f_distribution() {
        for (top, bottom) in [(1, 1), (1, 5000), (4, 26), (5000, 1), (300, 300)] {
            for ratio in [1e-3, 0.5, 1.0, 3.0, 50.0] {
                let weight = ratio * top as f64 / bottom as f64;
                let weights = [vec![1.0; top], vec![-weight; bottom]].concat();
                let expected =
                    beta_reg(bottom as f64 / 2.0, top as f64 / 2.0, 1.0 / (1.0 + weight));
                assert_close(upper_tail(&weights, 0.0).unwrap(), expected.ln());
            }
        }
    }

    #[test]
    fn tails_past_the_range_of_doubles_keep_their_logarithm() {
        assert_close(upper_tail(&[1.0, 1.0], 5000.0).unwrap(), -2500.0);
        // A difference of two exponentials, on both sides of zero.
        let weights = [2.0, 2.0, -1.0, -1.0];
        assert_close(upper_tail(&weights, 4000.0).unwrap(), (2.0_f64 / 3.0).ln() - 1000.0);
        assert_close(upper_tail(&weights, -3.0).unwrap(), (1.0 - (-1.5_f64).exp() / 3.0).ln());
    }

    #[test]
    fn impossible_and_certain_events_are_exact() {
        assert_eq!(upper_tail(&[1.0, 2.0], 0.0).unwrap().p(), 1.0);
        assert_eq!(upper_tail(&[1.0, 2.0], -1.0).unwrap().p(), 1.0);
        assert_eq!(upper_tail(&[-1.0, -2.0], 0.0).unwrap().p(), 0.0);
        assert_eq!(upper_tail(&[], 1.0).unwrap().p(), 0.0);
        assert!(upper_tail(&[f64::NAN], 1.0).is_err());
    }

    #[test]
    fn a_tridiagonal_matches_its_eigenvalues() {
        let spectrum = Spectrum::new(vec![2.0; 40], vec![1.0; 39]);
        let angle = std::f64::consts::PI / 41.0;
        let values: Vec<f64> = (1..=40).map(|k| 2.0 + 2.0 * (k as f64 * angle).cos()).collect();
        for x in [20.0, 80.0, 300.0, 3000.0] {
            assert_close(spectrum.upper_tail(x).unwrap(), upper_tail(&values, x).unwrap().ln_p);
        }
        let power = |k| values.iter().map(|v| v.powi(k)).sum::<f64>();
        assert!((spectrum.matching_df() - power(2).powi(2) / power(4)).abs() < 1e-10);
    }
}
