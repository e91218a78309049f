//! Files of scores, and their meta-analysis. `docs/meta.md` specifies the format.

mod analyse;
mod codec;
mod frames;
mod matching;
mod merge;
mod pool;
mod record;
mod save;

pub use analyse::{Analysis, CohortFile, Found, Listed, ViewSummary};
pub use frames::{Index, ScoreFile, Writer};
pub use save::Saving;
