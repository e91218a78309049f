# The columns of `genotypes` in each set. Gives, for each set, its `name`, the `size` found and
# the count of `absent` members; and for all sets one after the other, their `columns`, `weights`
# (or NULL) and `absent_ids`. Masked sets keep their `gene` and `mask`.
resolve_sets <- function(sets, genotypes, call = caller_env()) {
  fields <- if (inherits(sets, "genokern_sets")) set_fields(sets) else listed_sets(sets, call)
  if (length(fields$name) == 0) abort("sets", "{.arg sets} is empty.", call)
  found <- if (!is.null(fields$columns)) {
    resolve_numbers(fields, genotypes$n_variants, call)
  } else if (is.null(fields$size)) {
    check_builds(c(genotypes$build, set_build(sets)), "The genotypes and the sets", call)
    resolve_ranges(fields, genotypes, call)
  } else {
    resolve_names(fields, genotypes, genotypes$duplicates, "sets", call)
  }
  absent_ids <- if (length(found$absent_at) > 0) strings_at(fields$ids, found$absent_at)
  if (length(found$columns) == 0 && length(absent_ids) > 0) {
    abort("sets", c(
      "No variant of {.arg sets} is in {.arg genotypes}.",
      i = "{.arg sets} has IDs like {.val {absent_ids[1]}}; {.arg genotypes} has
           {.val {variant_ids(genotypes, 1)}}."
    ), call)
  }
  c(list(name = fields$name, size = found$size, columns = found$columns,
         weights = take_rows(fields$weights, found$found_at), absent = found$absent,
         absent_ids = absent_ids %||% character()),
    fields[intersect(c("gene", "mask"), names(fields))])
}

# The column that each ID names, or NA. An ID that names several is an error, unless the handle
# says to pass over such IDs.
match_variants <- function(ids, genotypes, arg = rlang::caller_arg(ids), call = caller_env()) {
  fields <- list(size = rep.int(1L, length(ids)), ids = enc2utf8(as.character(ids)))
  duplicates <- if (genotypes$duplicates == "none") "none" else "error"
  found <- resolve_names(fields, genotypes, duplicates, arg, call)
  replace(rep.int(NA_integer_, length(ids)), found$size > 0, found$columns)
}

listed_sets <- function(sets, call) {
  name <- names(sets)
  if (!is.list(sets) || is.data.frame(sets) || sum(nzchar(name) & !is.na(name)) < length(sets)) {
    abort("sets", "{.arg sets} must come from {.fn read_sets} or {.fn window_sets}, or be a named
                   list of variant IDs or column numbers.", call)
  }
  if (anyDuplicated(name) > 0) {
    abort("sets", "{.arg sets} has two sets called {.val {name[anyDuplicated(name)]}}.", call)
  }
  size <- lengths(sets, use.names = FALSE)
  if (all(vapply(sets, is.numeric, TRUE) | size == 0)) {
    columns <- c(integer(), unlist(sets[size > 0], use.names = FALSE))
    return(list(name = name, size = size, columns = columns))
  }
  is_text <- vapply(sets, function(set) is.character(set) || is.factor(set), TRUE) | size == 0
  if (!all(is_text)) {
    abort("sets", "{.arg sets} must be all variant IDs or all column numbers, but
                   {.val {name[!is_text][1]}} is {.cls {class(sets[!is_text][[1]])}}.", call)
  }
  list(name = name, size = size, ids = enc2utf8(unlist(lapply(sets, as.character), FALSE, FALSE)))
}

resolve_numbers <- function(fields, n_variants, call) {
  columns <- fields$columns
  size <- fields$size
  valid <- columns >= 1 & columns <= n_variants & columns == trunc(columns)
  if (!isTRUE(all(valid))) {
    abort("sets", "The set {.val {rep(fields$name, size)[!valid %in% TRUE][1]}} asks for column
                   {columns[!valid %in% TRUE][1]}, but {.arg genotypes} has {n_variants}.", call)
  }
  if (is.unsorted(columns, strictly = TRUE)) {
    set <- rep.int(seq_along(size), size)
    first <- !duplicated(set * as.double(n_variants) + columns)
    columns <- columns[first]
    size <- tabulate(set[first], length(size))
  }
  list(size = size, columns = as.integer(columns), absent = integer(length(size)))
}

resolve_names <- function(fields, genotypes, duplicates, arg, call) {
  variants <- catalogue(genotypes)
  if (is.null(variants$id)) {
    abort("sets", "{.arg {arg}} names variants, but {.arg genotypes} has no column names.", call)
  }
  if (is.character(variants$id)) variants$id <- enc2utf8(variants$id)
  arguments <- list(size = fields$size, names = fields$ids, weights = fields$weights,
                    variants = variants, duplicates = duplicates,
                    threads = resolve_threads(call = call))
  run_job(.Call(wrap__resolve_names, arguments), "Matching variants", call)
}

resolve_ranges <- function(fields, genotypes, call) {
  variants <- catalogue(genotypes)
  if (is.null(variants$pos)) {
    abort("sets", c("{.arg sets} are ranges, but a matrix of genotypes has no positions.",
                    i = "Give the handle from {.fn read_genotypes}, or list each set's variants."),
          call)
  }
  arguments <- c(fields, list(variants = variants, threads = 1))
  found <- run_job(.Call(wrap__resolve_ranges, arguments), "Matching variants", call)
  if (length(found$columns) == 0) {
    abort("sets", c(
      "No variant of {.arg genotypes} lies in any range of {.arg sets}.",
      i = "{.arg sets} has ranges like {.val {fields$name[1]}} at
           {fields$chr[1]}:{fields$start[1]}-{fields$end[1]}; {.arg genotypes} has
           {.val {variant_ids(genotypes, 1)}} at
           {strings_at(variants$chr, 1)}:{variants$pos[1]}.",
      i = "Check that both name chromosomes alike and use the same genome build."
    ), call)
  }
  found
}
