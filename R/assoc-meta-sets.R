#' Meta-analyse sets of variants across cohorts
#'
#' Adds up the scores that each cohort wrote with [save_scores()], and tests them as [scan_sets()]
#' does. Each variant is taken to have one effect in all cohorts, which must share no people.
#' Genes are matched by name, and read one at a time.
#'
#' @section Variants:
#' They are matched by position and alleles, in either order, and never across strands. The minor
#' allele, the weights and `max_maf` go by the frequency in all cohorts together. A cohort that does
#' not list a variant is taken to have no minor allele there.
#'
#' @section CAR:
#' CAR needs genotypes, so it combines the cohorts' own results, as normal scores weighted by their
#' information. It is there only for the sets, cut-offs and weights in [save_scores()]'s `car`, and
#' on each cohort's own frequencies. Elsewhere `Status` says so, and the omnibus does without it.
#'
#' @section Agreement with a scan:
#' For a continuous trait one cohort's file gives the p-values of its scan. For other traits it
#' gives the same statistics, and tails that are close, since they come from each score's cumulants
#' and not from each person's law. The burden's `SE` has no jackknife.
#'
#' @inheritParams save_scores
#' @param paths One file from [save_scores()] for each cohort.
#' @param tests Any of `"skat"`, `"burden"`, `"skato"`, `"acatv"`, `"car"` and `"omnibus"`.
#' @param weights As in [scan_sets()]: by default beta weights, or those that come with `sets`.
#'   Numbers need `sets`, and are named by its IDs.
#' @param max_maf Variants with a higher pooled frequency are dropped. Each of several values gives
#'   a row.
#' @param sets Masks to test in place of the saved sets: lists of variants from [read_sets()], or a
#'   named list of IDs or loci such as `"7:117559590:A:G"`. Each set's gene, or else its name, must
#'   be a gene that was saved. Pooled variants have no IDs, and so are in none.
#' @param control A list with `max_scale_ratio`, the ratio of two cohorts' mean absolute deviations
#'   past which the trait's units are taken to differ (2); and `min_shared`, the share of a cohort's
#'   variants that must match those of earlier cohorts, or its build is taken to differ (0.01).
#' @return The table of [scan_sets()], with all its methods, and two more columns.
#'   \describe{
#'   \item{`Direction`}{The sign of each cohort's burden, in the order of `paths`; `?` if none.}
#'   \item{`P.Het`}{Cochran's test that the burden has one effect in all cohorts.}
#'   }
#'   `N` counts the cohorts that saved the gene. `Carriers` is known only for a whole saved set, and
#'   a saved set's `N.Marker.Absent` is the fewest that any cohort lacked. A mask from `sets` has
#'   its gene's `Start` and `End`.
#' @references
#' Lee, S., Teslovich, T. M., Boehnke, M. and Lin, X. (2013). General framework for meta-analysis of
#' rare variants in sequencing association studies. *American Journal of Human Genetics* 93, 42-53.
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' sets <- read_sets(genokern_example("example.genes"))
#' pheno <- read_phenotypes(genokern_example("example.pheno"))
#' paths <- vapply(split(pheno, seq_len(nrow(pheno)) > 200), function(cohort) {
#'   save_scores(geno, sets, null_fit(y ~ age + sex, cohort), tempfile(fileext = ".scores"))
#' }, "")
#' result <- meta_sets(paths, tests = c("skat", "burden", "omnibus"))
#' summary(result, top = 3)
#' head(result[c("SetID", "Test", "P.value", "Direction", "P.Het")])
meta_sets <- function(paths, tests = "omnibus", weights = NULL, max_maf = 0.5, sets = NULL,
                      threads = NULL, control = list()) {
  call <- rlang::current_env()
  check_choice(tests, setdiff(set_tests, "ggrf"), several = TRUE)
  settings <- scan_settings(tests, weights, "correlation", "linear", max_maf, list(), call)
  control <- meta_control(control, call)
  threads <- resolve_threads(threads)
  paths <- check_files(paths, several = TRUE)
  cohorts <- lapply(paths, read_score_index, call)
  check_cohorts(cohorts, control$max_scale_ratio, call)
  saved <- saved_sets(cohorts)
  sets <- if (is.null(sets)) saved else chosen_sets(sets, saved, call)
  members <- list(gene_size = rle(sets$gene)$lengths, size = sets$size, ids = sets$ids,
                  weights = chosen_weights(weights, sets, call))
  meta <- list(sets = sets, settings = settings,
               nulls = rlang::set_names(list(NULL), cohorts[[1]]$trait),
               weightings = colnames(members$weights) %||% settings$weights %||% "default")
  check_large_memory(row_bytes * length(sets$name) * rows_per_set(meta), "This table",
                     "Ask for fewer tests or cut-offs at a time.", call)
  rule <- if (is.null(members$weights)) settings$weights %||% "beta"
  files <- lapply(cohorts, cohort_arguments, sets, rule)
  arguments <- list(cohorts = files, members = members, settings = settings, threads = threads,
                    max_bytes = thread_bytes(threads, call))
  found <- run_job(.Call(wrap__meta_sets, arguments), "Testing sets", call)
  check_shared(found, paths, control$min_shared, call)
  as_scan(meta_table(meta, found, cohorts))
}

