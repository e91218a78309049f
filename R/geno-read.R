#' Open genotype files
#'
#' Opens PLINK, BGEN, VCF or BCF files as one table of samples by variants. The calls stay on disk,
#' and bed, pgen and BGEN files are read in place.
#'
#' A record gives one variant for each ALT allele, symbolic or not, which counts that allele. In a
#' BGEN file the first allele is taken for REF. Phase is ignored. A haploid call counts 0 or 2, and
#' its dosage is doubled.
#'
#' @section VCF and BCF:
#' The file is read once, into a packed copy in `scratch`: a quarter of a byte for each hard call,
#' or four bytes for each dosage. It may be plain, gzipped or bgzipped, and needs no index. Dosages
#' come from DS, HDS or GP, in that order, and where a sample has none its hard call stands in. A
#' half-missing call such as `./1` is missing.
#'
#' @section Sex chromosomes:
#' Sexes come from the fam, psam or sample file, or else from who is haploid on X. As in plink2, a
#' man has one allele on X and Y, of which a heterozygous call is half, and a woman is not missing
#' on Y. The pseudo-autosomal regions are diploid where they are called `XY`, `PAR1` or `PAR2`, or
#' where the build is known. Kernels and components use the autosomes.
#'
#' @section IDs:
#' A variant without an ID is called `chr:pos:ref:alt`. Samples of a fam file go by their own ID,
#' or by `FID_IID` if IDs repeat across families.
#'
#' @param path A `.bed`, `.pgen` or `.bgen` file (or its name without that ending), a VCF or a BCF.
#'   Several files, such as one for each chromosome, must hold the same samples, in any order.
#' @param field What to read from a VCF or pgen file: `"GT"` for hard calls, `"DS"` for dosages, or
#'   `"auto"` for dosages if it has them.
#' @param duplicates What an ID in a set stands for if several variants have it: an `"error"`,
#'   `"all"` of them, or `"none"`.
#' @param scratch The folder for packed copies. On a cluster, name one that the workers share, or
#'   each makes its own copy. Copies outside R's temporary folder are yours to delete.
#' @param threads The number of threads; see [genokern-package].
#' @param sample The sample file of BGEN files, if it does not have their name.
#' @param keep_failed Whether to keep the records that fail the FILTER of a VCF or pvar file, or
#'   have a negative position. By default they are left out, and counted.
#' @param human Whether chromosomes 23 to 26 are PLINK's X, Y, XY and MT. By default they are,
#'   unless there are higher numbers, or their calls are heterozygous where humans' cannot be.
#' @param build `"GRCh37"`, `"GRCh38"`, `"NCBI36"` or `"CHM13"`, or `NA` for none. By default it is
#'   the one that a header declares. Ranges of another build are refused.
#' @return A handle that every analysis takes in place of a matrix; see [variant_table()] for how
#'   to look into it. It can be saved or sent to a worker, and gives an error once its files have
#'   changed.
#' @seealso [filter_genotypes()]
#' @examples
#' geno <- read_genotypes(genokern_example("example.bed"))
#' geno
#' geno[1:5, 1:3]
#' @export
read_genotypes <- function(path, field = "auto", duplicates = "error", scratch = tempdir(TRUE),
                           threads = NULL, sample = NULL, keep_failed = FALSE, human = NULL,
                           build = NULL) {
  call <- rlang::current_env()
  field <- check_choice(field, c("auto", "GT", "DS"))
  duplicates <- check_choice(duplicates, c("error", "all", "none"))
  files <- genotype_files(path, if (!is.null(sample)) check_files(sample), field, scratch, call)
  genotypes <- joined_files(files, read_files(files, resolve_threads(threads), call), build, call)
  genotypes$duplicates <- duplicates
  genotypes$human <- if (is.null(human)) seems_human(genotypes, call) else check_flag(human)
  has_choice <- function(file) file$dosage && file$format != "bgen"
  if (field == "auto" && any(vapply(genotypes$source$files, has_choice, TRUE))) {
    inform("Read the dosages. For hard calls, set {.code field = \"GT\"}.")
  }
  if (check_flag(keep_failed)) genotypes else without_failed(genotypes, call)
}

