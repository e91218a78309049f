# What a file of scores says in words; docs/meta.md specifies the format.

# The texts that a gene's heading has for each of its sets. One that is not known is empty.
heading_fields <- c("gene", "name", "mask", "chr", "start", "end", "absent")
# The cohort's frame alternates names and values, and has at least these.
cohort_fields <- c("trait", "kind", "case", "samples", "spread", "fingerprint", "build", "robust",
                   "relatives", "car_weights")

as_texts <- function(x) enc2utf8(replace(as.character(x), is.na(x), ""))

set_headings <- function(sets, at) {
  text <- function(field) as_texts((sets[[field]] %||% character())[at])
  as.vector(do.call(rbind, lapply(heading_fields, text)))
}

# The cohort's fields and `path`, the `genes` with the `starts` of their scores, and the `sets`,
# each with its `place` in its gene.
read_score_index <- function(path, call) {
  index <- run_job(.Call(wrap__index_scores, list(path = enc2utf8(path), threads = 1)),
                   "Reading files", call)
  texts <- blank_as_na(index$cohort)
  is_name <- seq_along(texts) %% 2 == 1
  at <- match(cohort_fields, texts[is_name])
  cohort <- as.list(rlang::set_names(texts[!is_name][at], cohort_fields))
  counts <- index$sizes / length(heading_fields)
  cohort[c("samples", "spread")] <- suppressWarnings(as.double(cohort[c("samples", "spread")]))
  if (anyNA(c(at, cohort[c("trait", "kind", "samples", "fingerprint")])) || length(counts) == 0 ||
        any(counts < 1 | counts %% 1 != 0)) {
    abort("file", "Cannot read {.file {path}}: its headings are not those of {.fn save_scores}.",
          call)
  }
  headings <- matrix(index$headings, length(heading_fields), dimnames = list(heading_fields))
  sets <- lapply(rlang::set_names(heading_fields), function(field) unname(headings[field, ]))
  numbers <- c("start", "end", "absent")
  sets[numbers] <- suppressWarnings(lapply(sets[numbers], as.integer))
  sets[c("mask", "chr")] <- lapply(sets[c("mask", "chr")], blank_as_na)
  c(cohort, list(path = path, genes = sets$gene[cumsum(counts)], starts = index$starts,
                 sets = c(sets, list(place = sequence(counts)))))
}

# Refuses cohorts that cannot be of one meta-analysis.
check_cohorts <- function(cohorts, max_scale_ratio, call) {
  field <- function(name) unlist(lapply(cohorts, `[[`, name))
  paths <- field("path")
  prints <- field("fingerprint")
  twice <- anyDuplicated(prints)
  if (twice > 0) {
    abort("cohorts", c(
      "{.file {paths[twice]}} is of the same cohort as
       {.file {paths[match(prints[twice], prints)]}}: its samples have the same IDs and
       the same values of the trait.",
      i = "Give each cohort once. If its genes are in several files, run each part apart."
    ), call)
  }
  check_alike(field("kind"), paths, "kind of trait", call)
  check_alike(field("build"), paths, "build of the genome", call)
  spread <- field("spread")
  ends <- c(which.max(spread), which.min(spread))
  if (length(ends) > 0 && spread[ends[1]] > max_scale_ratio * spread[ends[2]]) {
    abort("cohorts", c(
      "The trait in {.file {paths[ends[1]]}} is {signif(spread[ends[1]] / spread[ends[2]], 2)} times
       as widely spread as in {.file {paths[ends[2]]}}.",
      i = "Save every cohort's trait in the same units.",
      i = "If they are the same, raise {.code control$max_scale_ratio}."
    ), call)
  }
}

check_alike <- function(values, paths, what, call) {
  first <- which(!is.na(values))[1]
  other <- which(values != values[first])[1]
  if (!is.na(other)) {
    abort("cohorts", "The {what} is {.val {values[other]}} in {.file {paths[other]}}, but
                      {.val {values[first]}} in {.file {paths[first]}}.", call)
  }
}

# Files that declare no build give themselves away by having nothing in common. With fewer
# variants than this to compare, that may be chance.
least_comparable <- 50

check_shared <- function(found, paths, min_shared, call) {
  apart <- which(found$comparable >= least_comparable &
                   found$shared < min_shared * found$comparable)[1]
  if (!is.na(apart)) {
    abort("cohorts", c(
      "{.file {paths[apart]}} shares {found$shared[apart]} of {found$comparable[apart]} variants
       with {.file {paths[seq_len(apart - 1)]}}.",
      i = "Are they on different builds of the genome? If not, lower {.code control$min_shared}."
    ), call)
  }
}
