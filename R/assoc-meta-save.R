#' Save a cohort's scores for a meta-analysis
#'
#' Writes what [meta_sets()] needs of one cohort and one trait: for each gene, every variant's
#' position, alleles, counts and score, and the scores' covariance. For a case-control, tied,
#' ordered or survival trait it adds each score's cumulants, from which the tails are found. CAR
#' needs the genotypes, so it is run here and its result is saved. Cleaning and relatives are as in
#' [scan_sets()]. The file is written whole or not at all.
#'
#' @section What the file reveals:
#' It holds no sample IDs and no rows of individuals, but it is not anonymous. **A singleton's score
#' is its one carrier's residual**: whoever knows that a person carries the variant learns their
#' trait, less what the covariates predict, or whether they are a case. The covariances also show
#' which rare variants the same people carry.
#'
#' With `pool_below`, a gene's variants of fewer minor alleles are saved only as sums, one for each
#' combination of masks, with no IDs or positions. A sum that is itself rarer is left out. That
#' guards against reading off one score, and is no formal guarantee: one person may carry several
#' of a sum's alleles, and two variants' carriers may differ by one person.
#'
#' @inheritParams scan_sets
#' @param genotypes A handle from [read_genotypes()]. A matrix needs column names, by which its
#'   variants are matched, and must count the same alleles in every cohort.
#' @param sets As in [scan_sets()], named alike in every cohort. A gene's masks share its scores,
#'   and a gene may have up to 4,096 distinct variants. Weights are chosen in [meta_sets()].
#' @param null A model of one trait from [null_fit()], or a formula to fit on `data`.
#' @param path The file to write, which replaces any of that name.
#' @param pool_below Variants with fewer minor alleles than this in the cohort are pooled.
#' @param car The `max_maf`, one or several, and the named `weights` at which CAR is run, as a list.
#'   `FALSE` leaves CAR out, which is faster.
#' @param threads Threads to use; by default `getOption("genokern.threads")`, or every core.
#' @return `path`, invisibly.
#' @seealso [meta_sets()]
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' sets <- read_sets(genokern_example("example.genes"))
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' path <- save_scores(geno, sets, null, tempfile(fileext = ".scores"), pool_below = 3)
#' file.size(path)
save_scores <- function(genotypes, sets, null, path, pool_below = 0,
                        car = list(max_maf = 0.5, weights = "beta"), data = NULL, id = NULL,
                        threads = NULL, control = list()) {
  call <- rlang::current_env()
  settings <- saving_settings(car, control, call)
  pool_below <- check_number(pool_below, min = 0)
  threads <- resolve_threads(threads)
  files <- draft_beside(path, call)
  on.exit(unlink(files$draft))
  genotypes <- as_genotypes(genotypes)
  if (is.null(catalogue(genotypes)$id)) {
    abort("genotypes", "{.arg genotypes} needs column names, by which variants are matched.")
  }
  nulls <- as_nulls(null, data, id, call)
  if (length(nulls) > 1) {
    abort("argument", "{.arg null} has {length(nulls)} traits. Save each to a file of its own.")
  }
  scan <- new_scan(genotypes, gene_by_gene(resolve_sets(sets, genotypes)), nulls, settings,
                   settings$weights, NULL, call)
  note_absent(scan$sets)
  scan <- with_relatives(scan, NULL, threads, call)
  rust_value(.Call(wrap__begin_scores, c(files, list(cohort = describe_cohort(scan)))))
  for (stratum in split_into_strata(scan, seq_along(scan$sets$name))) {
    add_scores(scan, stratum, c(files, pool_below = pool_below), threads, call)
  }
  rust_value(.Call(wrap__end_scores, files))
  if (!suppressWarnings(file.rename(files$draft, files$path))) {
    abort("file", "Cannot write {.file {path}}.")
  }
  invisible(path)
}

# Those of a scan for CAR alone, or for no test.
saving_settings <- function(car, control, call) {
  choices <- list(max_maf = 0.5, weights = "beta")
  if (!rlang::is_bool(car) && !(is.list(car) && all(rlang::names2(car) %in% names(choices)))) {
    abort("argument", "{.arg car} must be FALSE, or a list of {.val {names(choices)}}.", call)
  }
  if (is.list(car)) choices[names(car)] <- car
  weights <- check_choice(choices$weights, weight_rules, arg = "car$weights", call = call)
  settings <- scan_settings("car", weights, "correlation", "linear", choices$max_maf, control, call)
  if (isFALSE(car)) settings$tests <- character()
  settings
}

# The draft is in the same folder, so that renaming it is one step.
draft_beside <- function(path, call) {
  if (!rlang::is_string(path) || !nzchar(path)) {
    abort("argument", "{.arg path} must be one file name.", call)
  }
  path <- path.expand(path)
  if (dir.exists(path) || !dir.exists(dirname(path))) {
    abort("file", "Cannot write {.file {path}}: it must be a file in a folder that exists.", call)
  }
  list(path = enc2utf8(path), draft = enc2utf8(tempfile("draft-", dirname(path))))
}

# A file has one record for each gene, so a gene's masks must come together.
gene_by_gene <- function(sets) {
  at <- gene_order(sets$gene %||% sets$name)
  members <- sequence(sets$size[at], cumsum(sets$size)[at] - sets$size[at] + 1L)
  own <- intersect(c("name", "size", "absent", "gene", "mask"), names(sets))
  c(lapply(sets[own], `[`, at), list(columns = sets$columns[members], absent_ids = sets$absent_ids))
}

gene_order <- function(genes) order(match(genes, genes))

describe_cohort <- function(scan) {
  null <- scan$nulls[[1]]
  group <- scan$groups[[1]]
  values <- numeric_values(null)[group$at]
  ids <- enc2utf8(as.character(scan$genotypes$samples[group$rows] %||% group$rows))
  sorted <- order(ids, method = "radix")
  fields <- c(null_columns(scan, 1), list(
    trait = names(scan$nulls), kind = null$kind, samples = length(ids),
    spread = if (!is.null(values)) mean(abs(values - stats::median(values))),
    fingerprint = digest(list(ids[sorted], as.double(take_rows(null$y, group$at[sorted])))),
    build = scan$genotypes$build, car_weights = scan$settings$weights
  ))
  names(fields) <- tolower(names(fields))
  texts <- vapply(fields[cohort_fields], function(x) as_texts(x %||% NA), "")
  as.vector(rbind(cohort_fields, texts))
}

add_scores <- function(scan, sets, arguments, threads, call) {
  chunk <- scan_chunk(sets, scan, stratum_nulls(scan, sets[1], NULL, threads, call))
  variants <- catalogue(scan$genotypes)
  if (is.character(variants$id)) variants$id <- as_texts(variants$id)
  arguments <- c(arguments, binding_arguments(chunk, threads, call),
                 list(variants = variants, headings = set_headings(scan$sets, sets),
                      names = as_texts(scan$sets$name[sets])))
  run_job(.Call(wrap__add_scores, arguments), "Saving scores", call)
}
