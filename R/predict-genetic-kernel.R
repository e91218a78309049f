#' Genetic similarity between samples
#'
#' Computes a kernel from genotypes, within one set of samples or between two.
#'
#' With allele counts \eqn{a} and \eqn{b} at \eqn{m} variants:
#'
#' | `type` | Kernel |
#' |---|---|
#' | `"product"` | The mean of \eqn{ab}. |
#' | `"grm"` | The mean of \eqn{(a - 2p)(b - 2p) / (2p(1 - p))}, as in GCTA and PLINK 2. |
#' | `"ibs"` | One less the mean of \eqn{abs(a - b) / 2}. |
#' | `"covariance"` | The covariance of \eqn{a} and \eqn{b} across variants (Shen 2019). |
#' | `"polynomial"` | One plus the product kernel, to the `power`. |
#' | `"gaussian"` | \eqn{exp(-h d^2 / D)}, for distance \eqn{d} and its mean square \eqn{D}. |
#'
#' A missing call takes its variant's mean, like `plink2 --make-rel meanimpute`, so that no kernel
#' has negative eigenvalues. A variant with no calls at all is left out. `"product"`,
#' `"covariance"` and `"polynomial"` depend on which allele is counted.
#'
#' The result takes 8 bytes a pair, and is refused if that exceeds the memory budget; see
#' [knn_fit()]. The variants are streamed, so there may be any number.
#'
#' @param genotypes A handle from [read_genotypes()], or a matrix with samples in rows.
#' @param type The kind of kernel; see Details.
#' @param reference Other genotypes, for the columns of the result. Frequencies and other constants
#'   come from these, and variants are matched to them as in [predict.genokern_varcomp()].
#' @param variants The IDs or column numbers of the variants to use; by default, all.
#' @param coding `"additive"`; `"dominant"`, 1 for any copy of the counted allele; or
#'   `"recessive"`, 1 for two copies. Under these two, `"grm"` standardises the 0/1 value.
#' @param weights Turns the mean over variants into a weighted mean. A number for each variant,
#'   matched by name if it has names and used as it stands, not squared; or a function of the minor
#'   allele frequency: `"beta"` is `dbeta(maf, 1, 25)^2`, `"wss"` is `1 / (maf * (1 - maf))`, and
#'   `"log"` is `-log10(maf)`.
#' @param power The power of the polynomial kernel.
#' @param bandwidth The \eqn{h} of the Gaussian kernel. Larger values make it more local.
#' @param threads The number of threads; see [genokern-package].
#' @param check_alleles `FALSE` takes a matrix to count the same alleles as the training or
#'   `reference` genotypes. Otherwise it needs `alleles` if those were a handle, and is refused if
#'   its frequencies show that it counts others.
#' @param alleles The allele that each column of a matrix counts, in order or named by variant; or
#'   the [variant_table()] of the handle that it came from.
#' @return A matrix named by sample IDs, with a row for each sample of `genotypes`.
#' @seealso [varcomp_fit()] fits kernels, and [write_grm()] saves them for GCTA.
#' @examples
#' genotypes <- simulate_genotypes(50, 200, min_maf = 0.05)
#' genetic_kernel(genotypes, "grm")[1:3, 1:3]
#' genetic_kernel(genotypes[1:2, ], "ibs", reference = genotypes[3:5, ])
#' @export
genetic_kernel <- function(genotypes, type = "product", reference = NULL, variants = NULL,
                           coding = "additive", weights = NULL, power = 2, bandwidth = 1,
                           threads = NULL, check_alleles = TRUE, alleles = NULL) {
  genotypes <- as_genotypes(genotypes)
  training <- if (is.null(reference)) genotypes else as_genotypes(reference)
  input <- locate_input(new_input(type, variants, coding, weights, power, bandwidth), training)
  threads <- resolve_threads(threads)
  if (genotypes$n_samples == 0) abort("genotypes", "{.arg genotypes} has no samples.")
  check_memory(8 * genotypes$n_samples * training$n_samples, "This kernel",
               "Use fewer samples, or `knn_fit()`, which can work without storing its kernels.")

  source <- genotype_source(training)
  rows <- seq_len(training$n_samples)
  recipe <- learn_recipe(input, source, rows, threads)
  sides <- list(recipe_side(recipe, source, rows))
  if (!is.null(reference)) {
    known <- variant_record(training, recipe$columns)
    picks <- align_variants(known, with_alleles(genotypes, alleles, known,
                                                check_flag(check_alleles)))
    new <- genotype_view(genotype_source(genotypes), seq_len(genotypes$n_samples), picks)
    if (check_alleles) {
      check_counted_alleles(replace(sides[[1]], "coding", "additive"), new, threads)
    }
    sides <- c(list(replace(new, "coding", coding)), sides)
  }
  names <- list(genotypes$samples, training$samples)
  kernel_matrix(list(recipe = recipe, sides = sides), threads, if (any(lengths(names) > 0)) names)
}

kernel_matrix <- function(input, threads, dimnames = NULL, call = caller_env()) {
  arguments <- c(input, list(dimnames = dimnames, threads = threads))
  run_job(.Call(wrap__kernel_matrix, arguments), "Computing the kernel", call)
}
