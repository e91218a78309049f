# The value of a Rust routine, or the error that it returned.
rust_value <- function(value, call = caller_env()) {
  if (inherits(value, "genokern_failure")) abort(value$kind, "{value$message}", call)
  value
}

# Waits for the job that `start`, a .Call(), begins. Leaving by Ctrl-C or an error stops it.
run_job <- function(start, label, call = caller_env()) {
  job <- list(job = rust_value(start, call))
  on.exit(.Call(wrap__job_stop, job))
  bar <- NULL
  while (!is.null(steps <- rust_value(.Call(wrap__job_wait, job), call))) {
    bar <- bar %||% cli::cli_progress_bar(label, auto_terminate = FALSE)
    total <- if (steps[2] > 0) max(steps) else NA
    cli::cli_progress_update(id = bar, set = steps[1], total = total)
    # R takes a pending Ctrl-C here.
    Sys.sleep(0)
  }
  rust_value(.Call(wrap__job_result, job), call)
}

resolve_threads <- function(threads = NULL, call = caller_env()) {
  threads <- threads %||% getOption("genokern.threads") %||% default_threads()
  check_count(threads, max = 1024, arg = "threads", call = call)
}

default_threads <- function() {
  if (Sys.getpid() != process$loaded_by) return(1L)
  cores <- .Call(wrap__available_cores)
  if (nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_"))) min(cores, 2L) else cores
}

# A seed for Rust's random streams, so that results follow set.seed().
draw_seed <- function() sample.int(.Machine$integer.max, 1)
