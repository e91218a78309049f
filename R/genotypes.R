# A handle or matrix as every analysis sees it:
#   n_samples, n_variants
#   samples   IDs, or NULL
#   variants  a list of `id`, `chr`, `pos`, `allele1` (the counted one) and `allele2`;
#             each is NULL where a matrix does not have it
as_genotypes <- function(x, arg = rlang::caller_arg(x), call = caller_env()) {
  if (inherits(x, "genokern_genotypes")) return(x)
  if (inherits(x, "sparseMatrix")) {
    x <- methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
    source <- list(format = "sparse", starts = x@p, rows = x@i, values = x@x)
  } else if (is.matrix(x) && is.numeric(x)) {
    source <- list(format = typeof(x), values = x)
  } else {
    abort("genotypes", "{.arg {arg}} must be a numeric matrix or come from {.fn read_genotypes}.",
          call)
  }
  new_genotypes(source, nrow(x), ncol(x), rownames(x), list(id = colnames(x)))
}

new_genotypes <- function(source, n_samples, n_variants, samples, variants) {
  structure(
    list(source = source, n_samples = n_samples, n_variants = n_variants, samples = samples,
         variants = variants),
    class = "genokern_genotypes"
  )
}

# What the binding's `open_source()` takes.
genotype_source <- function(genotypes, call = caller_env()) {
  c(genotypes$source, list(n_samples = genotypes$n_samples, n_variants = genotypes$n_variants))
}
