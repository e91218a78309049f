//! The p-value of a likelihood ratio, by simulation from its exact null.
//!
//! The statistic reaches `t` when `b_λ'v ≥ 0` for some `λ`, where `b_λ = exp(-t/m) - f_λ` (see
//! `null`). If that is rare, draws come from a mixture of the laws tilted to the saddlepoint of
//! each `b_λ'v`, and are weighted back. The relative error then barely depends on the p-value.

use faer::Mat;
use rand::RngExt;
use rayon::prelude::*;

use super::null::{BLOCK, Block, Null};
use crate::runtime::Monitor;
use crate::runtime::random::{self, Stream};
use crate::{Result, optim};

/// A form whose Chernoff bound is this far below the highest, in logs, changes no digit of note.
const IRRELEVANT: f64 = 15.0;
/// Above this Chernoff bound, plain draws reach the statistic often enough.
const COMMON: f64 = 0.5;
/// Neighbouring forms are so alike that every third serves as a component of the mixture.
const THINNING: usize = 3;

#[derive(Clone, Copy)]
pub struct Effort {
    pub draws: usize,
    pub max_draws: usize,
    /// Drawing goes on until the error is at most this share of the p-value.
    pub precision: f64,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tail {
    pub p: f64,
    /// The Monte Carlo standard error.
    pub error: f64,
    pub draws: usize,
}

pub fn upper_tail(null: &Null, statistic: f64, effort: Effort, monitor: &Monitor) -> Result<Tail> {
    if statistic <= 0.0 {
        return Ok(Tail { p: 1.0, error: 0.0, draws: 0 });
    }
    let Some(event) = Event::new(null, statistic) else {
        return Ok(Tail { p: f64::MIN_POSITIVE, error: 0.0, draws: 0 });
    };
    let most = effort.max_draws.div_ceil(BLOCK);
    let (mut blocks, mut sums) = (0..effort.draws.div_ceil(BLOCK), [0.0; 2]);
    loop {
        monitor.plan(blocks.len() * BLOCK);
        let weigh = |block: &mut Block, unit: usize| {
            monitor.advance(BLOCK)?;
            Ok(event.weigh(block, &mut random::stream(effort.seed, unit as u64)))
        };
        let workspace = || Block::new(&null.df, event.forms.as_ref());
        let parts: Vec<[f64; 2]> =
            blocks.clone().into_par_iter().map_init(workspace, weigh).collect::<Result<_>>()?;
        sums = parts.iter().fold(sums, |sums, part| [sums[0] + part[0], sums[1] + part[1]]);
        let (tail, relative_error) = event.estimate(sums, blocks.end * BLOCK);
        if relative_error <= effort.precision || blocks.end >= most {
            return Ok(tail);
        }
        let growth = (1.1 * (relative_error / effort.precision).powi(2)).clamp(1.5, 10.0);
        blocks = blocks.end..most.min((blocks.end as f64 * growth).ceil() as usize);
    }
}

/// A form scaled so that tilting by `exp(b'v)` centres `b'v` on zero, or left alone if its mean
/// is positive.
struct Tilted {
    b: Vec<f64>,
    /// `log E exp(b'v)` after scaling, which bounds `log P(b'v ≥ 0)`.
    log_bound: f64,
}

impl Tilted {
    /// `None` if the form cannot be positive.
    fn new(mut b: Vec<f64>, df: &[f64]) -> Option<Self> {
        let top = b.iter().copied().fold(0.0, f64::max);
        if top == 0.0 {
            return None;
        }
        b.iter_mut().for_each(|b| *b /= top);
        let mean_and_slope = |theta: f64| {
            b.iter().zip(df).fold((0.0, 0.0), |(mean, slope), (b, df)| {
                let tilted = b / (1.0 - theta * b);
                (mean + df * tilted, slope + df * tilted * tilted)
            })
        };
        if mean_and_slope(0.0).0 >= 0.0 {
            return Some(Self { b, log_bound: 0.0 });
        }
        let close = |_, slope: f64| 0.01 / slope.sqrt();
        let theta = optim::increasing_root(mean_and_slope, (0.0, 1.0), 0.5, close);
        b.iter_mut().for_each(|b| *b *= theta / 2.0);
        let log_bound = b.iter().zip(df).map(|(b, df)| -df / 2.0 * (-2.0 * b).ln_1p()).sum();
        Some(Self { b, log_bound })
    }
}

struct Component {
    form: usize,
    /// The factor on each coordinate of `v`.
    stretch: Vec<f64>,
    /// The mixture's weights, up to and including this one.
    cumulative: f64,
}

struct Event {
    forms: Mat<f64>,
    /// Empty for plain draws.
    mixture: Vec<Component>,
    /// The log of the sum of the components' bounds, which multiplies every weight.
    log_scale: f64,
}

impl Event {
    fn new(null: &Null, statistic: f64) -> Option<Self> {
        let level = (-statistic / null.m).exp();
        let tilt = |g: usize| {
            let coordinates = null.forms.col_as_slice(g).iter().zip(&null.df);
            let b = coordinates.map(|(f, &df)| if df > 0.0 { level - f } else { 0.0 });
            Tilted::new(b.collect(), &null.df)
        };
        let mut tilted: Vec<Tilted> = (0..null.forms.ncols()).filter_map(tilt).collect();
        let highest = tilted.iter().map(|form| form.log_bound).reduce(f64::max)?;
        tilted.retain(|form| form.log_bound >= highest - IRRELEVANT);
        let forms = Mat::from_fn(null.df.len(), tilted.len(), |k, g| tilted[g].b[k]);
        if highest > COMMON.ln() {
            return Some(Self { forms, mixture: Vec::new(), log_scale: 0.0 });
        }
        let best = tilted.iter().position(|form| form.log_bound == highest)?;
        let mut cumulative = 0.0;
        let component = |form: usize| {
            cumulative += (tilted[form].log_bound - highest).exp();
            let stretch = tilted[form].b.iter().map(|b| 1.0 / (1.0 - 2.0 * b)).collect();
            Component { form, stretch, cumulative }
        };
        let mixture = (best % THINNING..tilted.len()).step_by(THINNING).map(component).collect();
        Some(Self { forms, mixture, log_scale: highest + cumulative.ln() })
    }