# The handle of some `files`, given what was `read` of them.
joined_files <- function(files, read, build, call) {
  ids <- Map(file_samples, read$files, files, list(call))
  sexes <- 0L
  for (i in seq_along(files)) {
    found <- read$files[[i]]
    files[[i]][c("n_variants", "dosage", "splits")] <- found[c("n_variants", "dosage", "splits")]
    files[[i]]$starts <- found$starts
    files[[i]]$n_samples <- length(found$samples)
    paths <- c(files[[1]]$paths[1], files[[i]]$paths[1])
    if (i > 1) files[[i]]$rows <- rows_in_order(ids[[1]], ids[[i]], paths, call)
    rows <- files[[i]]$rows %||% TRUE
    if (all(sexes == 0) && any(found$sexes > 0)) sexes <- found$sexes[rows]
  }
  founders <- read$files[[1]]$founders
  more <- list(families = ids[[1]]$families, sexes = if (any(sexes > 0)) sexes,
               founders = if (!all(founders)) founders,
               build = chosen_build(build, vapply(read$files, `[[`, "", "build"), "The files",
                                    call))
  variants <- structure(Filter(Negate(is.null), read$variants), class = "genokern_variants")
  new_genotypes(list(format = "files", files = files), files[[1]]$n_samples,
                length(read$variants$pos), ids[[1]]$samples, variants, more = more)
}

# Minimac marks the variants that it did not impute in FILTER too.
passing_filters <- c(".", "PASS", "GENOTYPED", "GENOTYPED_ONLY")

without_failed <- function(genotypes, call) {
  filters <- genotypes$variants$filter
  passes <- function(filter) all(toupper(strsplit(filter, ";")[[1]]) %in% passing_filters)
  failures <- Filter(Negate(passes), unique(filters))
  if (length(failures) == 0) return(genotypes)
  failed <- filters %in% failures
  if (all(failed)) {
    abort("genotypes", c("Every record fails its FILTER, as with {.val {failures[1]}}.",
                         i = "To keep them, set {.code keep_failed = TRUE}."), call)
  }
  inform("Left out {sum(failed)} variant{?s} that failed the FILTER, as with {.val {failures[1]}}.")
  keep_genotypes(genotypes, NULL, which(!failed), call)
}

genotype_files <- function(path, sample, field, scratch, call) {
  if (length(check_text(path, call = call)) == 0) abort("argument", "{.arg path} is empty.", call)
  if (!rlang::is_string(scratch)) abort("argument", "{.arg scratch} must name a folder.", call)
  files <- lapply(unname(path), genotype_file, sample, field,
                  normalizePath(scratch, mustWork = FALSE), call)
  writable <- dir.exists(scratch) && file.access(scratch, 2) == 0
  if (!writable && "vcf" %in% vapply(files, `[[`, "", "format")) {
    abort("argument", "{.arg scratch} must be a folder that can be written.", call)
  }
  repeated <- anyDuplicated(normalizePath(vapply(files, function(file) file$paths[1], "")))
  if (repeated > 0) abort("argument", "{.arg path} names {.file {path[repeated]}} twice.", call)
  files
}

# Samples go by their own ID, or by FID_IID if that alone tells them apart.
file_samples <- function(found, file, call) {
  samples <- found$samples
  families <- if (length(found$families) > 0) informative_families(found$families, samples)
  if (anyDuplicated(samples) == 0) return(list(samples = samples, families = families))
  joined <- join_ids(families, samples)
  check_unique(joined, cli::format_inline("{.file {utils::tail(file$paths, 1)}}"), call)
  list(samples = joined)
}

# Where a further file has the first file's samples, or NULL if it has them in the same order.
rows_in_order <- function(first, other, paths, call) {
  both <- !is.null(first$families) && !is.null(other$families)
  wanted <- join_ids(if (both) first$families, first$samples)
  found <- join_ids(if (both) other$families, other$samples)
  if (identical(wanted, found)) return(NULL)
  if (!setequal(wanted, found)) {
    abort("samples", c(
      "{.file {paths[1]}} and {.file {paths[2]}} hold different samples: only one of them has
       {.val {c(setdiff(wanted, found), setdiff(found, wanted))[1]}}.",
      i = "Open and analyse them separately."
    ), call)
  }
  match(wanted, found)
}
