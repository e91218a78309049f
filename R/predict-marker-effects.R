#' The effect of each variant in a fit
#'
#' Gives a fit's linear part as a polygenic score, which can be shared without the training
#' genotypes. A note says how much of the fit's genetic prediction that is: the squared correlation
#' of the two in the training samples.
#'
#' @param fit A fit from [knn_fit()] with a `"product"` or `"grm"` input.
#' @param path A file to write the table to, for
#'   `plink2 --score FILE 1 2 3 header cols=+scoresums`.
#' @inheritParams genetic_kernel
#' @return A data frame with each variant's `ID`, its counted `Allele`, the `Effect` of one copy,
#'   and the allele's `Frequency` in the training samples, which stands in for missing calls. A
#'   score differs from the linear part by a constant. The attribute `"share"` is the note's figure.
#' @examples
#' genotypes <- read_genotypes(genokern_example("example.bed"))
#' pheno <- read_phenotypes(genokern_example("example.pheno"))
#' head(marker_effects(knn_fit(y ~ age + sex, pheno, genotypes, degree = 1)))
#' @export
marker_effects <- function(fit, path = NULL, threads = NULL) {
  call <- rlang::current_env()
  fit <- current_fit(fit)
  effects <- linear_effects(fit, "fit", resolve_threads(threads), call)
  variants <- fit$variants
  table <- data.frame(ID = variants$id %||% variants$columns,
                      Allele = variants$allele1 %||% NA_character_, Effect = effects,
                      Frequency = marker_means(fit) / 2)[rowSums(marker_variances(fit)) > 0, ]
  rownames(table) <- NULL
  part <- function(terms) rowSums(fit$blup[, terms, drop = FALSE])
  linear <- part(is_marker_term(fit$model))
  share <- if (stats::sd(linear) > 0) stats::cor(linear, part(!is_group_term(fit$model)))^2 else 0
  inform("These effects make {round(100 * share)}% of the fit's genetic prediction.")
  if (!is.null(path)) write_score(table, path, call)
  structure(table, share = share)
}

write_score <- function(table, path, call) {
  if (!rlang::is_string(path)) abort("argument", "{.arg path} must be one file name.", call)
  words <- c(table$ID, table$Allele)
  if (anyDuplicated(table$ID) > 0 || anyNA(words) || any(grepl("^$|\\s", words))) {
    abort("variants", "A score file needs each variant's allele, and an ID of its own with no
                       spaces.", call)
  }
  tryCatch(utils::write.table(table, path, quote = FALSE, sep = "\t", row.names = FALSE),
           warning = function(w) abort("file", "Cannot write: {conditionMessage(w)}.", call))
}

# The effect of each stored variant, over all the marker terms.
linear_effects <- function(fit, arg, threads, call) {
  if (!any(is_marker_term(fit$model))) {
    abort("argument", "{.arg {arg}} has no term that is linear in the allele counts: fit one with
                       {.code input = \"product\"} or {.val grm}.", call)
  }
  rowSums(fit$effects %||% normal_effects(fit, threads, call))
}

# The linear part's `values` from each chromosome, for the fit's people, who are the `target`.
# A person's own trait moves them in proportion to P y, so projecting that out leaves, very
# nearly, what a fit without that person would predict.
chromosome_predictions <- function(fit, threads, call) {
  effects <- linear_effects(fit, "polygenic", threads, call)
  chr <- chromosomes(list(variants = fit$variants, human = FALSE))
  if (nlevels(chr) < 2) {
    abort("argument", "{.arg polygenic} must be a fit on a handle with several chromosomes.", call)
  }
  persons <- record_persons(fit$model)
  first <- !duplicated(persons)
  people <- own_samples(fit$model, which(first))
  values <- vapply(levels(chr), function(own) {
    marker_product(fit, people, effects * (chr %in% own), threads, call)
  }, numeric(sum(first)))
  dual <- rowsum(fit$dual, persons, reorder = FALSE)
  list(values = values - dual %*% crossprod(dual, values) / sum(dual^2),
       target = sample_target(fit$samples[first] %||% seq_len(sum(first)), fit$families[first]))
}
