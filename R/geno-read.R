#' Open genotype files
#'
#' Opens PLINK, VCF or BCF files as one table of samples by variants. The calls stay on disk.
#'
#' @section VCF and BCF:
#' The file is read once, into a packed copy in `scratch`: a quarter of a byte for each hard call,
#' or four bytes for each dosage. It may be plain, gzipped or bgzipped, and needs no index.
#'
#' * A record gives one variant for each ALT allele, symbolic or not, which counts that allele.
#' * Phase is ignored. A haploid call counts 0 or 2, and its dosage is doubled. A half-missing
#'   call such as `./1` is missing.
#' * Where a dosage is absent, the sample's hard call stands in.
#' * Every record is kept, whatever its FILTER.
#'
#' @section IDs:
#' A variant without an ID is called `chr:pos:ref:alt`. Samples of a fam file go by their own ID,
#' or by `FID_IID` if IDs repeat across families.
#'
#' @param path A PLINK `.bed` file (or its name without `.bed`), a VCF or a BCF. Several files,
#'   such as one for each chromosome, must hold the same samples, in any order. For `.pgen` and
#'   `.bgen`, the error gives the `plink2` command that converts them.
#' @param field What to read from a VCF: `"GT"` for hard calls, `"DS"` for dosages, or `"auto"`
#'   for dosages if the header declares them.
#' @param duplicates What an ID in a set stands for if several variants have it: an `"error"`,
#'   `"all"` of them, or `"none"`.
#' @param scratch The folder for packed copies. On a cluster, name one that the workers share, or
#'   each makes its own copy. Copies outside R's temporary folder are yours to delete.
#' @param threads The number of threads; see [genokern-package].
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
                           threads = NULL) {
  call <- rlang::current_env()
  field <- check_choice(field, c("auto", "GT", "DS"))
  duplicates <- check_choice(duplicates, c("error", "all", "none"))
  files <- genotype_files(path, field, scratch, call)
  read <- read_files(files, resolve_threads(threads), call)
  ids <- Map(file_samples, read$files, files, list(call))
  for (i in seq_along(files)) {
    files[[i]] <- c(files[[i]], read$files[[i]][c("n_variants", "dosage")],
                    list(n_samples = length(ids[[i]]$samples)))
    if (i > 1) files[[i]]$rows <- rows_in_order(ids[[1]], ids[[i]], path[c(1, i)], call)
  }
  if (field == "auto" && any(vapply(files, `[[`, TRUE, "dosage"))) {
    inform("Read the dosages (DS). For hard calls, set {.code field = \"GT\"}.")
  }
  new_genotypes(list(format = "files", files = files), files[[1]]$n_samples,
                length(read$variants$pos), ids[[1]]$samples,
                structure(read$variants, class = "genokern_variants"), ids[[1]]$families,
                duplicates)
}

genotype_files <- function(path, field, scratch, call) {
  if (length(check_text(path, call = call)) == 0) abort("argument", "{.arg path} is empty.", call)
  if (!rlang::is_string(scratch) || !dir.exists(scratch) || file.access(scratch, 2) != 0) {
    abort("argument", "{.arg scratch} must be a folder that can be written.", call)
  }
  files <- lapply(unname(path), genotype_file, field, normalizePath(scratch), call)
  repeated <- anyDuplicated(normalizePath(vapply(files, function(file) file$paths[1], "")))
  if (repeated > 0) abort("argument", "{.arg path} names {.file {path[repeated]}} twice.", call)
  files
}

# Samples go by their own ID, or by FID_IID if that alone tells them apart.
file_samples <- function(found, file, call) {
  samples <- found$samples
  families <- if (file$format == "bed") informative_families(found$families, samples)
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
