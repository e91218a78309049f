//! Sets of variants: reading them, and finding their members among the genotypes.

pub mod align;
pub mod chromosome;
pub mod describe;
mod format;
mod layout;
pub mod locate;
pub mod masks;
pub mod members;
pub mod ranges;
pub mod resolve;

pub use format::Format;
pub use layout::{Layout, Role};
