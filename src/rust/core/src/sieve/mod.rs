//! Neural-network sieve regression (Shen 2019, chapter 4): one hidden layer of sigmoid units,
//! with bounds on the weights.

mod ball;
mod band;
mod block;
mod bounds;
mod evidence;
mod face;
mod fit;
mod linear;
mod marquardt;
mod network;
mod quadratic;
mod relevance;
mod sample;
mod scaling;
mod search;
mod secant;
mod splits;
mod starts;
mod subgradient;

pub use bounds::Bounds;
pub use fit::{Fit, Model, fit};
pub use network::Network;
pub use relevance::{Relevance, relevance};
pub use scaling::Scaling;
pub use search::{Method, Outcome, Settings};
