# The user's `batches` as a list of positions among the analysed samples, or NULL.
given_batches <- function(batches, data, data_rows, call = caller_env()) {
  if (is.null(batches)) return(NULL)
  if (rlang::is_string(batches) && batches %in% names(data)) batches <- data[[batches]]
  if (is.atomic(batches) && length(batches) == nrow(data) && !anyNA(batches[data_rows])) {
    labels <- batches[data_rows]
    return(unname(split(seq_along(data_rows), match(labels, labels))))
  }
  if (!is_row_list(batches, nrow(data))) {
    abort("argument", "{.arg batches} must name a column of {.arg data}, give a label for each of
                       its rows, or be a list of row numbers. No label may be missing.", call)
  }
  position <- match(seq_len(nrow(data)), data_rows)
  lapply(unname(batches), function(rows) sort(position[rows]))
}

is_row_list <- function(x, n) {
  is.list(x) && length(x) > 0 && all(vapply(x, is.numeric, TRUE)) &&
    all(unlist(x) %in% seq_len(n)) && all(vapply(x, anyDuplicated, 0L) == 0)
}

# What the binding's `batches()` takes. The whole sample, with its `ols`, is one batch.
model_batches <- function(model, call, ols = model_least_squares(model)) {
  if (is.null(model$batches)) return(list(list(rows = seq_along(model$y), data = ols$data)))
  lapply(usable_batches(model, call), function(rows) {
    list(rows = rows, data = model_least_squares(model, rows = rows)$data)
  })
}

# The `rows` of each batch, and `run(task, ...)`, which gives a list of
# the task's result for each. Each of `...` is a list with a value for each batch, or one for all.
batch_runner <- function(model, network, ols, threads, call = caller_env()) {
  network <- weighted_network(network, model)
  batches <- model_batches(model, call, ols)
  rows <- lapply(batches, `[[`, "rows")
  workers <- min(plan_workers(), length(rows))
  jobs <- list(list(network = network, batches = batches, members = seq_along(rows)))
  if (workers > 1) {
    shares <- split(seq_along(rows), rep_len(seq_len(workers), length(rows)))
    jobs <- lapply(unname(shares), worker_job, batches, network, threads)
  }
  run <- function(task, ...) {
    extras <- Map(function(...) list(...)[-1], rows, ...)
    items <- lapply(jobs, function(job) {
      list(network = job$network, batches = Map(c, job$batches, extras[job$members]))
    })
    if (workers <= 1) return(run_batches(items[[1]], task, threads, call))
    results <- plan_lapply(items, run_batches, task = task, threads = model$worker_threads)
    unlist(results, recursive = FALSE)[order(unlist(lapply(jobs, `[[`, "members")))]
  }
  list(rows = rows, run = run)
}

worker_job <- function(members, batches, network, threads) {
  rows <- sort(unique(unlist(lapply(batches[members], `[[`, "rows"))))
  renumber <- function(batch) list(rows = match(batch$rows, rows), data = batch$data)
  list(network = network_part(network, rows, threads), batches = lapply(batches[members], renumber),
       members = members)
}

run_batches <- function(job, task, threads, call = NULL) {
  arguments <- c(job, threads = threads)
  run_job(switch(task,
    reml = .Call(wrap__batch_reml, arguments),
    equations = .Call(wrap__batch_equations, arguments),
    repair = .Call(wrap__batch_repair, arguments),
    evaluation = .Call(wrap__batch_evaluation, arguments)
  ), "Estimating variance components", call)
}

sum_of <- function(results, field) Reduce(`+`, lapply(results, `[[`, field))

# The covariance of components that are quadratic forms in the trait.
quadratic_vcov <- function(fit, network, threads, call = caller_env()) {
  network <- weighted_network(network, fit$model)
  forms <- Map(list, prior = fit$forms$priors, weights = fit$forms$weights)
  arguments <- list(network = network, genetic = genetic_covariance(network, fit$theta),
                    phi = fit$theta[length(fit$theta)],
                    batches = Map(c, model_batches(fit$model, call), forms),
                    footprint = footprint(fit$model, call), threads = threads)
  run_job(.Call(wrap__quadratic_covariance, arguments), "Standard errors", call)
}
