//! The centre and scale on which a network sees a variable.

use faer::ColRef;

#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    pub centre: f64,
    pub scale: f64,
}

impl Scaling {
    pub const NONE: Self = Self { centre: 0.0, scale: 1.0 };

    /// The mean and standard deviation; a constant is only centred.
    pub fn standard(values: ColRef<'_, f64>) -> Self {
        let (first, n) = (values[0], values.nrows() as f64);
        // In units of the widest gap, squares neither overflow nor vanish.
        let reach = values.iter().fold(0.0, |reach: f64, value| reach.max((value - first).abs()));
        if reach == 0.0 {
            return Self { centre: first, scale: 1.0 };
        }
        let reduced = || values.iter().map(|value| (value - first) / reach);
        let mean = reduced().sum::<f64>() / n;
        let variance = reduced().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1.0);
        Self { centre: first + reach * mean, scale: reach * variance.sqrt() }
    }

    pub(super) fn apply(self, values: ColRef<'_, f64>, scaled: &mut [f64]) {
        for (scaled, value) in scaled.iter_mut().zip(values.iter()) {
            *scaled = (value - self.centre) / self.scale;
        }
    }
}
