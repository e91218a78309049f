# Who the rows of `data` are: a list of `ids` (NULL if it has none) and their count `n`.
# Fits store it, so that it can be matched to genotypes later.
data_samples <- function(data, id = NULL, call = caller_env()) {
  column <- id %||% names(data)[match(c("iid", "id"), tolower(names(data)), 0)][1]
  ids <- if (!is.na(column)) {
    as.character(data[[column]])
  } else if (is.character(attr(data, "row.names"))) {
    rownames(data)
  }
  list(ids = ids, n = nrow(data))
}

# The one place that aligns samples. `samples` comes from data_samples(); `target` is
# genotypes, or any list with `samples` and `n_samples`; `usable` are the data's complete rows.
# Gives matching `data_rows` and `target_rows`, in the target's order, and says who was left out.
match_samples <- function(samples, target, usable = seq_len(samples$n), arg = "genotypes",
                          call = caller_env()) {
  if (is.null(target$samples)) {
    if (samples$n != target$n_samples) {
      abort("samples", "{.arg {arg}} has no sample IDs, and its rows differ in number.", call)
    }
    return(list(data_rows = usable, target_rows = usable))
  }
  found <- match(target$samples, samples$ids[usable])
  if (all(is.na(found))) abort("samples", "No sample in {.arg data} is in {.arg {arg}}.", call)
  list(data_rows = usable[found[!is.na(found)]], target_rows = which(!is.na(found)))
}