    /// The sum of the weights of a block's draws that fall in the event, and of their squares.
    fn weigh(&self, block: &mut Block, stream: &mut Stream) -> [f64; 2] {
        block.draw(stream);
        if let Some(last) = self.mixture.last() {
            for i in 0..BLOCK {
                let at = stream.random::<f64>() * last.cumulative;
                let chosen = &self.mixture[self.mixture.partition_point(|c| c.cumulative < at)];
                for (v, factor) in block.squares.row_mut(i).iter_mut().zip(&chosen.stretch) {
                    *v *= factor;
                }
            }
        }
        let largest = block.evaluate();
        let weight = |i: usize| match self.mixture.is_empty() {
            true => 1.0,
            false => {
                1.0 / self.mixture.iter().map(|c| block.values[(i, c.form)].exp()).sum::<f64>()
            }
        };
        let hits = (0..BLOCK).filter(|&i| largest[i] >= 0.0);
        hits.map(weight).fold([0.0; 2], |sums, w| [sums[0] + w, sums[1] + w * w])
    }

    /// The tail, and its relative error.
    fn estimate(&self, [sum, squares]: [f64; 2], draws: usize) -> (Tail, f64) {
        // Among plain draws the data count as one more; that also keeps an empty count off zero.
        let own = if self.mixture.is_empty() || sum == 0.0 { 1.0 } else { 0.0 };
        let (sum, squares, count) = (sum + own, squares + own, draws as f64 + own);
        let relative_error = (squares / (sum * sum) - 1.0 / count).max(0.0).sqrt();
        let p = (self.log_scale + (sum / count).ln()).exp().clamp(f64::MIN_POSITIVE, 1.0);
        (Tail { p, error: p * relative_error, draws }, relative_error)
    }
}
