#' The CAR and GGRF tests of one set
#'
#' Test whether genetically similar people have similar, or similarly variable, values of a
#' trait. Each is a [scan_sets()] of one set that holds every column of `genotypes`.
#'
#' `car_test()` is the conditional autoregressive score test of Shen (2019). It sees effects that
#' differ from person to person, and **misses effects that everyone shares**, which SKAT sees.
#' Use [omnibus_test()] unless you know which kind to expect. With two levels a residual's square
#' follows from its sign, so for a case-control trait CAR is close to the burden on rare variants.
#'
#' `ggrf_test()` is the generalised genetic random field test (Li et al. 2014) on the weighted IBS
#' similarity. The similarity is centred, which is our reading of the method: the authors' code
#' was not available to compare with. It does not apply to a case-control trait.
#'
#' @inheritParams scan_sets
#' @return A data frame with the columns of [scan_sets()]. `Q` is the ratio `r'Mr / r'r` for CAR,
#'   or its standardised score for a trait with ties, and the estimated dependence for GGRF.
#' @references
#' Shen, X. (2019). *Statistical Analysis for Network-Based Models with Applications to Genetic
#' Association and Prediction*, chapter 2. PhD thesis, Michigan State University.
#'
#' Li, M., He, Z., Zhang, M., et al. (2014). A generalized genetic random field method for the
#' genetic association analysis of sequencing data. *Genetic Epidemiology* 38, 242-253.
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' pheno <- read_phenotypes(genokern_example("example.pheno"))
#' car_test(geno[, 1:80], y ~ age + sex, data = pheno)
#'
#' null <- null_fit(y ~ age + sex, pheno)
#' car_test(geno[, 1:80], null, weights = "uniform", gamma = "sup")
#' ggrf_test(geno[, 1:80], null)
car_test <- function(genotypes, null, weights = "beta", gamma = "correlation", data = NULL,
                     id = NULL, max_maf = 0.5, condition = NULL, control = list()) {
  test_one_set("car", genotypes, null, weights, data, id, max_maf, condition, control, gamma)
}

#' @rdname car_test
#' @export
ggrf_test <- function(genotypes, null, weights = "beta", data = NULL, id = NULL, max_maf = 0.5,
                      condition = NULL, control = list()) {
  test_one_set("ggrf", genotypes, null, weights, data, id, max_maf, condition, control)
}

#' SKAT, burden, SKAT-O and omnibus tests of one set
#'
#' Each is a [scan_sets()] of one set that holds every column of `genotypes`. With
#' `null_fit(robust = FALSE)` the first three give the SKAT package's numbers, except that small
#' p-values keep their relative accuracy.
#'
#' * `skat_test()` sees shared effects of either sign.
#' * `burden_test()` sees shared effects of one sign. `Effect` is the change in the trait for one
#'   allele of average weight. A robust `SE` is the larger of [lm()]'s and the jackknife's. For a
#'   case-control trait it is a log odds ratio with Firth's penalty, the covariates' effects being
#'   held at their null values; other traits' effects are on their model's scale likewise.
#' * `skato_test()` takes the best blend of the two, over `Rho` = 0, 0.01, 0.04, 0.09, 0.25, 0.5
#'   and 1. Its p-value lies between the smallest of theirs and seven times that.
#' * `omnibus_test()` is the Cauchy combination of [car_test()], SKAT, the burden, SKAT with equal
#'   weights, and ACAT-V, in the shares 7 : 4 : 5 : 2.5 : 2.5, each p-value capped at 0.9. ACAT-V
#'   combines the single variants' p-values, after pooling those of ten copies or fewer into one
#'   burden.
#'
#' @section Case-control and tied traits:
#' With few cases among the carriers, normal theory gives p-values that are far too small. By
#' default the burden uses a saddlepoint approximation. SKAT gets its exact variance, and where
#' that is not enough, its leading components are taken as counts and convolved. Nothing is
#' simulated.
#'
#' @inheritParams scan_sets
#' @return A data frame with the columns of [scan_sets()]. `Q` is on the SKAT package's scale;
#'   for the omnibus it is the Cauchy statistic.
#' @references
#' Wu, M. C., Lee, S., Cai, T., Li, Y., Boehnke, M. and Lin, X. (2011). Rare-variant association
#' testing for sequencing data with the sequence kernel association test. *American Journal of
#' Human Genetics* 89, 82-93.
#'
#' Lee, S., Wu, M. C. and Lin, X. (2012). Optimal tests for rare variant effects in sequencing
#' association studies. *Biostatistics* 13, 762-775.
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))[, 1:80]
#' pheno <- read_phenotypes(genokern_example("example.pheno"))
#' null <- null_fit(y ~ age + sex, pheno)
#' rbind(skat_test(geno, null), burden_test(geno, null), omnibus_test(geno, null))
#'
#' skato_test(geno, I(y > median(y)) ~ age, data = pheno, max_maf = 0.05)
skat_test <- function(genotypes, null, weights = "beta", kernel = "linear", data = NULL,
                      id = NULL, max_maf = 0.5, condition = NULL, control = list()) {
  test_one_set("skat", genotypes, null, weights, data, id, max_maf, condition, control,
               kernel = kernel)
}

#' @rdname skat_test
#' @export
burden_test <- function(genotypes, null, weights = "beta", data = NULL, id = NULL, max_maf = 0.5,
                        condition = NULL, control = list()) {
  test_one_set("burden", genotypes, null, weights, data, id, max_maf, condition, control)
}

#' @rdname skat_test
#' @export
skato_test <- function(genotypes, null, weights = "beta", data = NULL, id = NULL, max_maf = 0.5,
                       condition = NULL, control = list()) {
  test_one_set("skato", genotypes, null, weights, data, id, max_maf, condition, control)
}

#' @rdname skat_test
#' @export
omnibus_test <- function(genotypes, null, weights = NULL, gamma = "correlation", data = NULL,
                         id = NULL, max_maf = 0.5, condition = NULL, control = list()) {
  test_one_set("omnibus", genotypes, null, weights, data, id, max_maf, condition, control, gamma)
}

test_one_set <- function(test, genotypes, null, weights, data, id, max_maf, condition, control,
                         gamma = "correlation", kernel = "linear", call = caller_env()) {
  settings <- scan_settings(test, weights, gamma, kernel, max_maf, control, call)
  genotypes <- as_genotypes(genotypes, call = call)
  sets <- resolve_sets(list(set = seq_len(genotypes$n_variants)), genotypes, call)
  scan <- new_scan(genotypes, sets, as_nulls(null, data, id, call), settings, weights, condition,
                   call)
  scan_table(c(scan, here = TRUE), NULL, 1L, call)
}
