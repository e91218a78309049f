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
set_variants <- function(genotypes, sets, null, weights = NULL, data = NULL, id = NULL,
                         max_maf = 0.5, condition = NULL, threads = NULL, control = list()) {
  call <- rlang::current_env()
  settings <- scan_settings("skat", weights, "correlation", "linear", max_maf, control, call)
  genotypes <- as_genotypes(genotypes)
  scan <- new_scan(genotypes, resolve_sets(sets, genotypes), one_null(null, data, id, call),
                   settings, weights, condition, call)
  member_table(scan, resolve_threads(threads), call)
}

one_null <- function(null, data, id, call) {
  nulls <- as_nulls(null, data, id, call)
  if (length(nulls) > 1) abort("argument", "{.arg null} must be one model.", call)
  nulls
}

member_table <- function(scan, threads, call) {
  sets <- scan$sets
  # Cleaning does not depend on who is related.
  scan$groups <- lapply(scan$groups, c, new = FALSE)
  found <- by_member(scan, threads, "Reading variants", call, function(chunk, arguments) {
    found <- run_job(.Call(wrap__inspect_sets, arguments), "Reading variants", call)
    c(found$summaries, found[c("status", "weight")])
  })
  found <- c(found, describe_variants(scan$genotypes, sets$columns, found$flipped))
  found$weight[found$status != "used"] <- NA
  found$status <- c(found$status, rep("not in genotypes", length(sets$absent_ids)))
  found$ID <- c(found$ID, sets$absent_ids)
  set <- c(rep(seq_along(sets$name), sets$size), rep(seq_along(sets$name), sets$absent))
  # Absent members come last, so indexing gives them NA.
  found <- lapply(found, `[`, order(set))
  data.frame(SetID = sets$name[sort(set)], Variant = found$ID, Status = found$status,
             Minor.Allele = found$Allele, Flipped = found$flipped, MAF = found$maf,
             MAC = found$minor_count, Missing = found$missing_rate, Weight = found$weight)
}

# What a table says of some variants, `Allele` being the second if they are `flipped`.
describe_variants <- function(genotypes, columns, flipped) {
  variants <- unclass(genotypes$variants)
  field <- function(name) strings_at(variants[[name]] %||% character(), columns)
  first <- field("allele1")
  second <- field("allele2")
  list(ID = variant_ids(genotypes, columns) %||% as.character(columns), Chr = field("chr"),
       Pos = (variants$pos %||% integer())[columns],
       Allele = replace(first, flipped, second[flipped]),
       Other = replace(second, flipped, first[flipped]))
}
