# Brings nulls to the samples of some genotypes.

# Nulls with the same samples and covariates, which are matched and refitted together: for each
# group its `members`, the places `at` which they have the genotyped samples, and those samples'
# `rows` in the genotypes.
match_nulls <- function(nulls, genotypes, call) {
  fields <- c(setdiff(shared_fields, "recipe"), "robust")
  like <- if (length(nulls) == 1) 1L else first_alike(nulls, fields)
  lapply(unname(split(seq_along(nulls), like)), function(members) {
    null <- nulls[[members[1]]]
    matched <- match_samples(null$samples, genotypes, null$rows, call = call)
    list(members = members, at = match(matched$data_rows, null$rows), rows = matched$target_rows)
  })
}

# The rows of the genotypes among which some null leaves it to the scan to find relatives.
rows_to_search <- function(nulls, groups) {
  open <- Filter(function(group) is.null(nulls[[group$members[1]]]$kinship), groups)
  if (length(open) == 1) open[[1]]$rows else sort(unique(unlist(lapply(open, `[[`, "rows"))))
}

# The groups, each with its `kinship`, and whether that is `new` to its fits.
with_kinships <- function(groups, nulls, genotypes, found) {
  lapply(groups, function(group) {
    null <- nulls[[group$members[1]]]
    numbers <- function() {
      replace(rep(NA_integer_, genotypes$n_samples), group$rows, null$rows[group$at])
    }
    kinship <- null$kinship %||% by_data_rows(found, genotypes, numbers())
    c(group, list(kinship = kinship, new = !is.null(kinship$markers) || is.null(null$kinship) &&
                    !is.null(kinship$pairs)))
  })
}

# A group's nulls in the order of the genotypes, given the `counts` of variants to condition on.
# People with no call at one of those are left out, since no guess at it would remove its effect.
align_group <- function(nulls, group, counts, call) {
  called <- if (is.null(counts)) TRUE else !is.na(rowSums(counts))
  at <- group$at[called]
  first <- nulls[[1]]
  nulls <- lapply(nulls, replace, c("genotype_rows", "kinship"),
                  list(group$rows[called], group$kinship))
  same_model <- !group$new && length(at) == length(first$rows) && is.null(counts)
  if (same_model && !is.unsorted(at)) return(nulls)
  shared <- lapply(list(x = first$x, offset = first$offset, rows = first$rows), take_rows, at)
  if (!same_model) shared$x <- with_covariates(shared$x, counts[called, , drop = FALSE])
  nulls <- lapply(nulls, function(null) {
    replace(null, c(names(shared), "y"), c(shared, list(take_rows(null$y, at))))
  })
  if (same_model) reordered_nulls(nulls, at) else fit_nulls(nulls, call)
}

# Plain fits go on sharing one basis.
reordered_nulls <- function(nulls, at) {
  basis <- take_rows(Find(function(null) is_plain(null$fit), nulls)$fit$basis, at)
  lapply(nulls, function(null) {
    null$fit <- reordered_fit(null$fit, at, if (is_plain(null$fit)) basis)
    null
  })
}

conditioning_counts <- function(genotypes, rows, columns, call) {
  if (length(columns) == 0) return(NULL)
  counts <- read_values(genotypes, rows, columns, call)
  colnames(counts) <- variant_ids(genotypes, columns) %||% paste("column", columns)
  uncalled <- sum(is.na(rowSums(counts)))
  if (uncalled == length(rows)) {
    abort("genotypes", "Cannot condition on {.val {colnames(counts)}}: no sample has every call.",
          call)
  }
  if (uncalled > 0) {
    inform("Left out {uncalled} sample{?s} with no call at {.val {colnames(counts)}}.")
  }
  counts
}

# What the binding needs of aligned groups of nulls: no IDs, no covariates and no formula. Groups
# on the same samples are one of the `cohorts`, and `traits` names the nulls in the binding's order.
binding_cohorts <- function(groups, sexes) {
  rows <- lapply(groups, function(nulls) nulls[[1]]$genotype_rows)
  cohorts <- unname(split(groups, if (length(rows) == 1) 1 else match(rows, rows)))
  parts <- lapply(cohorts, function(groups) unlist(lapply(groups, sharing_a_basis), FALSE))
  list(
    cohorts = Map(function(groups, models) {
      rows <- groups[[1]][[1]]$genotype_rows
      list(rows = rows, sexes = sexes[rows], models = lapply(models, null_model))
    }, cohorts, parts),
    traits = unlist(lapply(unlist(parts, FALSE), names), use.names = FALSE)
  )
}

sharing_a_basis <- function(nulls) {
  plain <- vapply(nulls, function(null) is_plain(null$fit), TRUE)
  unname(split(nulls, ifelse(plain, 0, seq_along(nulls))))
}

# What the binding's `model()` takes.
null_model <- function(nulls) {
  first <- nulls[[1]]
  model <- first$fit[intersect(c("basis", "deviation", "families", "law", "squares", "resemblance"),
                               names(first$fit))]
  if (!is.null(model$squares)) model$squares$traits <- list(model$squares["residuals"])
  traits <- lapply(unname(nulls), function(null) {
    list(residuals = null$fit$residuals, values = numeric_values(null))
  })
  c(model, list(traits = traits, robust = first$robust, cases = if (!is.null(first$case)) first$y))
}
