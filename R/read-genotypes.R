#' Open genotype files
#'
#' @param path A PLINK `.bed` file.
#' @return A handle.
#' @export
read_genotypes <- function(path) {
  call <- rlang::current_env()
  files <- lapply(path, genotype_file, call)
  read <- run_job(.Call(wrap__read_genotype_files, list(files = files, threads = 1)), "Reading")
  ids <- file_samples(read$files[[1]], files[[1]], call)
  files <- Map(function(file, found) c(file, found[c("n_variants", "dosage")]), files, read$files)
  new_genotypes(list(format = "files", files = files), length(ids$samples),
                length(read$variants$pos), ids$samples,
                structure(read$variants, class = "genokern_variants"), ids$families)
}

# Samples go by their own ID, or by FID_IID if that alone tells them apart.
file_samples <- function(found, file, call) {
  samples <- found$samples
  families <- informative_families(found$families, samples)
  if (anyDuplicated(samples) == 0) return(list(samples = samples, families = families))
  joined <- join_ids(families, samples)
  check_unique(joined, cli::format_inline("{.file {utils::tail(file$paths, 1)}}"), call)
  list(samples = joined)
}
