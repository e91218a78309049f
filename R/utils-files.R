# The full paths of files that must exist.
check_files <- function(path, several = FALSE, arg = rlang::caller_arg(path), call = caller_env()) {
  if (!is.character(path) || anyNA(path) || length(path) == 0 || length(path) > 1 && !several) {
    abort("argument", "{.arg {arg}} must be {if (several) 'file names' else 'one file name'}.",
          call)
  }
  absent <- path[!file.exists(path) | dir.exists(path)]
  if (length(absent) > 0) abort("file", "Cannot find the file {.file {absent[1]}}.", call)
  # A link keeps its own name, which tells the format and leads to the files beside it.
  file.path(normalizePath(dirname(path)), basename(path))
}

#' Paths of the bundled example
#'
#' The genotypes are real: a stretch of chromosome 20 in 503 Europeans of the 1000 Genomes
#' Project. The phenotypes are simulated, and the regions are not genes.
#'
#' * `example.bed`, `example.bim`, `example.fam`: the genotypes.
#' * `example.genes`: 25 regions, as PLINK ranges.
#' * `example.pheno`: `IID`, `age`, `sex` and the trait `y`. In `region07` the effects of the
#'   variants differ from person to person, which the CAR test finds. In `region21` everyone
#'   shares them, which SKAT and the burden test find.
#'
#' @param file Names of files, or `NULL` to list them.
#' @return The paths of the files, or their names if `file` is `NULL`.
#' @examples
#' genokern_example()
#' read_genotypes(genokern_example("example.bed"))
#' @export
genokern_example <- function(file = NULL) {
  folder <- system.file("extdata", package = "genokern")
  known <- list.files(folder, "^example")
  if (is.null(file)) return(known)
  file.path(folder, check_choice(file, known, several = TRUE))
}
