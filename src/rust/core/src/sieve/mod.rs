//! Neural-network sieve regression (Shen 2019, chapter 4): one hidden layer of sigmoid units,
//! with bounds on the weights.

mod bounds;
mod evidence;
mod fit;
mod marquardt;
mod network;
mod relevance;
mod sample;
mod subgradient;

pub use bounds::Bounds;
pub use fit::{Fit, Method, Model, Settings, fit};
pub use network::Network;
pub use relevance::relevance;
pub use sample::Scaling;
