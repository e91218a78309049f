//! The tests. Among `terms`, the last is tested and the others stay in the model.

use faer::MatRef;

use super::model::Model;
use super::null::NullDistribution;
use super::reduce::{Span, side_by_side};
use super::spectrum::{Likelihood, Spectrum, ratios};
use super::tail::{Effort, Tail, upper_tail};
use super::term::Term;
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Hypothesis {
    /// `γ(s) = 0`.
    Inclusion,
    /// `γ(s)` is constant.
    Form,
}

impl Hypothesis {
    /// How many of the fixed effects are in the null model.
    fn null_columns(self, model: &Model) -> usize {
        model.fixed().ncols() - usize::from(self == Hypothesis::Inclusion)
    }

    fn nothing_to_test(self) -> Error {
        let cause = match self {
            Hypothesis::Inclusion => "the covariates and other curves determine the curve",
            Hypothesis::Form => "the curves' means and the covariates determine their shapes",
        };
        Error::new(Kind::Argument, format!("There is nothing to test: {cause}."))
    }
}

pub struct ExactTest {
    pub statistic: f64,
    /// The random effects' variance over the error's.
    pub ratio: f64,
    pub tail: Tail,
}

pub struct FTest {
    /// Twice the log of the likelihood ratio.
    pub statistic: f64,
    pub f: f64,
    pub df: [usize; 2],
}

/// Nested linear models, with degrees of freedom from their ranks.
pub fn fpcr_test(
    y: &[f64],
    x: MatRef<'_, f64>,
    terms: &[Term],
    hypothesis: Hypothesis,
    monitor: &Monitor,
) -> Result<FTest> {
    let model = Model::of_terms(y, x, terms, monitor)?;
    let span = |fixed: usize, blocks: usize| {
        let mut columns = vec![model.fixed().subcols(0, fixed)];
        columns.extend((0..blocks).map(|j| model.block(j)));
        Span::new(side_by_side(&columns)?.as_ref(), monitor)
    };
    let null = span(hypothesis.null_columns(&model), terms.len() - 1)?;
    let full = span(model.fixed().ncols(), terms.len())?;
    let df = [full.rank().saturating_sub(null.rank()), model.residual_df(full.rank())?];
    if df[0] == 0 {
        return Err(hypothesis.nothing_to_test());
    }
    let gain = log_rss_ratio(model.residual(&null)?.as_ref(), full.residual(model.y()).as_ref());
    let f = gain.exp_m1() * df[1] as f64 / df[0] as f64;
    Ok(FTest { statistic: model.n as f64 * gain, f, df })
}

/// The restricted ratio for form, and the ordinary one for inclusion, whose null has fewer fixed
/// effects. Other curves are fitted under the null and whitened out.
pub fn pfr_test(
    y: &[f64],
    x: MatRef<'_, f64>,
    terms: &[Term],
    hypothesis: Hypothesis,
    effort: Effort,
    monitor: &Monitor,
) -> Result<ExactTest> {
    let model = Model::of_terms(y, x, terms, monitor)?;
    let (null_columns, tested) = (hypothesis.null_columns(&model), terms.len() - 1);
    let model = model.whitened(&model.reml_ratios(null_columns, tested, monitor)?, monitor)?;
    let null = Span::new(model.fixed().subcols(0, null_columns), monitor)?;
    let full = Span::new(model.fixed(), monitor)?;
    let likelihood = match hypothesis {
        Hypothesis::Inclusion => Likelihood::Projected,
        Hypothesis::Form => Likelihood::Restricted,
    };
    let spectrum =
        Spectrum::new(&full, model.block(tested), model.n, likelihood, monitor).map_err(advise)?;
    if spectrum.mu.is_empty() && full.rank() == null.rank() {
        return Err(hypothesis.nothing_to_test());
    }
    exact_test(&model, [&null, &full], &spectrum, effort, monitor)
}

fn advise(mut error: Error) -> Error {
    if error.kind == Kind::Argument {
        error.message += " Lower `control$basis_size`, or use `method = \"fpcr\"`.";
    }
    error
}

/// Tests `var(u) = 0` in `y = X b + Z u + e`.
pub fn component_test(
    y: &[f64],
    [x, z]: [MatRef<'_, f64>; 2],
    restricted: bool,
    effort: Effort,
    monitor: &Monitor,
) -> Result<ExactTest> {
    let (model, span, spectrum) = one_component(y, [x, z], restricted, monitor)?;
    exact_test(&model, [&span, &span], &spectrum, effort, monitor)
}

/// Draws of that test's statistic under the null.
pub fn component_draws(
    [x, z]: [MatRef<'_, f64>; 2],
    restricted: bool,
    count: usize,
    seed: u64,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let (_, _, spectrum) = one_component(&vec![0.0; x.nrows()], [x, z], restricted, monitor)?;
    NullDistribution::new(&spectrum, &ratios().collect::<Vec<_>>(), 0).draws(count, seed, monitor)
}

fn one_component(
    y: &[f64],
    [x, z]: [MatRef<'_, f64>; 2],
    restricted: bool,
    monitor: &Monitor,
) -> Result<(Model, Span, Spectrum)> {
    let model = Model::new(y, &[x], &[z], monitor)?;
    let span = Span::new(model.fixed(), monitor)?;
    let likelihood = if restricted { Likelihood::Restricted } else { Likelihood::Ordinary };
    let spectrum = Spectrum::new(&span, model.block(0), model.n, likelihood, monitor)?;
    if spectrum.mu.is_empty() {
        let message = "There is nothing to test: the fixed effects determine the random ones.";
        return Err(Error::new(Kind::Argument, message));
    }
    Ok((model, span, spectrum))
}

fn exact_test(
    model: &Model,
    [null, full]: [&Span; 2],
    spectrum: &Spectrum,
    effort: Effort,
    monitor: &Monitor,
) -> Result<ExactTest> {
    let (before, after) = (model.residual(null)?, full.residual(model.y()));
    let fixed_gain = spectrum.m * log_rss_ratio(before.as_ref(), after.as_ref());
    let (profile, grid) = (spectrum.profile(after.as_ref()), spectrum.distinct_ratios());
    let peak = profile.peak();
    let law = NullDistribution::new(spectrum, &grid, full.rank() - null.rank());
    // The draws are maximised over the grid alone, so the data are too: the test stays exact.
    let tail = upper_tail(&law, fixed_gain + profile.best_of(&grid).1, effort, monitor)?;
    Ok(ExactTest { statistic: fixed_gain + peak.gain, ratio: peak.ratio, tail })
}

/// Finite even for a perfect fit, whose residual is known only to rounding.
fn log_rss_ratio(before: MatRef<'_, f64>, after: MatRef<'_, f64>) -> f64 {
    2.0 * (before.norm_l2() / after.norm_l2()).clamp(1.0, 1.0 / f64::EPSILON).ln()
}
