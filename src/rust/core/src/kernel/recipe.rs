//! What defines a kernel, once its constants have been learned from the training samples.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum KernelType {
    Product,
    /// The product of genotypes less their means.
    Centred,
    Ibs,
    /// The product of genotypes less each sample's own mean.
    Covariance,
    Polynomial {
        power: i32,
    },
    Gaussian,
}

#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub kernel_type: KernelType,
    /// Each variant's mean, which also stands in for its missing calls.
    pub means: &'a [f64],
    /// Each variant's weight; for `Covariance` they average one.
    pub weights: Option<&'a [f64]>,
    /// Divides the sum over variants.
    pub divisor: f64,
}

/// Each sample's weighted sum of values and of their squares, for the forms that need them.
pub(super) struct Totals {
    pub sums: Vec<f64>,
    pub squares: Vec<f64>,
}

impl Recipe<'_> {
    pub(super) fn part(&self, variants: Range<usize>) -> Self {
        let weights = self.weights.map(|weights| &weights[variants.clone()]);
        Self { means: &self.means[variants], weights, ..*self }
    }

    #[inline(always)]
    pub(super) fn weight(&self, variant: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[variant])
    }

    /// What a genotype, NaN if missing, brings to the sum.
    #[inline(always)]
    pub(super) fn value(&self, variant: usize, genotype: f64) -> f64 {
        let mean = self.means[variant];
        let centre = if self.kernel_type == KernelType::Centred { mean } else { 0.0 };
        (if genotype.is_nan() { mean } else { genotype }) - centre
    }

    /// A variant's term of the sum for a pair of values, before its weight.
    #[inline(always)]
    pub(super) fn term(&self, a: f64, b: f64) -> f64 {
        if self.kernel_type == KernelType::Ibs { (a - b).abs() } else { a * b }
    }

    pub(super) fn needs_totals(&self) -> bool {
        matches!(self.kernel_type, KernelType::Covariance | KernelType::Gaussian)
    }

    /// Turns the sums between left samples `rows` and right sample `j` into kernel values.
    pub(super) fn finish(&self, sums: &mut [f64], totals: [&Totals; 2], rows: usize, j: usize) {
        let ([left, right], scale) = (totals, self.divisor.recip());
        crate::linalg::vectorised(
            #[inline(always)]
            || match self.kernel_type {
                KernelType::Product | KernelType::Centred => {
                    sums.iter_mut().for_each(|x| *x *= scale)
                }
                KernelType::Ibs => sums.iter_mut().for_each(|x| *x = 1.0 - *x * scale),
                KernelType::Polynomial { power } => {
                    sums.iter_mut().for_each(|x| *x = (1.0 + *x * scale).powi(power));
                }
                KernelType::Covariance => {
                    let mean = right.sums[j] / self.means.len() as f64;
                    for (x, sum) in sums.iter_mut().zip(&left.sums[rows..]) {
                        *x = (*x - sum * mean) * scale;
                    }
                }
                KernelType::Gaussian => {
                    for (x, squares) in sums.iter_mut().zip(&left.squares[rows..]) {
                        *x = (-(squares + right.squares[j] - 2.0 * *x).max(0.0) * scale).exp();
                    }
                }
            },
        );
    }
}
