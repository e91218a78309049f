# The workers of the user's future::plan(), or 0 if work stays in this process.
plan_workers <- function() {
  if (!isNamespaceLoaded("future") || inherits(future::plan(), "uniprocess")) return(0)
  future::nbrOfWorkers()
}

# lapply(items, fun, ..., threads = ) under the user's future::plan(). `fun` must be a function
# of this package, so that a worker receives only its item and `...`. `done(value, i)` runs here
# as each item finishes, and its value is kept.
plan_lapply <- function(items, fun, ..., threads = NULL, done = function(value, i) value) {
  if (plan_workers() == 0) {
    threads <- resolve_threads(threads)
    return(lapply(seq_along(items), function(i) done(fun(items[[i]], ..., threads = threads), i)))
  }
  values <- vector("list", length(items))
  running <- list()
  for (i in seq_along(items)) {
    job <- list(fun = fun, arguments = list(items[[i]], ..., threads = threads %||% 1L))
    running[[i]] <- future::future(do.call(job$fun, job$arguments), globals = list(job = job),
                                   seed = NULL)
  }
  for (i in seq_along(items)) values[[i]] <- done(future::value(running[[i]]), i)
  values
}
