# A model is what varcomp_fit() and knn_fit() fit, and what cross-validation refits:
#   y, x      the trait and covariates of the analysed samples
#   inputs    each a ready `matrix` with the samples' `rows`, or a located kernel_input()
#   source    the stored genotypes, with the samples' `rows`; the inputs' `columns` point into it
#   powers    a row for each term, with the power of each input in it
#   basis     "centred" or "published", which is to use the inputs as they are
#   batches   NULL, or a list of samples; with the other settings of kernel_settings()
#   route     "dense" or "iterative", chosen for the memory budget

kernel_settings <- function(method, batch_size, epochs, pool, batches, penalty, control,
                            call = caller_env()) {
  defaults <- list(floor = 1e-3, tolerance = 1e-7, max_steps = 100, route = "auto",
                   components = NULL)
  control <- check_control(control, defaults, call)
  check_number(control$floor, 1e-10, 0.5, call = call)
  check_number(control$tolerance, 1e-12, call = call)
  check_count(control$max_steps, call = call)
  check_choice(control$route, c("auto", "dense", "iterative"), call = call)
  method <- check_choice(method, c("reml", "minque", "vls"), call = call)
  if (check_number(penalty, 0, call = call) > 0 && method != "vls") {
    abort("argument", "{.arg penalty} applies only to {.code method = \"vls\"}.", call)
  }
  if (!is.null(batch_size) && !is.null(batches)) {
    abort("argument", "Give {.arg batch_size} or {.arg batches}, not both.", call)
  }
  list(method = method, penalty = penalty, control = control,
       batch_size = if (!is.null(batch_size)) check_count(batch_size, 2, call = call),
       epochs = check_count(epochs, max = 1000, call = call),
       pool = check_choice(pool, c("equations", "average"), call = call))
}

# Aligns the data with the inputs, checks that the model can be fitted, and fits it.
fit_kernel_model <- function(formula, data, id, genotypes, inputs, degree, settings, batches,
                             threads, call = caller_env()) {
  threads <- resolve_threads(threads, call)
  complete <- model_rows(formula, data, call)
  samples <- data_samples(data, id, call)
  ready <- is_ready(inputs)
  targets <- lapply(inputs[ready], function(input) kernel_target(input$matrix))
  matched <- match_targets(samples, genotypes, targets, complete$rows, call)
  inputs[ready] <- Map(function(input, rows) c(input, list(rows = rows)), inputs[ready],
                       matched$kernel_rows)
  design <- model_design(complete$frame[match(matched$data_rows, complete$rows), , drop = FALSE],
                         call)
  model <- c(settings, list(y = numeric_trait(design, call), x = design$x, inputs = inputs,
                            powers = monomial_powers(names(inputs), degree, call)))
  check_estimable(model, design$trait, call)
  model$batches <- given_batches(batches, data, matched$data_rows, call)
  columns <- sort(unique(unlist(lapply(inputs, `[[`, "columns"), use.names = FALSE)))
  # Refuses a fit that is too large before its genotypes are read.
  plan_route(model, call, length(columns))
  if (!all(ready)) {
    model <- with_stored_genotypes(model, genotypes, matched$rows, columns, threads, call)
  }
  model <- choose_batches(model, call)
  check_kernels(inputs, threads, call)

  network <- open_inputs(model, threads, call)
  fit <- add_inference(train_model(model, network, threads, call), network, threads, call)
  about <- list(trait = design$trait, design = design$recipe, id = id, n_data = samples$n,
                data_rows = matched$data_rows, samples = samples$ids[matched$data_rows],
                variants = if (!all(ready)) variant_record(genotypes, columns))
  new_kernel_fit(fit, about)
}

# The `data_rows` of the samples that `genotypes` (or NULL) and all the `kernels` have, with their
# `rows` in the first and their `kernel_rows` in the others.
match_targets <- function(samples, genotypes, kernels, usable, call) {
  targets <- c(if (!is.null(genotypes)) list(genotypes), unname(kernels))
  args <- c(if (!is.null(genotypes)) "genotypes", rep("kernels", length(kernels)))
  matches <- lapply(seq_along(targets), function(i) {
    suppressMessages(match_samples(samples, targets[[i]], usable, args[i], call),
                     classes = if (i > 1) "genokern_message" else character())
  })
  check_one_order(targets, matches, call)
  data_rows <- Reduce(intersect, lapply(matches, `[[`, "data_rows"))
  lost <- length(matches[[1]]$data_rows) - length(data_rows)
  if (length(data_rows) == 0) abort("samples", "No sample is in every kernel.", call)
  if (lost > 0) inform("Left out {lost} sample{?s} that {?is/are} not in every kernel.")
  rows <- lapply(matches, function(found) found$target_rows[match(data_rows, found$data_rows)])
  list(data_rows = data_rows, rows = rows[[1]], kernel_rows = rows[args == "kernels"])
}

