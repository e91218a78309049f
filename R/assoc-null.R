# A null holds its data, so that it can be refitted on fewer samples or with more covariates:
#   y, kind, case      the coded trait; see coded_trait()
#   x, offset, recipe  the covariates
#   samples, rows      everyone in the data, and the rows that are analysed
#   kinship            see as_kinship(); NULL if a scan is to look for relatives
#   polygenic          see as_polygenic()
#   fit                what Rust fitted
null_format <- 2L

#' Fit the null model of the set tests
#'
#' Regresses a trait on its covariates once, for any number of tests to use.
#'
#' @section Traits:
#' | The left side is | Model |
#' |---|---|
#' | A number | Linear, on normal scores |
#' | A number with many ties, such as a score or mostly zeros | Latent normal |
#' | Two values: 0/1, 1/2, logical, or labels | Logistic |
#' | An [ordered()] factor | Latent normal |
#' | `survival::Surv(time, event)` | Cox |
#' | `cbind(y1, y2)`, or a matrix | Each column on its own complete rows |
#'
#' A number that is only ever 0, 1 or 2 is refused, since 0 may be PLINK's code for a missing case
#' status: set it to `NA`, or wrap the trait in `ordered()` or `I()`. At least five cases or events
#' are needed. An `offset()` is on the scale of the trait, the log odds, the latent value or the log
#' hazard; for a tied number it is one more covariate.
#'
#' @section What `robust` does:
#' The published tests assume normal residuals of equal variance. CAR is almost wholly a test of
#' variance, so on skewed or heavy-tailed traits it then gives many times too many false
#' positives. By default a quantitative trait is turned into normal scores, the residuals' spread
#' is evened out across the covariates, and they are rank-normalised again. A few ties share their
#' mean score. For every other trait, tails come from each person's own null law, and with fewer
#' than six events for each covariate the weak covariates' effects are shrunk.
#'
#' @section Relatives:
#' Relatives share both variants and traits, and make false positives unless the model knows them.
#' `kinship` may be:
#' * `NULL`: a scan looks for relatives itself; see [scan_sets()].
#' * `FALSE`: the samples are unrelated.
#' * A table of pairs, such as [find_relatives()] gives, with columns `ID1`, `ID2` and `Kinship`,
#'   which is a quarter for siblings.
#' * A dense or sparse matrix, named by sample ID, with a half for siblings. One whose diagonal is
#'   near a half is doubled.
#' * The path of KING's `.kin0`, of which pairs to the third degree count, or of GCTA's `.grm.sp` or
#'   `.grm.bin`.
#' * A handle from [read_genotypes()] to look in, such as an array beside an exome.
#'
#' Samples that it does not name are unrelated.
#'
#' @param formula The trait and its covariates, such as `y ~ age + sex`. It must keep the
#'   intercept. Covariates that the others determine are dropped, by name. At most 250 columns.
#' @param data A data frame, such as [read_phenotypes()] gives. Rows with missing values are
#'   left out.
#' @param id The column of `data` that holds sample IDs. By default it is the one called `IID` or
#'   `id` in any letter case, or else the row names.
#' @param robust `FALSE` gives the tests as published, and the SKAT package's numbers.
#' @param case The value of a case-control trait that marks a case. By default it is a label such
#'   as `"case"` or `"yes"`; else the one that is not `"control"`, `"CN"`, `"healthy"`, `"normal"`,
#'   `"no"` or the like; else the larger number, `TRUE`, or the second level.
#' @param kinship Who is related to whom; see below.
#' @param polygenic A [knn_fit()] of the same people, on variants across the genome. A scan then
#'   adjusts for its linear part on every chromosome but the tested one, which removes noise and so
#'   adds power. Each person's own trait is left out of their prediction. A set that spans
#'   chromosomes is not adjusted.
#' @return A `genokern_null`, which is plain data and can be saved. Tests refit it on the samples
#'   that have genotypes, if some have none. Several traits give a `genokern_nulls`, which is
#'   indexed like a named list of them.
#' @export
#' @examples
#' pheno <- read_phenotypes(genokern_example("example.pheno"))
#' null <- null_fit(y ~ age + sex, data = pheno)
#' null
#' tidy(null)
#' null_fit(ordered(cut(y, 3)) ~ age, data = pheno)
null_fit <- function(formula, data, id = NULL, robust = TRUE, case = NULL, kinship = NULL,
                     polygenic = NULL) {
  new_null(formula, data, id, check_flag(robust), case, kinship, rlang::current_env(), polygenic)
}

new_null <- function(formula, data, id, robust, case, kinship, call, polygenic = NULL) {
  model <- model_rows(formula, data, call, offsets = TRUE, several = TRUE)
  if (attr(attr(model$frame, "terms"), "intercept") == 0) {
    abort("argument", "{.arg formula} must keep the intercept, which the tests rely on.", call)
  }
  samples <- data_samples(data, id, call)
  shared <- list(format = null_format, formula = deparse1(formula), robust = robust,
                 samples = samples, kinship = as_kinship(kinship, samples, model$rows, call),
                 polygenic = as_polygenic(polygenic, samples, model$rows, call))
  if (is.null(model$traits)) return(nulls_on_rows(shared, model, NULL, case, call)[[1]])
  gaps <- vapply(seq_len(ncol(model$traits)), function(j) {
    paste(which(is.na(model$traits[model$rows, j])), collapse = " ")
  }, "")
  groups <- unname(split(seq_along(gaps), match(gaps, gaps)))
  nulls <- lapply(groups, function(columns) nulls_on_rows(shared, model, columns, case, call))
  new_nulls(unlist(nulls, recursive = FALSE)[order(unlist(groups))])
}

