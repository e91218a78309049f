# One file of a handle:
#   format, paths, stamp    "bed" or "pgen" with three paths, "bgen" with one or two, or "vcf" with
#                           one, and their sizes and times
#   field, scratch          as given to read_genotypes()
#   n_samples, n_variants, dosage    what the file holds, once it has been read
#   splits, starts          its records of several ALT alleles, and where a BGEN's records are
#   rows                    the samples that the handle takes from it, or NULL for all in order
genotype_file <- function(path, sample, field, scratch, call) {
  format <- genotype_format(path, call)
  stem <- sub(genotype_endings, "", path, ignore.case = TRUE)
  paths <- switch(format,
    bed = c(sibling(stem, "bed"), sibling(stem, "bim"), sibling(stem, "fam")),
    pgen = c(sibling(stem, "pgen"), sibling(stem, c("pvar", "pvar.zst", "pvar.gz", "bim")),
             sibling(stem, c("psam", "fam"))),
    bgen = c(sibling(stem, "bgen"), sample %||% Filter(file.exists, sibling(stem, "sample"))),
    vcf = path
  )
  if (paste(format, field) %in% c("bed DS", "bgen GT")) {
    abort("argument", "{.file {path}} holds no {if (field == 'DS') 'dosages' else 'hard calls'}.",
          call)
  }
  paths <- check_files(paths, several = TRUE, call = call)
  list(format = format, paths = paths, stamp = file_stamp(paths), field = field, scratch = scratch)
}

genotype_endings <- "\\.(bed|bim|fam|pgen|pvar|pvar\\.zst|psam|bgen)$"

# A name with no ending stands for whichever files have it.
genotype_format <- function(path, call) {
  ending <- tolower(regmatches(path, regexec(genotype_endings, path, ignore.case = TRUE))[[1]][2])
  if (!is.na(ending)) return(switch(ending, bed = , bim = , fam = "bed", bgen = "bgen", "pgen"))
  if (tolower(tools::file_ext(path)) %in% c("ped", "map")) refuse_ped(path, call)
  if (utils::file_test("-f", path)) return("vcf")
  Find(function(format) file.exists(sibling(path, format)), c("bed", "pgen", "bgen")) %||% "vcf"
}

refuse_ped <- function(path, call) {
  stem <- tools::file_path_sans_ext(path)
  # cli would break a long command across lines.
  rlang::abort(
    c(cli::format_inline("{.file {path}} must be converted to a bed file first."),
      i = paste("plink2 --pedmap", shQuote(stem), "--make-bed --out",
                shQuote(paste0(stem, "-new")))),
    class = c("genokern_error_file", "genokern_error"), call = call, use_cli_format = FALSE
  )
}

# stem.extension, in whichever letter case and of whichever `extension` it exists.
sibling <- function(stem, extension) {
  titled <- paste0(toupper(substr(extension, 1, 1)), substring(extension, 2))
  paths <- paste0(stem, ".", c(extension, toupper(extension), titled))
  paths[max(1, which(file.exists(paths))[1], na.rm = TRUE)]
}

file_stamp <- function(paths) {
  info <- file.info(paths, extra_cols = FALSE)
  sprintf("%.0f %.6f", info$size, as.double(info$mtime))
}

file_key <- function(file) {
  facts <- c(file$paths, file$stamp, file$field, file$rows)
  digest(charToRaw(paste(facts, collapse = "\n")))
}

check_unchanged <- function(file, call) {
  changed <- file$paths[file_stamp(file$paths) != file$stamp]
  if (length(changed) > 0) {
    abort("file", c(
      "{.file {changed[1]}} {if (file.exists(changed[1])) 'has changed' else 'has gone'} since
       {.fn read_genotypes} opened it.",
      i = "Open the genotypes again."
    ), call)
  }
}

# The samples and variants of the files. Each VCF is converted to its packed copy on the way.
read_files <- function(files, threads, call) {
  jobs <- lapply(files, function(file) {
    list(format = file$format, paths = file$paths,
         dosage = file$dosage %||% if (file$field != "auto") file$field == "DS",
         copy = if (file$format == "vcf") new_copy(file))
  })
  # The calls of a bed or pgen file are not read yet.
  text <- unlist(lapply(files, function(file) utils::tail(file$paths, 2)))
  arguments <- list(files = jobs, bytes = sum(file.size(text)), threads = threads)
  read <- run_job(.Call(wrap__read_genotype_files, arguments), "Reading genotypes", call)
  lapply(files, check_unchanged, call)
  read
}

# What Rust reads for a file: the file itself or a VCF's packed copy, made if it is gone.
readable_file <- function(file, call) {
  check_unchanged(file, call)
  c(file, path = if (file$format == "vcf") packed_copy(file, call) else file$paths[1])
}

packed_copy <- function(file, call) {
  # Another process may see the copy of the one that opened the file, or have to make its own.
  places <- file.path(c(file$scratch, tempdir()), copy_name(file))
  if (any(file.exists(places))) return(places[file.exists(places)][1])
  read_files(list(file), resolve_threads(call = call), call)
  new_copy(file)$path
}

copy_name <- function(file) paste0("genokern-", file_key(file[names(file) != "rows"]), ".packed")

new_copy <- function(file) {
  folder <- if (file.access(file$scratch, 2) == 0) file$scratch else tempdir(check = TRUE)
  list(path = file.path(folder, copy_name(file)), partial = tempfile("genokern-partial-", folder))
}