# An input without IDs could follow the data or an input with IDs, so those two must agree.
check_one_order <- function(targets, matches, call) {
  named <- !vapply(targets, function(target) is.null(target$samples), TRUE)
  sizes <- vapply(targets, function(target) target$n_samples, 0)
  moved <- vapply(matches, function(found) any(found$data_rows != found$target_rows), TRUE)
  if (any(moved & sizes %in% sizes[!named])) {
    abort("samples", c(
      "One input has no sample IDs, and the others are not in the order of the data, so its own
       order is unknown.",
      i = "Give every kernel and genotype matrix row names."
    ), call)
  }
}

numeric_trait <- function(design, call) {
  y <- design$y
  if (is.ordered(y) || (is.factor(y) || is.character(y)) && length(unique(y)) == 2) {
    y <- coded_trait(y, design$trait, NULL, call)$y
  }
  check_numeric_trait(y, design$trait, call, ", or have two labels")
  as.double(y)
}

is_binary <- function(y) length(unique(y)) == 2

check_estimable <- function(model, trait, call) {
  n <- length(model$y)
  needed <- least_samples(model)
  if (n < needed) {
    abort("data", "This model needs at least {needed} samples, but there {?is/are} {n}.", call)
  }
  ols <- least_squares(model$x, model$y)
  if (ols$exact) {
    abort("data", "The trait {.var {trait}} does not vary, given the covariates.", call)
  }
  if (!is_moderate(ols$variance)) {
    abort("data", "Rescale {.var {trait}}: its values are too large or small to work with.", call)
  }
  if (is_binary(model$y)) {
    inform("{.var {trait}} takes two values, and is fitted as a linear model: predictions are
            scores, not probabilities. {.fn cross_validate} reports their AUC.")
  }
}

max_terms <- 100

# All monomials of the inputs up to `degree`, lowest first.
monomial_powers <- function(names, degree, call = caller_env()) {
  count <- length(names)
  terms <- choose(count + degree, degree) - 1
  if (terms > max_terms) {
    abort("argument", c("{count} input{?s} at degree {degree} make {terms} terms, but the limit is
                         {max_terms}.", i = "Use fewer inputs or a lower {.arg degree}."), call)
  }
  of_degree <- function(d) {
    utils::combn(count + d - 1, d, function(x) tabulate(x - seq_len(d) + 1, count), FALSE)
  }
  powers <- do.call(rbind, unlist(lapply(seq_len(degree), of_degree), recursive = FALSE)) + 0
  keys <- c(list(rowSums(powers)), unname(rev(asplit(powers, 2))))
  powers <- powers[do.call(order, keys), , drop = FALSE]
  label <- function(p) paste0(names, ifelse(p > 1, paste0("^", p), ""))[p > 0]
  rownames(powers) <- apply(powers, 1, function(p) paste(label(p), collapse = ":"))
  powers
}

# Copies the analysed genotypes into the model, so that a saved fit needs no files.
with_stored_genotypes <- function(model, genotypes, rows, columns, threads, call) {
  view <- genotype_view(genotype_source(genotypes, call), rows, variant_picks(columns))
  genetic <- !is_ready(model$inputs)
  model$source <- store_genotypes(view, memory_budget(call) / (2 + sum(genetic)), threads, call)
  model$rows <- seq_along(rows)
  model$inputs[genetic] <- lapply(model$inputs[genetic], function(input) {
    input$columns <- match(input$columns, columns)
    input
  })
  model
}

# The model of some of its samples.
model_subset <- function(model, rows) {
  model$y <- model$y[rows]
  model$x <- model$x[rows, , drop = FALSE]
  model$rows <- model$rows[rows]
  ready <- is_ready(model$inputs)
  model$inputs[ready] <- lapply(model$inputs[ready], function(input) {
    input$rows <- input$rows[rows]
    input
  })
  if (!is.null(model$batches)) {
    position <- replace(integer(max(rows, unlist(model$batches))), rows, seq_along(rows))
    model$batches <- lapply(model$batches, function(batch) setdiff(position[batch], 0L))
  }
  model
}
