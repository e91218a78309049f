#' Read sets of variants
#'
#' Reads a file of gene ranges or of variant lists, plain or gzipped.
#'
#' @section Formats:
#' | `format` | A line holds | Positions |
#' |---|---|---|
#' | `"setid"` | set, variant (SKAT) | |
#' | `"regenie"` | set, chromosome, position, variants joined by commas | |
#' | `"saige"` | set, then `var`, `anno` or `weight`, then a value for each variant | |
#' | `"plink"` | chromosome, start, end, name | from 1, end included |
#' | `"magma"` | gene, chromosome, start, end, and any others | from 1, end included |
#' | `"bed"` | chromosome, start, end, and optionally a name | from 0, end excluded |
#' | `"refflat"` | a transcript (UCSC) | from 0, end excluded |
#' | `"gtf"` | a feature of a GTF or GFF3 file | from 1, end included |
#'
#' A table with headings, as from R, a spreadsheet, BioMart or UCSC, is read by those, whatever
#' its other columns. Title lines are passed over with a note.
#'
#' A BED file of four or five columns looks like PLINK ranges, so its name must end in `.bed`, or
#' `format` must say so. Ranges of one name are merged where they overlap. Those that do not stay
#' apart, as `name@chr:start-end`.
#'
#' @section How variants are found:
#' A listed variant is sought by its ID. Failing that, a name of the form `chr:pos:ref:alt` is
#' sought by position and alleles. `chr7` and `7` are the same chromosome, and in human data so
#' are `X` and `23`. Members that the genotypes lack are counted, and a set without any keeps its
#' row. An ID that several variants have is an error, unless `duplicates` in [read_genotypes()]
#' says what to do.
#'
#' @param path The file.
#' @param format One of the formats below, or `"auto"` to tell it from the file.
#' @param flank Bases to add on both sides of each range.
#' @param annotations For a regenie set list, the file that labels its variants. Columns of numbers
#'   after the label are weights, and a scan tests each set with each.
#' @param masks For regenie and SAIGE files, which labels to keep: a regenie mask file, or a named
#'   list such as `list(damaging = c("lof", "missense"))`. Each set gives one set for each mask,
#'   called `set.mask`.
#' @param build The build of ranges, as in [read_genotypes()]. By default it is the one in the
#'   file's header or name.
#' @return Sets for a scan. They have `length()`, `names()`, `[`, `as.list()` and
#'   `as.data.frame()`. Ranges count from 1 and include both ends, whatever the file did.
#' @seealso [window_sets()], [read_weights()]
#' @examples
#' sets <- read_sets(genokern_example("example.genes"), flank = 1000)
#' sets
#' as.data.frame(sets[c("region07", "region21")])
#' @export
read_sets <- function(path, format = "auto", flank = 0, annotations = NULL, masks = NULL,
                      build = NULL) {
  formats <- c("auto", "setid", "regenie", "saige", "plink", "magma", "bed", "refflat", "gtf")
  format <- check_choice(format, formats)
  flank <- check_count(flank, min = 0)
  if (!is.null(annotations) && is.null(masks)) {
    abort("argument", "{.arg annotations} needs {.arg masks}, to say which labels to keep.")
  }
  arguments <- list(path = check_files(path), format = if (format != "auto") format,
                    annotations = if (!is.null(annotations)) check_files(annotations), threads = 1)
  arguments <- c(arguments, as_masks(masks))
  read <- run_job(.Call(wrap__read_sets, arguments), "Reading sets")
  lapply(read$notes, inform_plainly)
  sets <- read$sets
  if (is.null(sets$start)) {
    if (flank > 0) abort("argument", "{.arg flank} needs ranges, but {.file {path}} has none.")
    return(new_sets(listed_fields(sets)))
  }
  if (!is.null(masks)) abort("argument", "Ranges, as in {.file {path}}, take no {.arg masks}.")
  sets$start <- pmax(sets$start - flank, 1L)
  sets$end <- as.integer(pmin(as.double(sets$end) + flank, .Machine$integer.max))
  new_sets(sets[names(sets) != "build"], chosen_build(build, sets$build, "", rlang::current_env()))
}

listed_fields <- function(sets) {
  masked <- length(sets$mask) > 0
  weights <- sets$weights
  names(weights) <- sprintf("weight%d", seq_along(weights))
  c(list(name = if (masked) paste(sets$gene, sets$mask, sep = ".") else sets$gene,
         size = sets$size),
    if (masked) sets[c("gene", "mask")],
    list(ids = sets$ids,
         weights = if (length(weights) == 1) weights[[1]] else do.call(cbind, weights)))
}

as_masks <- function(masks, call = caller_env()) {
  if (is.null(masks)) return(list())
  if (rlang::is_string(masks) && is.null(names(masks))) {
    return(list(mask_file = check_files(masks, call = call)))
  }
  if (!is_mask_list(masks)) {
    abort("argument", "{.arg masks} must be a file, or a list of labels with distinct names.", call)
  }
  as_mask <- function(name, labels) list(name = enc2utf8(name), labels = enc2utf8(labels))
  list(masks = Map(as_mask, names(masks), masks))
}

is_mask_list <- function(masks) {
  is_labels <- function(x) is.character(x) && length(x) > 0 && !anyNA(x)
  length(masks) > 0 && rlang::is_dictionaryish(masks) && all(vapply(masks, is_labels, TRUE))
}

#' Read weights of variants
#'
#' Reads a SKAT weight file, in which each line has a variant's ID and its weight, or a table with
#' headings such as `SNP` and `weight`.
#'
#' @param path The file, plain or gzipped.
#' @param columns The headings of the weights, if the table has several.
#' @return A numeric vector named by variant, or for several `columns` a matrix, for
#'   the `weights` of a test or scan.
#' @examples
#' file <- tempfile()
#' writeLines(c("rs1 0.5", "rs2 2"), file)
#' read_weights(file)
#' @export
read_weights <- function(path, columns = NULL) {
  arguments <- list(path = check_files(path), columns = check_text(columns), threads = 1)
  read <- run_job(.Call(wrap__read_weights, arguments), "Reading weights")
  lapply(read$notes, inform_plainly)
  if (length(columns) <= 1) return(rlang::set_names(read$weights[[1]], read$ids))
  matrix(unlist(read$weights), ncol = length(columns), dimnames = list(read$ids, columns))
}