# The nulls of some `columns` of the model's traits that have the same gaps, or of its one trait.
nulls_on_rows <- function(shared, model, columns, case, call) {
  complete <- if (is.null(columns)) TRUE else !is.na(model$traits[model$rows, columns[1]])
  if (!any(complete)) abort("data", "{.var {model$names[columns[1]]}} has no values.", call)
  frame <- if (all(complete)) model$frame else model$frame[complete, , drop = FALSE]
  design <- model_design(frame, call, most = max_covariates)
  offset <- stats::model.offset(frame)
  shared <- c(shared, list(x = design$x, offset = if (!is.null(offset)) as.double(offset),
                           rows = model$rows[complete], recipe = design$recipe))
  of_trait <- function(y, name) {
    structure(c(shared, trait = name, coded_trait(y, name, case, call)), class = "genokern_null")
  }
  of_column <- function(j) {
    y <- unname(unclass(model$traits)[shared$rows, j])
    if (!inherits(model$traits, "AsIs")) check_not_plink_status(y, model$names[j], call)
    of_trait(y, model$names[j])
  }
  fit_nulls(if (is.null(columns)) list(of_trait(design$y,
                                                design$trait)) else lapply(columns, of_column),
            call)
}

# Format 1 broke ties by the samples' names, so it is refitted from its data.
current_null <- function(null, arg = "null", call = caller_env()) {
  if (check_format(null[["format"]], null_format, arg, call) == null_format) return(null)
  null$format <- null_format
  null$kind <- if (is.null(null$case)) "quantitative" else "case-control"
  fit_nulls(list(null), call)[[1]]
}

# Many nulls, which hold what they share only once, so that a saved copy does too.
shared_fields <- c("samples", "kinship", "polygenic", "x", "offset", "rows", "recipe")

new_nulls <- function(nulls) {
  like <- first_alike(nulls, shared_fields)
  basis_of <- lapply(nulls, function(null) null$fit$basis)
  for (k in which(like != seq_along(like))) {
    nulls[[k]][shared_fields] <- NULL
    if (identical(basis_of[[k]], basis_of[[like[k]]])) nulls[[k]]$fit$basis <- NULL
  }
  names(nulls) <- make.unique(vapply(nulls, `[[`, "", "trait"))
  structure(nulls, like = like, class = "genokern_nulls")
}

# For each null, the first that has the same `fields`.
first_alike <- function(nulls, fields) {
  parts <- lapply(nulls, function(null) lapply(fields, function(field) null[[field]]))
  rough <- vapply(nulls, function(null) sum(as.double(null$rows)) + sum(null$x[1, ]), 0)
  like <- seq_along(nulls)
  for (members in split(like, match(rough, rough))) {
    firsts <- integer()
    for (k in members) {
      like[k] <- Find(function(first) identical(parts[[first]], parts[[k]]), firsts) %||% k
      firsts <- union(firsts, like[k])
    }
  }
  like
}

#' @export
`[[.genokern_nulls` <- function(x, i) {
  at <- positions(i, seq_along(x), function(names) match(names, names(x)), "trait",
                  rlang::current_env())
  null <- .subset2(x, at)
  first <- .subset2(x, attr(x, "like")[at])
  null[shared_fields] <- lapply(shared_fields, function(field) first[[field]])
  null$fit$basis <- null$fit$basis %||% first$fit$basis
  null
}

#' @export
`$.genokern_nulls` <- function(x, name) if (name %in% names(x)) x[[name]]

#' @export
`[.genokern_nulls` <- function(x, i) new_nulls(as.list(x)[i])

#' @export
as.list.genokern_nulls <- function(x, ...) {
  lapply(rlang::set_names(seq_along(x), names(x)), function(at) x[[at]])
}

#' @export
c.genokern_nulls <- function(...) {
  unlist(lapply(list(...), function(x) if (inherits(x, "genokern_null")) list(x) else as.list(x)),
         FALSE)
}

#' @export
print.genokern_nulls <- function(x, ...) {
  cat("Null models: ", x[[1]]$formula, "\n", sep = "")
  cat_some(paste(big(length(x)), "traits"), names(x), length(x))
  invisible(x)
}

# A list of null models, named by trait, from what a test takes as `null`.
as_nulls <- function(null, data, id, call) {
  if (inherits(null, "formula")) {
    null <- new_null(null, data, id, TRUE, NULL, NULL, call)
  } else if (!is.null(data) || !is.null(id)) {
    abort("argument", "{.arg data} and {.arg id} go with a formula, not a fitted {.arg null}.",
          call)
  }
  nulls <- if (inherits(null, "genokern_null")) list(null) else if (is.list(null)) as.list(null)
  if (length(nulls) == 0 || !all(vapply(nulls, inherits, TRUE, "genokern_null"))) {
    abort("argument", "{.arg null} must come from {.fn null_fit}, or be a formula or a list of
                       null models.", call)
  }
  given <- rlang::names2(nulls)
  traits <- ifelse(nzchar(given), given, vapply(nulls, `[[`, "", "trait"))
  stats::setNames(lapply(nulls, current_null, call = call), make.unique(traits))
}
