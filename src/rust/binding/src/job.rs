//! Long routines run on their own threads while R polls them, so that R can draw a progress
//! bar and take Ctrl-C. `run_job()` is the R side.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use extendr_api::prelude::*;
use genokern_core::runtime::{self, Monitor};
use genokern_core::{Error, Kind, Result};

use crate::args::Args;
use crate::reply::{caught, reply};

const POLL: Duration = Duration::from_millis(100);

type Finish = Box<dyn FnOnce() -> Result<Robj>>;

pub struct Job {
    monitor: Arc<Monitor>,
    ended: Receiver<()>,
    /// Joins the thread and converts its result.
    finish: Option<Finish>,
    /// Keeps alive the R vectors that the thread reads.
    _args: Args,
}

/// Starts `work` with `args$threads` threads. `convert` later runs on R's thread.
pub fn spawn<T: Send + 'static, R: Into<Robj>>(
    args: &Args,
    work: impl FnOnce(&Monitor) -> Result<T> + Send + 'static,
    convert: impl FnOnce(T) -> R + 'static,
) -> Result<ExternalPtr<Job>> {
    let threads = args.count("threads")?;
    let monitor = Arc::new(Monitor::default());
    let shared = Arc::clone(&monitor);
    let (running, ended) = mpsc::channel();
    let thread: JoinHandle<Result<T>> = thread::Builder::new()
        .spawn(move || {
            let _running = running;
            caught(|| runtime::with_threads(threads, || work(&shared)))
        })
        .map_err(|e| Error::new(Kind::Memory, format!("Cannot start a thread: {e}")))?;
    let finish: Finish = Box::new(move || {
        let value = thread.join().expect("the thread catches its panics")?;
        Ok(convert(value).into())
    });
    Ok(ExternalPtr::new(Job { monitor, ended, finish: Some(finish), _args: args.clone() }))
}

impl Job {
    fn stop(&mut self) {
        self.monitor.cancel();
        // Returns when the thread drops its sender, by which time it reads no R memory.
        let _ = self.ended.recv();
        self.finish = None;
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
    }
}

fn job_in(args: &Args) -> Result<ExternalPtr<Job>> {
    let job = args.optional("job").and_then(|job| job.try_into().ok());
    job.ok_or_else(|| Error::new(Kind::Internal, "The job is gone."))
}

/// Waits briefly. Gives NULL if the job has ended, else its finished and total steps.
#[extendr]
fn job_wait(args: List) -> Robj {
    reply(args, |args| {
        let job = job_in(args)?;
        let running = job.ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout);
        let (done, total) = job.monitor.progress();
        Ok(if running { Robj::from(vec![done as f64, total as f64]) } else { Robj::from(()) })
    })
}

#[extendr]
fn job_result(args: List) -> Robj {
    reply(args, |args| job_in(args)?.finish.take().expect("a result is taken once")())
}

#[extendr]
fn job_stop(args: List) -> Robj {
    reply(args, |args| job_in(args).map(|mut job| job.stop()))
}

#[extendr]
fn available_cores() -> i32 {
    runtime::available_cores() as i32
}

extendr_module! {
    mod job;
    fn job_wait;
    fn job_result;
    fn job_stop;
    fn available_cores;
}