meta_control <- function(control, call) {
  control <- check_control(control, list(max_scale_ratio = 2, min_shared = 0.01), call)
  if (!identical(control$max_scale_ratio, Inf)) {
    check_number(control$max_scale_ratio, min = 1, call = call)
  }
  check_number(control$min_shared, 0, 1, call = call)
  control
}

# Two sets of one gene may share a name, and then go by their order.
set_keys <- function(sets) make.unique(paste(sets$gene, sets$name, sep = "\n"), "\n")

# The sets that any cohort saved, gene by gene, each with its widest span.
saved_sets <- function(cohorts) {
  sets <- do.call(Map, c(list(c), lapply(cohorts, function(cohort) {
    c(cohort$sets[heading_fields], list(key = set_keys(cohort$sets)))
  })))
  first <- which(!duplicated(sets$key))
  first <- first[gene_order(sets$gene[first])]
  c(lapply(sets[c("key", "gene", "name", "mask", "chr")], `[`, first),
    list(start = least_of(sets$start, sets$key, first), end = -least_of(-sets$end, sets$key, first),
         absent = least_of(sets$absent, sets$key, first)))
}

# For each of some places, the least of the `values` that have its key.
least_of <- function(values, keys, at) {
  sorted <- order(values)
  values[sorted][match(keys[at], keys[sorted])]
}

# The analyst's own lists, gene by gene, with their `ids` and any `weights`.
chosen_sets <- function(sets, saved, call) {
  fields <- if (inherits(sets, "genokern_sets")) set_fields(sets) else listed_sets(sets, call)
  if (is.null(fields$ids)) {
    abort("sets", "{.arg sets} must list variants by ID or locus, not by range or number.", call)
  }
  genes <- fields$gene %||% fields$name
  sets <- set_fields(new_sets(fields)[gene_order(genes)])
  sets$gene <- sets$gene %||% sets$name
  at <- match(sets$gene, saved$gene)
  if (all(is.na(at))) {
    abort("sets", c("No gene of {.arg sets} is in the files.",
                    i = "{.arg sets} has genes like {.val {sets$gene[1]}}; the files have
                         {.val {saved$gene[1]}}."), call)
  }
  c(sets, list(key = set_keys(sets), chr = saved$chr[at],
               start = least_of(saved$start, saved$gene, at),
               end = -least_of(-saved$end, saved$gene, at)))
}

# As member_weights(), for the members of `sets`.
chosen_weights <- function(weights, sets, call) {
  if (is.character(weights) || is.null(weights %||% sets$weights)) return(NULL)
  table <- weight_table(weights %||% sets$weights, call)
  if (is.null(sets$ids) || !is.null(weights) && is.null(rownames(table))) {
    abort("weights", "Numeric {.arg weights} need {.arg sets}, and must be named by its IDs.", call)
  }
  ids <- strings_at(sets$ids, seq_len(sum(sets$size)))
  if (!is.null(weights)) table <- table[match(ids, rownames(table)), , drop = FALSE]
  checked_weights(table, function(at) ids[at], call)
}

# Where a cohort's file has each gene and set, or zero. `rule` names the weights, if one does.
cohort_arguments <- function(cohort, sets, rule) {
  list(path = enc2utf8(cohort$path), has_car = identical(cohort$car_weights, rule),
       starts = c(0, cohort$starts)[match(unique(sets$gene), cohort$genes, 0) + 1],
       places = c(0L, cohort$sets$place)[match(sets$key, set_keys(cohort$sets), 0) + 1])
}

meta_table <- function(meta, found, cohorts) {
  views <- lapply(found$views, rep, each = length(meta$settings$tests))
  rows <- c(found$rows$tallies, found$rows$results)
  first <- seq(1, by = rows_per_set(meta), along.with = meta$sets$name)
  meta$sets$size <- views$size[first]
  meta$sets$absent <- meta$sets$absent %||% views$absent[first]
  samples <- lapply(cohorts, function(cohort) cohort$samples * meta$sets$gene %in% cohort$genes)
  rows$n <- rep(as.integer(Reduce(`+`, samples)), each = rows_per_set(meta))
  rows$carriers[!views$has_carriers] <- NA
  distinct <- function(field) unique(vapply(cohorts, `[[`, "", field))
  joined <- function(values) if (anyNA(values)) NA_character_ else paste(values, collapse = ", ")
  traits <- list(Case = joined(distinct("case")), Robust = identical(distinct("robust"), "TRUE"),
                 Relatives = joined(distinct("relatives")))
  # summary() warns of this one, which any cohort can cause.
  if ("not checked" %in% distinct("relatives")) traits$Relatives <- "not checked"
  list2DF(c(results_table(meta, rows, traits),
            list(Direction = views$directions, P.Het = exp(views$ln_p))))
}
