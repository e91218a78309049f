kernel_types <- c("product", "grm", "ibs", "covariance", "polynomial", "gaussian")

#' Describe an input kernel
#'
#' Gives [knn_fit()] an input that needs more than the name of its type.
#'
#' @inheritParams genetic_kernel
#' @return A description, for the `input` argument of [knn_fit()].
#' @examples
#' inputs <- list(
#'   wide = kernel_input("gaussian", bandwidth = 0.2),
#'   carriers = kernel_input("product", variants = 1:10, coding = "dominant")
#' )
#' genotypes <- matrix(rbinom(200 * 30, 2, 0.3), 200)
#' people <- data.frame(y = rowSums(genotypes[, 1:10] > 0) + rnorm(200))
#' knn_fit(y ~ 1, people, genotypes, input = inputs, degree = 1)
#' @export
kernel_input <- function(type = "product", variants = NULL, coding = "additive", weights = NULL,
                         power = 2, bandwidth = 1) {
  new_input(type, variants, coding, weights, power, bandwidth)
}

new_input <- function(type, variants = NULL, coding = "additive", weights = NULL, power = 2,
                      bandwidth = 1, call = caller_env()) {
  if (is.character(weights)) {
    check_choice(weights, c("uniform", "beta", "wss", "log"), call = call)
  } else if (!is.null(weights) && !are_non_negative(weights)) {
    abort("argument", "{.arg weights} must be finite numbers of at least zero, or a name.", call)
  }
  input <- list(
    type = check_choice(type, kernel_types, call = call), variants = variants,
    coding = check_choice(coding, c("additive", "dominant", "recessive"), call = call),
    weights = weights, power = check_count(power, max = 20, call = call),
    bandwidth = check_number(bandwidth, 1e-8, 1e8, call = call)
  )
  structure(input, class = "genokern_input")
}

are_non_negative <- function(x) is.numeric(x) && all(is.finite(x) & x >= 0)

# Replaces an input's `variants` with their `columns` in `genotypes`, and lines up its weights.
locate_input <- function(input, genotypes, call = caller_env()) {
  # On X, two men seem twice as alike as they are.
  columns <- which(regions(genotypes) == 0)
  if (length(columns) == 0) columns <- seq_len(genotypes$n_variants)
  if (!is.null(input$variants)) columns <- present_variant_columns(input$variants, genotypes, call)
  if (length(columns) == 0 || genotypes$n_samples == 0) {
    abort("genotypes", "A kernel needs at least one sample and one variant.", call)
  }
  if (is.numeric(input$weights)) {
    input$weights <- located_weights(input$weights, genotypes, columns, input$variants, call)
  }
  c(input[setdiff(names(input), "variants")], list(columns = columns))
}

present_variant_columns <- function(variants, genotypes, call) {
  if (!is.character(variants) && !is.factor(variants)) {
    return(unique(variant_columns(variants, genotypes, call)))
  }
  columns <- match_variants(variants, genotypes, "variants", call)
  absent <- as.character(variants[is.na(columns)])
  if (length(absent) > 0) {
    inform("Left out {length(absent)} variant{?s} not in {.arg genotypes}, such as
            {.val {absent[1]}}.")
  }
  unique(columns[!is.na(columns)])
}

located_weights <- function(weights, genotypes, columns, chosen, call) {
  weights <- named_values(weights, variant_ids(genotypes, columns))
  if (is.null(chosen) && length(weights) == genotypes$n_variants) weights <- weights[columns]
  if (length(weights) != length(columns) || anyNA(weights) || !any(weights > 0)) {
    abort("argument", "{.arg weights} needs a value for each of the {length(columns)} variant{?s},
                       not all zero.", call)
  }
  as.double(weights)
}

variant_moments <- function(view, threads, call = caller_env()) {
  run_job(.Call(wrap__variant_moments, c(view, threads = threads)), "Reading genotypes", call)
}

# The view's genotypes as a source of plain data: two bits a call, or eight bytes a dosage.
store_genotypes <- function(view, budget, threads, call = caller_env()) {
  arguments <- c(view, budget = budget, threads = threads)
  stored <- run_job(.Call(wrap__store_genotypes, arguments), "Reading genotypes", call)
  c(stored, n_samples = length(view$rows), n_variants = length(view$variants))
}

# The constants of an input's kernel, from the samples in `rows`. Variants never called in them
# leave its `columns`. `size` is the variance that a unit of a linear kernel adds.
learn_recipe <- function(input, source, rows, threads, call = caller_env()) {
  moments_of <- function(coding) {
    view <- genotype_view(source, rows, variant_picks(input$columns), coding)
    variant_moments(view, threads, call)
  }
  moments <- moments_of(input$coding)
  weights <- input$weights
  if (is.character(weights)) weights <- frequency_weights(weights, moments_of("additive")$means / 2)
  called <- !is.na(moments$means)
  if (sum(called) < 1 + (input$type == "covariance")) {
    abort("genotypes", "Too few variants have calls for the {input$type} kernel.", call)
  }
  weights <- weights[called]
  if (any(weights > 0)) weights <- weights / mean(weights)
  means <- moments$means[called]
  variances <- moments$squares[called] / length(rows)
  divisor <- switch(input$type,
    ibs = 2 * length(means),
    covariance = length(means) - 1,
    gaussian = max(2 * sum(variances * (weights %||% 1)), 1e-100) / input$bandwidth,
    length(means)
  )
  if (input$type == "grm") {
    binomial <- means * (1 - means / if (input$coding == "additive") 2 else 1)
    weights <- ifelse(binomial > 0, (weights %||% 1) / binomial, 0)
  }
  list(type = input$type, coding = input$coding, power = input$power, calls = moments$calls,
       columns = input$columns[called], means = means, weights = weights, divisor = divisor,
       size = sum(variances * (weights %||% 1)) / divisor)
}

frequency_weights <- function(name, frequency) {
  if (name == "uniform") return(NULL)
  maf <- pmin(frequency, 1 - frequency)
  rust_value(.Call(wrap__frequency_weights, list(name = name, maf = maf)))
}

# One side of a recipe's kernel. `picks` says where the source has the training variants.
recipe_side <- function(recipe, source, rows, picks = NULL) {
  picks <- if (is.null(picks)) variant_picks(recipe$columns) else lapply(picks, `[`, recipe$columns)
  genotype_view(source, rows, picks, recipe$coding)
}
