# One file of a handle: its `format`, its `paths` (three for PLINK) and their `stamp`.
genotype_file <- function(path, call) {
  stem <- sub("\\.(bed|bim|fam)$", "", path, ignore.case = TRUE)
  paths <- vapply(c("bed", "bim", "fam"), function(x) sibling(stem, x), "", USE.NAMES = FALSE)
  paths <- check_files(paths, several = TRUE, call = call)
  list(format = "bed", paths = paths, stamp = file_stamp(paths))
}

# stem.extension, in whichever letter case it exists.
sibling <- function(stem, extension) {
  paths <- paste0(stem, ".", c(extension, toupper(extension), tools::toTitleCase(extension)))
  paths[max(1, which(file.exists(paths))[1], na.rm = TRUE)]
}

file_stamp <- function(paths) {
  info <- file.info(paths, extra_cols = FALSE)
  sprintf("%.0f %.6f", info$size, as.double(info$mtime))
}

file_key <- function(file) {
  rlang::hash(enc2utf8(paste(c(file$paths, file$stamp, file$dosage, file$rows), collapse = "\n")))
}

# What Rust maps into memory for this file.
readable_file <- function(file, call) {
  changed <- file$paths[file_stamp(file$paths) != file$stamp]
  if (length(changed) > 0) {
    abort("file", c(
      "{.file {changed[1]}} {if (file.exists(changed[1])) 'has changed' else 'has gone'} since
       {.fn read_genotypes} opened it.",
      i = "Open the genotypes again."
    ), call)
  }
  list(path = file$paths[1], n_variants = file$n_variants, dosage = file$dosage)
}
