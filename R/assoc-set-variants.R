#' See which variants a scan uses
#'
#' Shows, for each member of each set, what the cleaning in [scan_sets()] makes of it.
#'
#' @inheritParams scan_sets
#' @param null A model from [null_fit()], or a formula to fit on `data`. It decides the samples.
#' @return A data frame with a row for each member: `SetID`, `Variant` (its ID, or its column
#'   number), `Status` (`"used"`, or why not), `Minor.Allele` (if the alleles are known),
#'   `Flipped` (whether that is not the allele that `genotypes` counts), `MAF`, `MAC`, `Missing`
#'   (the share of missing calls) and `Weight` (on SKAT's scale).
#' @export
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' sets <- read_sets(genokern_example("example.genes"))
#' null <- null_fit(y ~ age + sex, read_phenotypes(genokern_example("example.pheno")))
#' members <- set_variants(geno, sets, null, max_maf = 0.05)
#' head(members)
#' table(members$Status)
set_variants <- function(genotypes, sets, null, weights = "beta", data = NULL, id = NULL,
                         max_maf = 0.5, condition = NULL, threads = NULL, control = list()) {
  call <- rlang::current_env()
  settings <- scan_settings("skat", weights, "correlation", "linear", max_maf, control, call)
  genotypes <- as_genotypes(genotypes)
  nulls <- as_nulls(null, data, id, call)
  if (length(nulls) > 1) abort("argument", "{.arg null} must be one model.")
  sets <- resolve_sets(sets, genotypes)
  scan <- new_scan(genotypes, sets, nulls, settings, if (!missing(weights)) weights, condition,
                   call)
  arguments <- binding_arguments(scan, scan_cohorts(scan$nulls), settings, resolve_threads(threads),
                                 call)
  member_table(genotypes, sets, run_job(.Call(wrap__inspect_sets, arguments), "Reading variants"))
}

member_table <- function(genotypes, sets, found) {
  columns <- sets$columns
  alleles <- genotypes$variants
  found$minor <- if (is.null(alleles$allele1)) {
    character()
  } else {
    ifelse(found$flipped, alleles$allele2[columns], alleles$allele1[columns])
  }
  found$weight[found$status != "used"] <- NA
  found$status <- c(found$status, rep("not in genotypes", length(sets$absent_ids)))
  found$id <- c(variant_ids(genotypes, columns) %||% as.character(columns), sets$absent_ids)
  set <- c(rep(seq_along(sets$name), sets$size), rep(seq_along(sets$name), sets$absent))
  # Absent members come last, so indexing gives them NA.
  found <- lapply(found, `[`, order(set))
  data.frame(SetID = sets$name[sort(set)], Variant = found$id, Status = found$status,
             Minor.Allele = found$minor, Flipped = found$flipped, MAF = found$maf,
             MAC = found$minor_count, Missing = found$missing_rate, Weight = found$weight)
}
