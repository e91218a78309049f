# Matches the records of a model, or those to predict, with genotypes and kernels.

# The `data_rows` of the records that `genotypes` (or NULL) and all the `kernels` have, with their
# `rows` in the first and their `kernel_rows` in the others. A person's records come together.
match_targets <- function(samples, genotypes, kernels, usable, call) {
  targets <- c(if (!is.null(genotypes)) list(genotypes), unname(kernels))
  if (length(targets) == 0) return(list(data_rows = usable))
  args <- c(if (!is.null(genotypes)) "genotypes", rep("kernels", length(kernels)))
  # Where a target has no IDs, its rows are the records.
  named <- !vapply(targets, function(target) is.null(target$samples), TRUE)
  persons <- if (all(named)) sample_persons(samples) else seq_len(samples$n)
  people <- sample_subset(samples, which(!duplicated(persons)))
  matches <- lapply(seq_along(targets), function(i) {
    suppressMessages(match_samples(people, targets[[i]], unique(persons[usable]), args[i], call),
                     classes = if (i > 1) "genokern_message" else character())
  })
  check_one_order(targets, named, matches, call)
  shared <- Reduce(intersect, lapply(matches, `[[`, "data_rows"))
  lost <- length(matches[[1]]$data_rows) - length(shared)
  if (length(shared) == 0) abort("samples", "No sample is in every kernel.", call)
  if (lost > 0) inform("Left out {lost} sample{?s} that {?is/are} not in every kernel.")
  data_rows <- usable[order(match(persons[usable], shared), na.last = NA)]
  rows <- lapply(matches, function(found) {
    found$target_rows[match(persons[data_rows], found$data_rows)]
  })
  list(data_rows = data_rows, rows = rows[[1]], kernel_rows = rows[args == "kernels"])
}

# Numbers the person of each record. One with no ID is nobody else.
sample_persons <- function(samples) {
  if (is.null(samples$ids)) return(seq_len(samples$n))
  keys <- join_ids(samples$families, samples$ids)
  first <- match(keys, keys, incomparables = NA)
  first[is.na(first)] <- which(is.na(first))
  match(first, unique(first))
}

sample_subset <- function(samples, rows) {
  replace(samples, c("ids", "families", "n"),
          list(samples$ids[rows], samples$families[rows], length(rows)))
}

record_persons <- function(model) model$persons %||% seq_along(model$y)

# An input without IDs could follow the data or an input with IDs, so those two must agree.
check_one_order <- function(targets, named, matches, call) {
  sizes <- vapply(targets, function(target) target$n_samples, 0)
  moved <- vapply(matches, function(found) any(found$data_rows != found$target_rows), TRUE)
  if (any(moved & sizes %in% sizes[!named])) {
    abort("samples", c(
      "One input has no sample IDs, and the others are not in the order of the data, so its own
       order is unknown.",
      i = "Give every kernel and genotype matrix row names."
    ), call)
  }
}
