//! Sets of variants: reading them, and finding their members among the genotypes.

pub mod chromosome;
pub mod describe;
mod format;
pub mod locate;
pub mod members;
pub mod ranges;
pub mod resolve;

pub use format::{Format, Layout, Role};
