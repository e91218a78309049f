# A null's `polygenic` is a matrix with a row for each row of its data, and a column for each
# chromosome. A scan adjusts for the sum of the columns of the chromosomes that it is not testing.

as_polygenic <- function(fit, samples, rows, call) {
  if (is.null(fit)) return(NULL)
  fit <- current_fit(fit, "polygenic", call)
  predicted <- chromosome_predictions(fit, resolve_threads(call = call), call)
  at <- match(seq_len(samples$n), data_row_of(samples, predicted$target, "polygenic", call))
  absent <- sum(is.na(at[rows]))
  if (absent > 0) {
    inform("{absent} sample{?s} {?is/are} not in {.arg polygenic}, and {?is/are} not adjusted.")
  }
  values <- predicted$values[at, , drop = FALSE]
  replace(values, is.na(values), 0)
}

# The covariate for a test on chromosome `chr`. A set on several has none, as each could hold it.
polygenic_beside <- function(polygenic, rows, chr, human) {
  if (is.null(polygenic) || is.na(chr)) return(NULL)
  own <- chromosomes(list(variants = list(chr = colnames(polygenic)), human = human)) == chr
  score <- drop(polygenic %*% !own)[rows]
  if (any(score != 0)) cbind(polygenic = score)
}

has_polygenic <- function(nulls) any(vapply(nulls, function(null) !is.null(null$polygenic), TRUE))

check_placed <- function(nulls, genotypes, call) {
  if (has_polygenic(nulls) && is.null(genotypes$variants$pos)) {
    abort("genotypes", "A null with {.arg polygenic} leaves out the tested chromosome, which a
                        matrix does not name. Give a handle from {.fn read_genotypes}.", call)
  }
}
