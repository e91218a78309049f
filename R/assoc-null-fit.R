null_format <- 1L
max_covariates <- 250

#' Fit the null model of the set tests
#'
#' Regresses a trait on its covariates once, for any number of set tests to use.
#'
#' A trait with two values (0/1, 1/2, logical, or two labels) is case-control, and gets a
#' logistic model. Any other numeric trait gets a linear model.
#'
#' @section What `robust` does:
#' The published tests assume normal residuals of equal variance. CAR is almost wholly a test of
#' variance, so on skewed or heavy-tailed traits it then gives many times too many false
#' positives. By default the trait is turned into normal scores, the residuals' spread is evened
#' out across the covariates, and they are rank-normalised again. This costs some power on a
#' trait that is truly normal. Ties are broken in a pseudo-random order that follows from the
#' sample IDs and the trait, not from the row order or the seed. Without IDs, only samples with
#' identical data are told apart by their rows.
#'
#' For a case-control trait, `robust` corrects the tests for having few cases among the carriers;
#' see [skat_test()].
#'
#' @param formula The trait and its covariates, such as `y ~ age + sex`. It must keep the
#'   intercept. Covariates that the others determine are dropped, by name. At most 250 columns.
#' @param data A data frame, such as [read_phenotypes()] gives. Rows with missing values are
#'   left out.
#' @param id The column of `data` that holds sample IDs. By default it is the one called `IID` or
#'   `id` in any letter case, or else the row names.
#' @param robust `FALSE` gives the tests as published, and the SKAT package's numbers.
#' @param case The value of a case-control trait that marks a case. By default it is the larger
#'   number, `TRUE`, a label `"case"` or `"affected"`, or else the second level.
#' @return A `genokern_null`, which is plain data and can be saved. Tests refit it on the samples
#'   that have genotypes, if some have none.
#' @export
#' @examples
#' pheno <- read_phenotypes(genokern_example("example.pheno"))
#' null <- null_fit(y ~ age + sex, data = pheno)
#' null
#' tidy(null)
null_fit <- function(formula, data, id = NULL, robust = TRUE, case = NULL) {
  new_null(formula, data, id, check_flag(robust), case, rlang::current_env())
}

new_null <- function(formula, data, id, robust, case, call) {
  model <- model_rows(formula, data, call)
  if (attr(attr(model$frame, "terms"), "intercept") == 0) {
    abort("argument", "{.arg formula} must keep the intercept, which the tests rely on.", call)
  }
  design <- model_design(model$frame, call)
  trait <- coded_trait(design$y, design$trait, case, call)
  null <- list(format = null_format, formula = deparse1(formula), trait = design$trait,
               case = trait$case, robust = robust, y = trait$y, x = design$x, rows = model$rows,
               recipe = design$recipe, samples = data_samples(data, id, call))
  null$fit <- fit_null(null, call)
  structure(null, class = "genokern_null")
}

