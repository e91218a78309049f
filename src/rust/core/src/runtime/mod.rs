//! Threads, cancellation, progress, memory and random streams.

mod limit;
pub mod memory;
pub mod random;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use faer::Par;

use crate::{Error, Kind, Result};

/// The link between a running job and whoever waits for it.
#[derive(Debug, Default)]
pub struct Monitor {
    cancelled: AtomicBool,
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Monitor {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the job is cancelled. Long loops call it several times a second.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::new(Kind::Cancelled, "The job was cancelled."));
        }
        Ok(())
    }

    /// Announces `steps` more units of work.
    pub fn plan(&self, steps: usize) {
        self.total.fetch_add(steps, Relaxed);
    }

    /// Records finished units of work, and checks for cancellation.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps, Relaxed);
        self.check()
    }

    /// Units finished, and units announced.
    pub fn progress(&self) -> (usize, usize) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}

/// Runs `work` in a pool of its own. Using rayon's global pool would hang forked children.
pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    // faer's operators and solvers stay sequential; parallel calls pass `par()` explicitly.
    faer::set_global_parallelism(Par::Seq);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|e| Error::new(Kind::Memory, format!("Cannot start {threads} threads: {e}")))?
        .install(work)
}

/// All threads of the enclosing `with_threads`, for faer.
pub fn par() -> Par {
    match rayon::current_num_threads() {
        1 => Par::Seq,
        threads => Par::rayon(threads),
    }
}

/// The cores that this process may use, given its affinity mask and container quota.
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
