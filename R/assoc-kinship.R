# A null's kinship, by the rows of its data. It has `pairs`, which may be NULL; or, where everyone
# is related, the `genotypes` and `markers` of a GRM, with the data row of each of its samples as
# `rows`. `source` says where it came from, for the results' table.

# A dense family of this many takes minutes for each chromosome.
largest_family <- 8000

as_kinship <- function(kinship, samples, rows, call) {
  if (is.null(kinship)) return(NULL)
  if (isFALSE(kinship)) return(list(source = "taken as none"))
  if (inherits(kinship, "genokern_genotypes")) {
    return(kinship_in(as_genotypes(kinship), samples, rows, call))
  }
  given <- if (rlang::is_string(kinship)) {
    read_kinship(kinship, call)
  } else if (is.data.frame(kinship)) {
    table_relationships(kinship, call)
  } else if (is_kernel(kinship)) {
    matrix_relationships(kinship, call)
  } else {
    abort("argument",
          "{.arg kinship} must be FALSE, a table of pairs, a matrix, a file or genotypes.", call)
  }
  if (given$n_samples == 0) return(list(source = "given"))
  numbers <- data_row_of(samples, given, "kinship", call)
  absent <- sum(!rows %in% numbers)
  if (given$lists_everyone && absent > 0) {
    inform("{absent} sample{?s} {?is/are} not in {.arg kinship}, and {?is/are} taken as unrelated.")
  }
  list(source = "given", pairs = renumbered_pairs(given$pairs, numbers))
}

kinship_in <- function(genotypes, samples, rows, call) {
  numbers <- data_row_of(samples, genotypes, "kinship", call)
  found <- search_relatives(genotypes, which(numbers %in% rows), resolve_threads(call = call), call)
  if (found$source == "not checked") abort_too_little_genome("kinship", call)
  absent <- sum(!rows %in% numbers)
  if (absent > 0) {
    inform("{absent} sample{?s} {?is/are} not in {.arg kinship}, and {?is/are} taken as unrelated.")
  }
  by_data_rows(found, genotypes, numbers)
}

# What search_relatives() found, given the data row of each sample of `genotypes`.
by_data_rows <- function(found, genotypes, numbers) {
  if (!is.null(found$markers)) return(c(found, list(genotypes = genotypes, rows = numbers)))
  list(source = found$source, pairs = renumbered_pairs(found$pairs, numbers))
}

# The relatives among some `rows` of a handle, from its genotypes and its pedigree. Gives `pairs`
# of its rows, or the `markers` of a GRM, and says what it found.
search_relatives <- function(genotypes, rows, threads, call) {
  markers <- if (!is.null(genotypes$source$files)) genome_markers(genotypes, threads, call)
  pedigree <- pairs_among(pedigree_pairs(genotypes, call), rows)
  outbred <- !is.null(markers) && !is_inbred(markers)
  chance <- chance_pairs(markers, length(rows))
  close <- if (outbred) close_pairs(genotypes, markers, rows, threads, call, chance$least)
  if (!is.null(markers) && is_one_family(close, pedigree, markers, chance, length(rows), call)) {
    inform("The samples are all related, so the null is fitted with the GRM of the other
            chromosomes.")
    return(list(source = "GRM", markers = markers[c("columns", "chr")]))
  }
  close <- lapply(close, `[`, close$kinship >= beyond_chance(n_independent(markers), length(rows)))
  # Later pairs replace earlier ones, so genotypes outrank the pedigree.
  pairs <- list(first = c(pedigree$first, close$first), second = c(pedigree$second, close$second),
                values = c(pedigree$values, 2 * close$kinship))
  pairs <- without_repeats(in_small_families(pairs, length(rows)), length(rows))
  count <- sum(pairs$first != pairs$second)
  if (count == 0) return(list(source = if (is.null(markers)) "not checked" else "none found"))
  inform("Found {count} pair{?s} of relatives{if (is.null(markers)) ' in the pedigree' else ''}, and
          fitted the null with them.")
  list(source = if (is.null(markers)) "pedigree" else "found",
       pairs = renumbered_pairs(pairs, rows))
}

# Doubtful pairs help to show a closed population: the `least` kinship that counts, and the `count`
# of strangers who would reach it. Where a GRM fits it does no harm, so the judgement is eager.
chance_pairs <- function(markers, n) {
  eager <- n <= largest_family
  error <- chance_kinship(if (eager) length(markers$columns) else n_independent(markers))
  least <- max(2^-3.5, if (!eager) 4 * error)
  list(least = least, count = choose(n, 2) * stats::pnorm(-least / error))
}

# Whether relatives join over a quarter of the samples, in more pairs than noise would.
is_one_family <- function(close, pedigree, markers, chance, n, call) {
  joins <- function(pairs) largest_of(pairs, n) > max(n / 4, 50)
  one <- is_inbred(markers) || joins(pedigree) || length(close$first) > 3 * chance$count &&
    joins(close)
  if (one && n > largest_family) {
    abort("memory", c(
      "The {n} samples are all related, and a GRM can hold {largest_family}.",
      i = "Give {.fn null_fit} a sparse {.arg kinship}, or scan fewer samples."
    ), call)
  }
  one
}

# Drops the weakest links until no family is too large to decompose.
in_small_families <- function(pairs, n) {
  least <- 1 / 64
  while (largest_of(pairs, n) > largest_family) {
    least <- least * sqrt(2)
    pairs <- lapply(pairs, `[`, pairs$values >= least)
  }
  if (least > 1 / 64) {
    inform("Left out kinships under {signif(least / 2, 2)}, which join too many samples.")
  }
  pairs
}

without_repeats <- function(pairs, n) {
  keys <- pmin(pairs$first, pairs$second) * as.double(n) + pmax(pairs$first, pairs$second)
  lapply(pairs, `[`, !duplicated(keys, fromLast = TRUE))
}

# The kinship to fit with when testing chromosome `chr`, which is NA if it is not known.
# `grms` is an environment, which keeps the GRM of all chromosomes between calls.
kinship_beside <- function(kinship, chr, grms, threads, call) {
  if (is.null(kinship$markers)) return(kinship)
  rows <- which(!is.na(kinship$rows))
  sum_over <- function(columns) {
    input <- locate_input(new_input("grm", columns), kinship$genotypes, call)
    source <- genotype_source(kinship$genotypes, call)
    recipe <- learn_recipe(input, source, rows, threads, call)
    kernel_matrix(list(recipe = replace(recipe, "divisor", 1),
                       sides = list(recipe_side(recipe, source, rows))), threads, call = call)
  }
  check_memory(80 * length(rows)^2, "A GRM of these samples",
               "Give `null_fit()` a sparse `kinship`.", call)
  if (!identical(grms$of, kinship)) {
    rlang::env_bind(grms, of = kinship, whole = sum_over(kinship$markers$columns))
  }
  own <- kinship$markers$columns[kinship$markers$chr %in% chr]
  grm <- if (length(own) > 0) grms$whole - sum_over(own) else grms$whole
  list(source = kinship$source,
       pairs = renumbered_pairs(matrix_pairs(grm / mean(diag(grm))), kinship$rows[rows]))
}
