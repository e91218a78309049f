# The value of a Rust routine, or the error that it returned.
rust_value <- function(value, call = caller_env()) {
  if (inherits(value, "genokern_failure")) abort(value$kind, "{value$message}", call)
  value
}

# Waits for the job that `start`, a .Call(), begins. Leaving by Ctrl-C or an error stops it.
run_job <- function(start, label, call = caller_env()) {
  job <- NULL
  on.exit(.Call(wrap__job_stop, list(job = job)))
  job <- rust_value(start, call)
  bar <- NULL
  while (!is.null(steps <- rust_value(.Call(wrap__job_wait, list(job = job)), call))) {
    bar <- bar %||% progress_bar(label, counted = steps[2] > 1)
    show_progress(bar, set = steps[1], total = if (steps[2] > 1) max(steps) else NA)
    # R takes a pending Ctrl-C here.
    Sys.sleep(0)
  }
  rust_value(.Call(wrap__job_result, list(job = job)), call)
}

# A bar that ends with its caller. An interrupt within cli would leave the bar half made, and
# its clean-up would then fail.
progress_bar <- function(label, counted = TRUE, frame = caller_env()) {
  spinner <- if (!counted) "{cli::pb_spin} {cli::pb_name}{cli::pb_elapsed}"
  suspendInterrupts(
    cli::cli_progress_bar(label, format = spinner, auto_terminate = FALSE, .envir = frame)
  )
}

show_progress <- function(bar, ...) suspendInterrupts(cli::cli_progress_update(id = bar, ...))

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
