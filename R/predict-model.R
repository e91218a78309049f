# A model is what varcomp_fit() and knn_fit() fit, and what cross-validation refits:
#   y, x      the trait and covariates of the analysed samples
#   roots     NULL, or the roots of their weights
#   persons   NULL, or whose records they are, if some are repeated
#   inputs    each a ready `matrix` with the samples' `rows`, a group_input(), or
#             a located kernel_input()
#   source    the stored genotypes, with the samples' `rows`; the inputs' `columns` point into it
#   powers    a row for each term, with the power of each input in it
#   basis     "centred" or "published", which is to use the inputs as they are
#   batches   NULL, or a list of samples; with the other settings of kernel_settings()
#   route     "dense", "iterative" or "markers", chosen for speed and the memory budget

kernel_settings <- function(method, batch_size, epochs, pool, batches, penalty, control,
                            call = caller_env()) {
  defaults <- list(floor = 1e-3, tolerance = 1e-7, max_steps = 100, route = "auto",
                   components = NULL)
  control <- check_control(control, defaults, call)
  check_number(control$floor, 1e-10, 0.5, call = call)
  check_number(control$tolerance, 1e-12, call = call)
  check_count(control$max_steps, call = call)
  check_choice(control$route, c("auto", "dense", "iterative", "markers"), call = call)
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

# Aligns the data with the inputs, checks that the model can be fitted, and fits it. `records` has
# the user's `formula`, `data`, `id`, `weights` and `batches`. A `degree` of NULL is the default.
fit_kernel_model <- function(records, genotypes, inputs, degree, settings, threads,
                             call = caller_env()) {
  threads <- resolve_threads(threads, call)
  aligned <- align_model(records, genotypes, inputs, call)
  model <- c(settings, aligned$model)
  model$powers <- term_powers(model$inputs, degree %||% 1, call)
  columns <- sort(unique(unlist(lapply(inputs, `[[`, "columns"), use.names = FALSE)))
  # Refuses a fit that is too large before its genotypes are read.
  plan_route(model, call, length(columns))
  relatives <- NULL
  if (length(columns) > 0) {
    model <- with_stored_genotypes(model, genotypes, aligned$rows, columns, threads, call)
    aligned$about$variants <- variant_record(genotypes, columns)
    if (model$sibship && model$basis == "centred" && is.null(model$control$components)) {
      relatives <- sample_relatives(genotypes, columns, unique(aligned$rows), threads, call)
    }
  }
  model$inputs <- with_sibships(model, relatives, columns)
  model$powers <- term_powers(model$inputs, degree %||% default_degree(model, relatives, call),
                              call)
  ols <- model_least_squares(model)
  check_estimable(model, ols, aligned$about$trait, call)
  model <- choose_batches(model, call)
  check_prior(model, call)
  check_kernels(model$inputs, threads, call)
  opened <- open_inputs(model, threads, call)
  fit <- add_inference(train_model(model, opened, threads, call, ols), opened, threads, call)
  new_kernel_fit(fit, aligned$about)
}

# The parts of a `model` that come from the data, its records' `rows` in the genotypes, and what
# a fit keeps `about` them.
align_model <- function(records, genotypes, inputs, call) {
  data <- records$data
  parts <- split_formula(records$formula, call)
  complete <- model_rows(parts$fixed, data, call)
  labels <- lapply(parts$random, group_labels, data, call)
  weights <- record_weights(records$weights, data, call)
  usable <- setdiff(complete$rows, unlist(lapply(c(labels, list(weights)), function(x) {
    which(is.na(x))
  })))
  if (length(usable) == 0) abort("data", "No complete row has its weight and groups.", call)
  samples <- data_samples(data, records$id, call, repeats = TRUE)
  ready <- is_ready(inputs)
  targets <- lapply(inputs[ready], function(input) kernel_target(input$matrix))
  matched <- match_targets(samples, genotypes, targets, usable, call)
  rows <- matched$data_rows
  inputs[ready] <- Map(function(input, rows) c(input, list(rows = rows)), inputs[ready],
                       matched$kernel_rows)
  groups <- Map(function(labels, variables) group_input(labels[rows], variables = variables),
                labels, parts$random)
  inputs <- stats::setNames(c(inputs, groups), input_names(c(inputs, groups), ""))
  if (length(inputs) == 0) abort("kernel", "The model needs a kernel or a random term.", call)
  design <- model_design(complete$frame[match(rows, complete$rows), , drop = FALSE], call)
  model <- list(y = numeric_trait(design, call), x = design$x, inputs = inputs,
                roots = if (!is.null(weights)) sqrt(weights[rows]),
                persons = repeated_persons(sample_persons(samples)[rows], groups),
                batches = given_batches(records$batches, data, rows, call))
  list(model = model, rows = matched$rows,
       about = list(trait = design$trait, design = design$recipe, id = records$id,
                    n_data = samples$n, data_rows = rows, samples = samples$ids[rows],
                    families = samples$families[rows], columns = label_columns(data, rows)))
}

repeated_persons <- function(persons, groups) {
  persons <- match(persons, unique(persons))
  if (anyDuplicated(persons) == 0) return(NULL)
  if (!any(vapply(groups, function(group) identical(group$rows, persons), TRUE))) {
    inform(c("The {length(persons)} records are of {max(persons)} sample{?s}.",
             i = "A term like {.code (1 | IID)} keeps what a sample's records share beyond its
                  genes out of the heritability."))
  }
  persons
}

# The columns that could name folds, as numbers that show only which records are alike.
label_columns <- function(data, rows) {
  is_labels <- function(x) {
    is.atomic(x) && is.null(dim(x)) && (!is.double(x) || all(x == round(x), na.rm = TRUE))
  }
  # A table of thousands of traits would swell the fit.
  lapply(utils::head(Filter(is_labels, as.list(data)), 200), function(x) {
    match(x[rows], unique(x[rows]), incomparables = NA)
  })
}

input_names <- function(inputs, defaults) {
  given <- rlang::names2(inputs)
  make.unique(c("residual", ifelse(nzchar(given), given, defaults)))[-1]
}

# Two, unless the products of kernels would be both costly and of no use.
default_degree <- function(model, relatives, call) {
  model$powers <- term_powers(model$inputs, 1, call)
  linear <- model$control$route == "markers" ||
    hides_interactions(relatives, max(model$rows)) && plan_route(model, call)$route == "markers"
  if (!linear) return(2)
  inform("Fitting the linear terms alone, by the marker route. Set {.code degree = 2} for
          interactions, which so many strangers cannot tell from noise.")
  1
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

check_estimable <- function(model, ols, trait, call) {
  n <- length(model$y)
  needed <- least_samples(model)
  if (n < needed) {
    abort("data", "This model needs at least {needed} samples, but there {?is/are} {n}.", call)
  }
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

# The monomials of the inputs, and then each group alone.
term_powers <- function(inputs, degree, call = caller_env()) {
  grouped <- is_group(inputs)
  alone <- diag(length(inputs))
  rownames(alone) <- names(inputs)
  products <- if (!all(grouped)) {
    monomial_powers(names(inputs)[!grouped], degree, call) %*% alone[!grouped, , drop = FALSE]
  }
  rbind(products, alone[grouped, , drop = FALSE])
}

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
  view <- genotype_view(genotype_source(genotypes, call), unique(rows), variant_picks(columns))
  genetic <- !is_ready(model$inputs)
  model$source <- store_genotypes(view, memory_budget(call) / (2 + sum(genetic)), threads, call)
  model$rows <- match(rows, unique(rows))
  model$inputs[genetic] <- lapply(model$inputs[genetic], function(input) {
    input$columns <- match(input$columns, columns)
    input
  })
  model
}

# The model of some of its samples.
model_subset <- function(model, rows) {
  each <- intersect(c("y", "x", "rows", "roots", "persons"), names(model))
  model[each] <- lapply(model[each], take_rows, rows)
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