# The trait as numbers, and the label of its cases if it has two values.
coded_trait <- function(y, name, case, call) {
  if (NCOL(y) != 1) {
    abort("data", c("The trait {.var {name}} must be one column.",
                    i = "For several traits, give {.fn scan_sets} a list of null models."), call)
  }
  values <- if (is.factor(y)) levels(droplevels(y)) else sort(unique(c(y)), method = "radix")
  check_varies(values, name, call)
  if (length(values) == 2) {
    labels <- as.character(values)
    telling <- labels[tolower(labels) %in% c("case", "affected")]
    case <- as.character(case %||% c(telling, labels[2])[1])
    check_choice(case, labels, arg = "case", call = call)
    y <- as.double(y == values[labels == case])
    inform("{.var {name}} is case-control: {sum(y)} case{?s} ({.val {case}}) and {sum(1 - y)}
            control{?s}.")
    return(list(y = y, case = case))
  }
  if (!is.numeric(y) || !is.null(case)) {
    abort("data", "{.var {name}} has {length(values)} different values, such as
                   {.val {utils::head(values, 3)}}. A trait must be numeric, or have two values
                   to be case-control.", call)
  }
  if (setequal(values, 0:2)) {
    inform("{.var {name}} is 0, 1 or 2, and so quantitative. If 0 is PLINK's code for a missing
            case status, set it to {.code NA}.")
  }
  list(y = as.double(y))
}

check_varies <- function(values, name, call) {
  if (all(values == values[1])) {
    abort("data", "The trait {.var {name}} is constant in the analysed samples.", call)
  }
}

fit_null <- function(null, call) {
  size <- dim(null$x)
  if (size[1] < size[2] + 3) {
    abort("data", c(
      "{size[1]} sample{?s} {?is/are} too few for {size[2]} coefficient{?s}: the tests need at least
       {size[2] + 3}.",
      i = "The last coefficient is {.var {colnames(null$x)[size[2]]}}."
    ), call)
  }
  if (size[2] > max_covariates) {
    abort("data", c("The covariates make {size[2]} columns, and the limit is {max_covariates}.",
                    i = "Check for an ID, or numbers read as text, in the formula."), call)
  }
  ids <- join_ids(null$samples$families, null$samples$ids)[null$rows]
  arguments <- list(y = null$y, x = null$x, ids = if (!is.null(ids)) enc2utf8(paste0(ids)),
                    binary = !is.null(null$case), robust = null$robust,
                    threads = resolve_threads(call = call))
  run_job(.Call(wrap__fit_null, arguments), "Fitting the null model", call)
}

# A list of null models, named by trait, from what a test takes as `null`.
as_nulls <- function(null, data, id, call) {
  if (inherits(null, "formula")) {
    null <- new_null(null, data, id, TRUE, NULL, call)
  } else if (!is.null(data) || !is.null(id)) {
    abort("argument", "{.arg data} and {.arg id} go with a formula, not a fitted {.arg null}.",
          call)
  }
  nulls <- if (inherits(null, "genokern_null")) list(null) else null
  fitted <- is.list(nulls) && all(vapply(nulls, inherits, TRUE, "genokern_null"))
  if (!fitted || length(nulls) == 0) {
    abort("argument", "{.arg null} must come from {.fn null_fit}, or be a formula or a list of
                       null models.", call)
  }
  for (each in nulls) check_format(each, null_format, "null", call)
  given <- rlang::names2(nulls)
  traits <- ifelse(nzchar(given), given, vapply(nulls, `[[`, "", "trait"))
  stats::setNames(nulls, make.unique(traits))
}

# The null on the samples that have genotypes, in their order, given the `condition` columns.
align_null <- function(null, genotypes, condition, call) {
  matched <- match_samples(null$samples, genotypes, null$rows, call = call)
  at <- match(matched$data_rows, null$rows)
  refit <- length(at) < length(null$rows) || length(condition) > 0
  if (refit || is.unsorted(at)) {
    null[c("y", "x", "rows")] <- lapply(null[c("y", "x", "rows")], take_rows, at)
    null$fit <- lapply(null$fit, take_rows, at)
  }
  if (refit) {
    check_varies(null$y, null$trait, call)
    x <- cbind(null$x, conditioning_counts(genotypes, matched$target_rows, condition, call))
    null$x <- x[, independent_columns(x), drop = FALSE]
    null$fit <- fit_null(null, call)
  }
  null$genotype_rows <- matched$target_rows
  null
}

# Gaps are filled with the mean, as in the tested variants.
conditioning_counts <- function(genotypes, rows, columns, call) {
  if (length(columns) == 0) return(NULL)
  counts <- read_values(genotypes_for_worker(genotypes, columns), rows, seq_along(columns), call)
  colnames(counts) <- variant_ids(genotypes, columns) %||% paste("column", columns)
  means <- colMeans(counts, na.rm = TRUE)
  if (anyNA(means)) {
    abort("genotypes", "Cannot condition on {.val {names(means)[is.na(means)]}}: every call is
                        missing.", call)
  }
  ifelse(is.na(counts), rep(means, each = length(rows)), counts)
}
