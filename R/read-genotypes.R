#' Open genotype files
#'
#' @param path A PLINK `.bed` file.
#' @return A handle.
#' @export
read_genotypes <- function(path) {
  read <- function(extension) {
    data.table::fread(file = sub("bed$", extension, path), header = FALSE, colClasses = "character")
  }
  bim <- read("bim")
  fam <- read("fam")
  variants <- list(id = bim[[2]], chr = bim[[1]], pos = as.integer(bim[[4]]), allele1 = bim[[5]],
                   allele2 = bim[[6]])
  source <- list(format = "bed", path = normalizePath(path))
  new_genotypes(source, nrow(fam), nrow(bim), fam[[2]], variants)
}
