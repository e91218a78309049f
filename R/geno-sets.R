# Sets are ranges (`name`, `chr`, `start`, `end`) or lists (`name`, `size`, and the `ids` and
# `weights` of all sets one after the other). Several kinds of weight are a matrix. Masked lists
# have their `gene` and `mask` too.
new_sets <- function(fields, build = NULL) {
  structure(c(list(fields = fields), build = build), class = "genokern_sets")
}

set_build <- function(sets) .subset2(sets, "build")

set_fields <- function(sets) .subset2(sets, "fields")

#' Sets of variants in windows along the chromosomes
#'
#' Windows start at position 1 of each chromosome, and every `step` bases from there. Those
#' without variants are left out, and a note counts the variants that have no place.
#'
#' @param genotypes A handle from [read_genotypes()].
#' @param width The length of a window, in bases.
#' @param step The distance between starts. Less than `width` makes windows overlap.
#' @return Sets as from [read_sets()], named `chr:start-end`.
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' window_sets(geno, width = 30000)
#' @export
window_sets <- function(genotypes, width = 30000, step = width) {
  variants <- current_handle(genotypes)$variants
  width <- check_count(width)
  step <- check_count(step, max = width)
  placed <- variants$pos > 0 & variants$chr != "0"
  if (!any(placed)) abort("sets", "No variant in {.arg genotypes} has a chromosome and position.")
  if (!all(placed)) {
    inform("{sum(!placed)} variant{?s} {?has/have} no chromosome or position, and {?is/are} in no
            window.")
  }
  chr <- variants$chr[placed]
  runs <- lapply(split(variants$pos[placed], factor(chr, unique(chr))), window_runs, width, step)
  counts <- vapply(runs, function(run) sum(run$count), 0)
  if (sum(counts) > 1e7) {
    abort("sets", "That makes more than ten million windows. Take a larger {.arg step}.")
  }
  index <- unlist(lapply(runs, function(run) sequence(run$count, run$first)), use.names = FALSE)
  start <- index * step + 1L
  end <- as.integer(pmin(start + (width - 1), .Machine$integer.max))
  chr <- rep(names(runs), counts)
  new_sets(list(name = sprintf("%s:%d-%d", chr, start, end), chr = chr, start = start, end = end))
}

# For each position, the `count` windows from `first` that hold it and no earlier position.
window_runs <- function(pos, width, step) {
  pos <- sort(pos)
  last <- (pos - 1L) %/% step
  first <- pmax(ceiling((pos - width) / step), c(0, last[-length(last)] + 1))
  list(first = first, count = last - first + 1)
}

#' @export
length.genokern_sets <- function(x) length(set_fields(x)$name)

#' @export
names.genokern_sets <- function(x) set_fields(x)$name

#' @export
`names<-.genokern_sets` <- function(x, value) {
  if (!is.character(value) || length(value) != length(x) || anyNA(value)) {
    abort("argument", "The sets need {length(x)} name{?s}.")
  }
  new_sets(replace(set_fields(x), "name", list(value)), set_build(x))
}

#' @export
`[.genokern_sets` <- function(x, i) {
  if (missing(i)) return(x)
  fields <- set_fields(x)
  at <- positions(i, seq_along(fields$name), function(names) match(names, fields$name), "set",
                  rlang::current_env())
  if (is.null(fields$size)) return(new_sets(lapply(fields, `[`, at), set_build(x)))
  members <- sequence(fields$size[at], c(0L, cumsum(fields$size))[at] + 1L)
  own <- lapply(fields[setdiff(names(fields), c("ids", "weights"))], `[`, at)
  new_sets(c(own, list(ids = strings_at(fields$ids, members, pack = TRUE),
                       weights = take_rows(fields$weights, members))))
}

#' @export
`[[.genokern_sets` <- function(x, i) as.list(x[i])[[1]]

#' @export
`$.genokern_sets` <- function(x, name) if (name %in% names(x)) x[[name]]

#' @export
as.list.genokern_sets <- function(x, ...) {
  fields <- set_fields(x)
  sets <- if (is.null(fields$size)) {
    Map(list, chr = fields$chr, start = fields$start, end = fields$end)
  } else {
    set <- factor(rep(seq_along(fields$size), fields$size), seq_along(fields$size))
    split(strings_at(fields$ids, seq_along(set)), set)
  }
  rlang::set_names(sets, fields$name)
}

#' @export
as.data.frame.genokern_sets <- function(x, ...) {
  fields <- set_fields(x)
  if (is.null(fields$size)) return(list2DF(fields))
  members <- data.frame(name = rep(fields$name, fields$size),
                        id = strings_at(fields$ids, seq_len(sum(fields$size))))
  members$weight <- fields$weights
  members
}

#' @export
print.genokern_sets <- function(x, ...) {
  fields <- set_fields(x)
  kind <- if (is.null(fields$size)) "ranges" else "lists of variants"
  cat(sprintf("Sets: %s (%s%s)\n", big(length(x)), kind,
              if (is.null(fields$weights)) "" else ", with weights"))
  shown <- list2DF(lapply(fields[setdiff(names(fields), c("ids", "weights"))], utils::head))
  print(shown, row.names = FALSE)
  if (length(x) > nrow(shown)) cat("...\n")
  invisible(x)
}

#' @importFrom utils str
#' @method lengths genokern_sets
#' @export
lengths.genokern_sets <- function(x, use.names = TRUE) { # nolint: object_name_linter.
  sizes <- set_fields(x)$size %||% rep(NA_integer_, length(x))
  if (use.names) rlang::set_names(sizes, names(x)) else sizes
}

#' @export
c.genokern_sets <- function(...) {
  parts <- lapply(list(...), function(sets) {
    fields <- if (inherits(sets, "genokern_sets")) set_fields(sets)
    if (!is.null(fields$ids)) fields$ids <- strings_at(fields$ids, seq_len(sum(fields$size)))
    Filter(Negate(is.null), fields)
  })
  if (length(unique(lapply(parts, names))) > 1) {
    abort("sets", "Only sets of one kind can be joined: ranges or lists, with the same masks and
                   weights or none.")
  }
  join <- function(...) if (is.matrix(..1)) rbind(...) else c(...)
  build <- chosen_build(NULL, unlist(lapply(list(...), set_build)), "The sets",
                        rlang::current_env())
  new_sets(do.call(Map, c(list(join), unname(parts))), build)
}

#' @export
str.genokern_sets <- function(object, ...) utils::str(set_fields(object), ...)
