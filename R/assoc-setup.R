set_tests <- c("car", "skat", "burden", "skato", "ggrf", "acatv", "omnibus")
weight_rules <- c("beta", "uniform", "wss", "log")
max_set_size <- 100000

scan_settings <- function(tests, weights, gamma, kernel, max_maf, control, call) {
  control <- check_control(control, list(max_missing = 0.15), call)
  named_gamma <- rlang::is_string(gamma, c("correlation", "sup"))
  if (!named_gamma && !(is_number(gamma) && gamma > -1 && gamma <= 1)) {
    abort("argument", "{.arg gamma} must be {.val correlation}, {.val sup} or a number in (-1, 1].",
          call)
  }
  if (!is_given(weights) && !is.null(weights)) {
    check_choice(weights, weight_rules, call = call)
  }
  if (length(max_maf) == 0) check_number(max_maf, 0, 0.5, call = call)
  list(
    tests = check_choice(tests, set_tests, several = TRUE, call = call),
    weights = if (!is_given(weights)) weights,
    gamma = if (named_gamma) gamma else as.double(gamma),
    kernel = check_choice(kernel, c("linear", "ibs"), call = call),
    max_maf = unique(vapply(unname(max_maf), check_number, 0, 0, 0.5, "max_maf", call)),
    max_missing = check_number(control$max_missing, 0, 1, arg = "control$max_missing", call = call)
  )
}

is_given <- function(weights) is.numeric(weights) || is.data.frame(weights)

