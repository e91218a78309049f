//! Null models of the set tests.
//!
//! Every trait is brought to one form: residuals `e` that are uncorrelated, of unit variance and
//! orthogonal to a basis `X`, and a whitener `W`. A variant's score is `g'W'e`, and the scores'
//! covariance is `G'PG` with `P = W'(I - XX')W`. Relatives live in `W`. A trait that is not
//! normal also has a [`Law`], which its tails come from.

mod fit;
mod kinship;
mod latent;
mod law;
mod linear;
mod model;
mod newton;
mod normal;
mod order;
mod regression;
mod survival;
mod tails;
mod whitener;

pub use fit::{Data, Fit, Response};
pub use kinship::{Kinship, family_labels};
pub use latent::Link;
pub use law::{Group, Law, Outcomes};
pub use model::{Contrasts, Model, Null, Nulls, Trait};
pub use order::fit_in_order;
pub use regression::Residual;
pub use tails::{SADDLEPOINT_FROM, Tails};
pub use whitener::{Families, Whitener};
