# The workers of the user's future::plan(), or 0 if work stays in this process.
plan_workers <- function() {
  if (!isNamespaceLoaded("future") || inherits(future::plan(), "uniprocess")) return(0)
  future::nbrOfWorkers()
}

# lapply(items, fun, ..., threads = ) under the user's future::plan(). `fun` must be a function
# of this package, so that a worker receives only `prepare(item)` and `...`. `done(value, i)`
# runs here as each item finishes, and its value is kept.
plan_lapply <- function(items, fun, ..., threads = NULL, prepare = identity,
                        done = function(value, i) value) {
  if (plan_workers() == 0) {
    threads <- resolve_threads(threads)
    run <- function(i) done(fun(prepare(items[[i]]), ..., threads = threads), i)
    return(lapply(seq_along(items), run))
  }
  launch <- function(i) {
    arguments <- list(prepare(items[[i]]), ..., threads = threads %||% 1L)
    task <- list(fun = fun, arguments = arguments)
    future::future(do.call(task$fun, task$arguments, quote = TRUE), globals = list(task = task),
                   seed = NULL)
  }
  gather_futures(length(items), launch, done)
}

# After a failure nothing more is launched, but what is running is still waited for and kept.
gather_futures <- function(count, launch, done) {
  values <- futures <- vector("list", count)
  failure <- NULL
  attempt <- function(code) {
    tryCatch(code, error = function(e) {
      failure <<- failure %||% e
      waiting <<- integer()
      NULL
    })
  }
  waiting <- seq_len(count)
  running <- integer()
  while (length(running) + length(waiting) > 0) {
    while (length(waiting) > 0 && length(running) < plan_workers()) {
      futures[waiting[1]] <- list(attempt(launch(waiting[1])))
      running <- c(running, waiting[1][is.null(failure)])
      waiting <- waiting[-1]
    }
    ended <- Filter(function(i) attempt(future::resolved(futures[[i]])) %||% TRUE, running)
    for (i in ended) values[i] <- list(attempt(done(future::value(futures[[i]]), i)))
    futures[ended] <- list(NULL)
    running <- setdiff(running, ended)
    if (length(ended) == 0) Sys.sleep(0.02)
  }
  if (!is.null(failure)) stop(failure)
  values
}
