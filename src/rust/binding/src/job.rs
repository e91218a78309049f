//! Long routines run on their own threads while R polls them, so that R can draw a progress
//! bar and take Ctrl-C. `run_job()` is the R side.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use extendr_api::prelude::*;
use genokern_core::runtime::{self, Monitor, memory};
use genokern_core::{Error, Kind, Result};

use crate::args::Args;
use crate::reply::{caught, failure, reply};

const POLL: Duration = Duration::from_millis(100);

type Work<'r> = Box<dyn FnOnce(&Monitor) -> Result<()> + Send + 'r>;
type Finish<'r> = Box<dyn FnOnce() -> Result<Robj> + 'r>;

/// Work for a job's threads, which may borrow R's vectors for `'r`, and what R's thread then
/// makes of its result.
pub struct Task<'r>(Work<'r>, Finish<'r>);

pub struct Job {
    monitor: Arc<Monitor>,
    ended: Receiver<()>,
    /// Joins the thread and converts its result.
    finish: Option<Finish<'static>>,
    /// Keeps alive the R vectors that the thread reads.
    _args: List,
}

pub fn task<'r, T: Send + 'r, R: Into<Robj>>(
    work: impl FnOnce(&Monitor) -> Result<T> + Send + 'r,
    convert: impl FnOnce(T) -> R + 'r,
) -> Result<Task<'r>> {
    let slot = Arc::new(Mutex::new(None));
    let filled = Arc::clone(&slot);
    let run = move |monitor: &Monitor| {
        work(monitor).map(|value| *filled.lock().expect("no holder panics") = Some(value))
    };
    let finish = move || {
        let value = slot.lock().expect("no holder panics").take();
        Ok(convert(value.expect("the work has succeeded")).into())
    };
    Ok(Task(Box::new(run), Box::new(finish)))
}

/// Starts what `prepare` describes, with `args$threads` threads.
pub fn start(list: List, prepare: impl for<'r> FnOnce(&Args<'r>) -> Result<Task<'r>>) -> Robj {
    let spawn = || {
        // SAFETY: `prepare` works for any lifetime, so what it borrows can only end up in its task.
        // The job keeps the list until that task's thread has ended and its result is dropped.
        let args = unsafe { Args::<'static>::new(list.clone()) };
        let (Task(work, convert), threads) = (prepare(&args)?, args.count("threads")?);
        let monitor = Arc::new(Monitor::default());
        let (shared, (running, ended)) = (Arc::clone(&monitor), mpsc::channel());
        let thread = thread::Builder::new()
            .spawn(move || {
                let _running = running;
                caught(|| runtime::with_threads(threads, || work(&shared)))
            })
            .map_err(|e| Error::new(Kind::Memory, format!("Cannot start a thread: {e}")))?;
        let finish =
            move || thread.join().expect("the thread catches its panics").and_then(|()| convert());
        Ok(ExternalPtr::new(Job {
            monitor,
            ended,
            finish: Some(Box::new(finish)),
            _args: list.clone(),
        })
        .into())
    };
    caught(spawn).unwrap_or_else(failure)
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

#[extendr]
fn memory_limit() -> f64 {
    memory::limit().map_or(f64::NAN, |bytes| bytes as f64)
}

#[extendr]
fn check_memory(args: List) -> Robj {
    reply(args, |args| {
        memory::check(
            args.number("bytes")?,
            args.number("budget")?,
            &args.text("job")?,
            &args.text("advice")?,
        )
    })
}

extendr_module! {
    mod job;
    fn job_wait;
    fn job_result;
    fn job_stop;
    fn available_cores;
    fn memory_limit;
    fn check_memory;
}