# All that a scan needs, checked. `gene` numbers the runs of sets that are read together, `paired`
# gives each set's one trait, and `weightings` names the kinds of weight.
new_scan <- function(genotypes, sets, nulls, settings, weights, condition, call, paired = FALSE) {
  check_tests_apply(nulls, settings$tests, call)
  check_diploid_coding(genotypes, call)
  check_placed(nulls, genotypes, call)
  if (max(sets$size) > max_set_size) {
    abort("sets", c("The set {.val {sets$name[which.max(sets$size)]}} has {max(sets$size)} variants,
                     and the limit is 100,000.", i = "Split it, as {.fn window_sets} does."), call)
  }
  sets$gene <- sets$gene %||% sets$name
  weights <- member_weights(weights, sets, genotypes, call)
  scan <- list(genotypes = genotypes, nulls = nulls, settings = settings, sets = sets,
               weightings = colnames(weights) %||% settings$weights %||% "default",
               condition = set_conditions(condition, sets, genotypes, call),
               paired = if (paired) paired_traits(sets, names(nulls), call))
  check_large_memory(row_bytes * length(sets$name) * rows_per_set(scan), "The table of this scan",
                     "Scan fewer traits or sets at a time.", call)
  scan$groups <- match_nulls(nulls, genotypes, call)
  check_large_memory(sum(vapply(scan$groups, group_bytes, 0, nulls)),
                     "A scan with these null models",
                     "Scan fewer traits at a time.", call)
  changes <- lapply(list(sets$gene, scan$condition$of_set, scan$paired %||% 0),
                    function(x) x != c(x[1], x[-length(x)]))
  scan$gene <- cumsum(Reduce(`|`, changes))
  scan$sets <- c(sets, describe_sets(sets, genotypes, scan$gene))
  scan$members <- list(size = sets$size, columns = sets$columns, weights = weights,
                       flip_ties = scan$sets$flip_ties, regions = regions(genotypes)[sets$columns],
                       conditioned = conditioned_members(sets, scan$condition))
  scan
}

rows_per_set <- function(scan) {
  traits <- if (is.null(scan$paired)) length(scan$nulls) else 1
  length(scan$settings$max_maf) * length(scan$weightings) * traits * length(scan$settings$tests)
}

# What a row of results takes in Rust, in R's columns, and in the copies between them.
row_bytes <- 600

# What a scan adds to a group of nulls: for each basis a copy, its products and its realignment,
# and for each trait its residuals twice.
group_bytes <- function(group, nulls) {
  nulls <- nulls[group$members]
  own <- vapply(nulls, function(null) if (is_plain(null$fit)) 0 else 1 + !is.null(null$fit$law), 0)
  8 * length(group$rows) * (3 * ncol(nulls[[1]]$x) * (1 + sum(own)) + 2 * length(nulls))
}

check_tests_apply <- function(nulls, tests, call) {
  if ("ggrf" %in% tests && all(vapply(nulls, function(null) !is.null(null$case), TRUE))) {
    abort("argument", c(
      "GGRF needs a quantitative trait, and {.var {names(nulls)}} {?is/are} case-control.",
      i = "The tests that apply are {.val {setdiff(set_tests, 'ggrf')}}."
    ), call)
  }
}

paired_traits <- function(sets, traits, call) {
  at <- match(sets$gene, traits)
  if (anyNA(at)) {
    abort("sets", c("{sum(is.na(at))} set{?s} {?has/have} no trait of the same name, such as
                     {.val {sets$gene[is.na(at)][1]}}.",
                    i = "The traits are called like {.val {traits[1]}}."), call)
  }
  at
}

# The distinct lists of `columns` to condition on, and which is that `of_set`.
set_conditions <- function(condition, sets, genotypes, call) {
  if (!is.list(condition)) {
    return(list(columns = list(condition_columns(condition, genotypes, call)),
                of_set = rep(1L, length(sets$name))))
  }
  unknown <- setdiff(rlang::names2(condition), c(sets$name, sets$gene))
  if (length(unknown) > 0) {
    abort("argument", "A list of {.arg condition} must be named by set or gene, and none is called
                       {.val {unknown[1]}}.", call)
  }
  all <- unique(unlist(lapply(condition, as.vector), use.names = FALSE))
  found <- condition_columns(all, genotypes, call, distinct = FALSE)
  columns <- split(found[match(unlist(lapply(condition, as.vector)), all)],
                   factor(rep(seq_along(condition), lengths(condition)), seq_along(condition)))
  columns <- c(list(integer()), unname(lapply(columns, unique)))
  named <- match(sets$name, names(condition), 0)
  named[named == 0] <- match(sets$gene, names(condition), 0)[named == 0]
  list(columns = columns, of_set = match(columns, columns)[named + 1])
}

conditioned_members <- function(sets, condition) {
  if (all(lengths(condition$columns) == 0)) return(NULL)
  key <- function(lists, columns) lists * 2^31 + columns
  listed <- key(rep(seq_along(condition$columns), lengths(condition$columns)),
                unlist(condition$columns))
  as.raw(key(rep(condition$of_set, sets$size), sets$columns) %in% listed)
}

condition_columns <- function(condition, genotypes, call, distinct = TRUE) {
  if (length(condition) == 0) return(integer())
  columns <- if (is.numeric(condition)) {
    match(condition, seq_len(genotypes$n_variants))
  } else {
    match_variants(condition, genotypes, "condition", call)
  }
  if (anyNA(columns)) {
    abort("argument", "{.arg condition} has {.val {condition[is.na(columns)]}}, which {?is/are} not
                       in {.arg genotypes}.", call)
  }
  if (distinct) unique(columns) else columns
}

# A row for each member of each set and a named column for each kind of weight, or NULL if the
# weights follow from the frequencies.
member_weights <- function(weights, sets, genotypes, call) {
  if (is.character(weights) || is.null(weights %||% sets$weights)) return(NULL)
  table <- weight_table(weights %||% sets$weights, call)
  if (!is.null(weights)) {
    table <- table[weight_rows(table, sets$columns, genotypes, call), , drop = FALSE]
  }
  checked_weights(table, function(at) {
    variant_ids(genotypes, sets$columns[at]) %||% sets$columns[at]
  }, call)
}

# `name_of()` gives the variant of a row of `table`.
checked_weights <- function(table, name_of, call) {
  bad <- which(rowSums(is.na(table) | abs(table) > 1e30) > 0)
  if (length(bad) > 0) {
    abort("weights", "{.arg weights} has no usable value for {length(bad)} variant{?s}, such as
                      {.val {name_of(bad[1])}}.", call)
  }
  names <- colnames(table) %||%
    if (ncol(table) == 1) "given" else paste0("weight", seq_len(ncol(table)))
  matrix(as.double(table), ncol = ncol(table), dimnames = list(NULL, names))
}

# A data frame's IDs are in its one column of text, or in its row names.
weight_table <- function(weights, call) {
  if (!is.data.frame(weights)) return(as.matrix(weights))
  numeric <- vapply(weights, is.numeric, TRUE)
  if (sum(!numeric) > 1 || !any(numeric) || "iid" %in% tolower(names(weights))) {
    abort("argument", c("{.arg weights} is a data frame, but not of variant IDs and their weights.",
                        i = "If it holds the traits, name it, as in {.code data = pheno}."), call)
  }
  table <- as.matrix(weights[numeric])
  if (!all(numeric)) rownames(table) <- as.character(weights[[which(!numeric)]])
  table
}

weight_rows <- function(table, columns, genotypes, call) {
  names <- rownames(table)
  ids <- if (!is.null(names)) variant_ids(genotypes)
  if (!is.null(ids) && !identical(ids, names)) {
    named <- match_variants(names, genotypes, "weights", call)
    twice <- anyDuplicated(named, incomparables = NA)
    if (twice > 0) {
      abort("weights", "{.arg weights} gives {.val {names[twice]}} a second weight.", call)
    }
    return(match(columns, named))
  }
  if (nrow(table) != genotypes$n_variants) {
    abort("weights", c(
      "{.arg weights} has length {nrow(table)}, but {.arg genotypes} has
       {genotypes$n_variants} variant{?s}.",
      i = "Give one weight for each variant, or name the weights by variant ID."
    ), call)
  }
  columns
}

# Each set's `chr`, `start` and `end`, the `gene_chr` of its gene in its one spelling, and which
# members to flip at a frequency of one half, where the alphabetically first allele is counted.
# A matrix has no places, and keeps its coding.
describe_sets <- function(sets, genotypes, gene) {
  variants <- unclass(genotypes$variants)
  if (is.null(variants$pos)) {
    return(list(chr = character(), start = integer(), end = integer(), gene_chr = character()))
  }
  found <- rust_value(.Call(wrap__describe_sets,
                            c(sets[c("size", "columns")], list(variants = variants))))
  placed <- !is.na(found$first)
  gene_first <- found$first[placed][match(gene, gene[placed])]
  runs <- chromosome_runs(genotypes)
  chr <- strings_at(variants$chr, found$first[placed])
  list(chr = replace(rep(NA_character_, length(placed)), placed, chr),
       start = variants$pos[found$first], end = variants$pos[found$last],
       flip_ties = found$flip_ties,
       gene_chr = runs$names[findInterval(gene_first - 1, cumsum(runs$lengths)) + 1])
}
