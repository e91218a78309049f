//! What both estimators share: scaling and prediction.

use faer::{ColRef, MatRef};

use super::sample::Sample;
use super::search::{Method, Outcome, Settings};
use super::{Bounds, Network, Scaling, evidence, subgradient};
use crate::Result;
use crate::runtime::Monitor;

/// A network with the scales that it works on.
pub struct Model {
    pub network: Network,
    pub inputs: Vec<Scaling>,
    pub response: Scaling,
}

pub struct Fit {
    pub model: Model,
    pub fitted: Vec<f64>,
    pub outcome: Outcome,
}

impl Model {
    pub fn predict(&self, x: MatRef<'_, f64>, monitor: &Monitor) -> Result<Vec<f64>> {
        // Against a response of zero, the residuals are minus the network's values.
        let mut values = Sample::new(x, &self.inputs, monitor)?.residuals(&self.network)?;
        let Scaling { centre, scale } = self.response;
        values.iter_mut().for_each(|value| *value = centre - scale * *value);
        Ok(values)
    }
}

pub fn fit(x: MatRef<'_, f64>, y: &[f64], settings: &Settings, monitor: &Monitor) -> Result<Fit> {
    let scaling =
        |values| if settings.standardise { Scaling::standard(values) } else { Scaling::NONE };
    let inputs: Vec<Scaling> = x.col_iter().map(scaling).collect();
    let response = scaling(ColRef::from_slice(y));
    let sample = Sample::new(x, &inputs, monitor)?.with_response(y, response);
    let constant = inputs.is_empty() || y.iter().all(|&value| value == response.centre);
    let (mut network, outcome) = match settings.method {
        _ if constant => (
            Network::zero(inputs.len(), settings.units),
            Outcome { converged: true, iterations: 0, decay: 0.0, degrees_of_freedom: 1.0 },
        ),
        Method::Marquardt { decay } => evidence::estimate(&sample, settings, decay)?,
        Method::Subgradient { step, diminishing } => {
            subgradient::estimate(&sample, settings, step, diminishing)?
        }
    };
    if let Method::Marquardt { .. } = settings.method {
        centre_residuals(&mut network, &sample, settings.bounds)?;
    }
    drop(sample);
    let model = Model { network, inputs, response };
    let fitted = model.predict(x, monitor)?;
    Ok(Fit { model, fitted, outcome })
}

/// Residuals sum to zero at an optimum inside the bound, and the test of the mean relies on it.
fn centre_residuals(network: &mut Network, sample: &Sample, bounds: Bounds) -> Result<()> {
    let mut centred = network.clone();
    centred.weights[0] += sample.residuals(network)?.iter().sum::<f64>() / sample.rows as f64;
    if bounds.hold(&centred) {
        *network = centred;
    }
    Ok(())
}
