set_tests <- c("car", "skat", "burden", "skato", "ggrf", "omnibus")
max_set_size <- 100000

scan_settings <- function(tests, weights, gamma, kernel, max_maf, control, call) {
  control <- check_control(control, list(max_missing = 0.15), call)
  named_gamma <- rlang::is_string(gamma, c("correlation", "sup"))
  if (!named_gamma && !(is_number(gamma) && gamma > -1 && gamma <= 1)) {
    abort("argument", "{.arg gamma} must be {.val correlation}, {.val sup} or a number in (-1, 1].",
          call)
  }
  if (is.data.frame(weights)) {
    abort("argument", "{.arg weights} is a data frame. Name it, as in {.code data = pheno}.", call)
  }
  if (!is.numeric(weights)) check_choice(weights, c("beta", "uniform", "wss", "log"), call = call)
  list(
    tests = check_choice(tests, set_tests, several = TRUE, call = call),
    weights = if (is.numeric(weights)) "given" else weights,
    gamma = if (named_gamma) gamma else as.double(gamma),
    kernel = check_choice(kernel, c("linear", "ibs"), call = call),
    max_maf = check_number(max_maf, 0, 0.5, call = call),
    max_missing = check_number(control$max_missing, 0, 1, arg = "control$max_missing", call = call)
  )
}

# All that a scan needs, checked and aligned. `weights` is NULL to take those of the sets.
new_scan <- function(genotypes, sets, nulls, settings, weights, condition, call) {
  check_tests_apply(nulls, settings$tests, call)
  if (max(sets$size) > max_set_size) {
    abort("sets", c("The set {.val {sets$name[which.max(sets$size)]}} has {max(sets$size)} variants,
                     and the limit is 100,000.", i = "Split it, as {.fn window_sets} does."), call)
  }
  condition <- condition_columns(condition, genotypes, call)
  sets <- c(sets, describe_sets(sets, genotypes$variants))
  members <- list(
    size = sets$size,
    columns = sets$columns,
    weights = member_weights(weights, sets, genotypes, call),
    flip_ties = sets$flip_ties,
    conditioned = if (length(condition) > 0) as.raw(sets$columns %in% condition)
  )
  nulls <- lapply(nulls, align_null, genotypes, condition, call)
  list(genotypes = genotypes, sets = sets, members = members, nulls = nulls, settings = settings)
}

check_tests_apply <- function(nulls, tests, call) {
  refused <- tests[tests %in% c("car", "ggrf")]
  for (null in nulls) {
    if (length(refused) > 0 && !is.null(null$case)) {
      abort("argument", c(
        "{toupper(refused)} need{?s/} a quantitative trait, and {.var {null$trait}} is
         case-control.",
        i = "The tests that apply are {.val {setdiff(set_tests, c('car', 'ggrf'))}}."
      ), call)
    }
  }
}

condition_columns <- function(condition, genotypes, call) {
  if (length(condition) == 0) return(integer())
  columns <- if (is.numeric(condition)) {
    match(condition, seq_len(genotypes$n_variants))
  } else {
    match_variants(condition, genotypes, "condition", call)
  }
  if (anyNA(columns)) {
    abort("argument", "{.arg condition} has {.val {condition[is.na(columns)]}}, which {?is/are} not
                       in {.arg genotypes}.", call)
  }
  unique(columns)
}

# One weight for each member of each set, or NULL if they follow from the frequencies.
member_weights <- function(weights, sets, genotypes, call) {
  if (is.null(weights)) return(sets$weights)
  if (!is.numeric(weights)) return(NULL)
  ids <- if (!is.null(names(weights))) variant_ids(genotypes)
  by_name <- !is.null(ids) && !identical(ids, names(weights))
  if (by_name) {
    columns <- match_variants(names(weights), genotypes, "weights", call)
    twice <- anyDuplicated(columns, incomparables = NA)
    if (twice > 0) {
      abort("weights", "{.arg weights} gives {.val {names(weights)[twice]}} a second weight.", call)
    }
    at <- match(sets$columns, columns)
  } else if (length(weights) == genotypes$n_variants) {
    at <- sets$columns
  } else {
    abort("weights", c(
      "{.arg weights} has length {length(weights)}, but {.arg genotypes} has
       {genotypes$n_variants} variant{?s}.",
      i = "Give one weight for each variant, or name the weights by variant ID."
    ), call)
  }
  weights <- as.double(weights)[at]
  bad <- sets$columns[is.na(weights) | abs(weights) > 1e30]
  if (length(bad) > 0) {
    abort("weights", "{.arg weights} has no usable value for {length(bad)} variant{?s}, such as
                      {.val {variant_ids(genotypes, bad[1]) %||% bad[1]}}.", call)
  }
  weights
}

# Each set's `chr`, `start` and `end`, and which members to flip at a frequency of one half, where
# the alphabetically first allele is counted. A matrix has no places, and keeps its coding.
describe_sets <- function(sets, variants) {
  variants <- unclass(variants)
  if (is.null(variants$pos)) return(list(chr = character(), start = integer(), end = integer()))
  found <- rust_value(.Call(wrap__describe_sets, c(sets, list(variants = variants))))
  placed <- !is.na(found$first)
  chr <- strings_at(variants$chr, found$first[placed])
  list(chr = replace(rep(NA_character_, length(placed)), placed, chr),
       start = variants$pos[found$first], end = variants$pos[found$last],
       flip_ties = found$flip_ties)
}

# For each null, the first one on the same samples. Those share the reading and cleaning.
cohort_of <- function(nulls) {
  rows <- lapply(nulls, `[[`, "genotype_rows")
  vapply(rows, function(own) Position(function(other) identical(own, other), rows), 0L)
}

# What the binding needs of the nulls: no IDs, no covariates and no formula.
scan_cohorts <- function(nulls) {
  cohort <- cohort_of(nulls)
  lapply(unique(cohort), function(first) {
    fits <- lapply(nulls[cohort == first], function(null) c(null$fit, robust = null$robust))
    list(rows = nulls[[first]]$genotype_rows, nulls = unname(fits))
  })
}

binding_arguments <- function(chunk, cohorts, settings, threads, call) {
  list(genotypes = genotype_source(chunk$genotypes, call), members = chunk$members,
       cohorts = cohorts, settings = settings, threads = threads,
       max_bytes = min(memory_budget(call) / (2 * threads), 2^53))
}
