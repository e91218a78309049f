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

# A batch must have more samples than covariates, and by more if it is to be solved alone.
usable_batches <- function(model, call = caller_env()) {
  if (is.null(model$batches)) return(NULL)
  least <- if (model$pool == "average") least_samples(model) else ncol(model$x) + 2
  usable <- model$batches[lengths(model$batches) >= least]
  if (length(usable) == 0) {
    abort("argument", "Batches need at least {least} samples for this model.", call)
  }
  usable
}

# The `rows` of each batch (the whole sample is one), and `run(task, ...)`, which gives a list of
# the task's result for each. Each of `...` is a list with a value for each batch, or one for all.
batch_runner <- function(model, network, threads, call = caller_env()) {
  rows <- usable_batches(model, call) %||% list(seq_along(model$y))
  batches <- lapply(rows, function(rows) {
    list(rows = rows, data = least_squares(model$x[rows, , drop = FALSE], model$y[rows])$data)
  })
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
    forms = .Call(wrap__batch_forms, arguments)
  ), "Estimating variance components", call)
}

sum_of <- function(results, field) Reduce(`+`, lapply(results, `[[`, field))

exact_trace_limit <- 2000

# The covariance 2 tr(A_i V A_j V) of estimates y'A_i y, each A_i being a sum over batches and V
# that of all samples. Traces are sums over probe vectors: the axes, or in a large sample, signs.
quadratic_vcov <- function(fit, network, threads, call = caller_env()) {
  n <- length(fit$model$y)
  size <- length(fit$theta)
  block <- column_block(fit$model, 8 * size + 6, exact_trace_limit)
  count <- if (n <= exact_trace_limit) n else if (n <= 20000) 200 else 64
  probes <- if (count < n) {
    rust_value(.Call(wrap__trace_probes, list(rows = n, columns = count))) / sqrt(count)
  }
  runner <- batch_runner(fit$model, network, threads, call)
  genetic <- genetic_covariance(network, fit$theta)
  times_v <- function(b) multiply_kernels(genetic, b, threads, call) + fit$theta[size] * b
  traces <- lapply(split(seq_len(count), (seq_len(count) - 1) %/% block), function(at) {
    z <- if (is.null(probes)) outer(seq_len(n), at, "==") + 0 else probes[, at, drop = FALSE]
    formed <- apply_forms(runner, fit$forms, cbind(z, times_v(z)))
    left <- times_v(matrix(formed[, seq_along(at), ], n))
    crossprod(matrix(left, ncol = size), matrix(formed[, -seq_along(at), ], ncol = size))
  })
  total <- Reduce(`+`, traces)
  total + t(total)
}

# The array of A_i z, with i last.
apply_forms <- function(runner, forms, z) {
  parts <- runner$run("forms", prior = forms$priors, weights = forms$weights,
                      z = lapply(runner$rows, function(rows) z[rows, , drop = FALSE]))
  formed <- array(0, c(dim(z), length(parts[[1]])))
  for (b in seq_along(parts)) {
    rows <- runner$rows[[b]]
    formed[rows, , ] <- formed[rows, , ] + unlist(parts[[b]])
  }
  formed
}
