# One file of a handle:
#   format, paths, stamp    "bed" with three paths or "vcf" with one, and their sizes and times
#   field, scratch          as given to read_genotypes()
#   n_samples, n_variants, dosage    what the file holds, once it has been read
#   rows                    the samples that the handle takes from it, or NULL for all in order
genotype_file <- function(path, field, scratch, call) {
  refuse_other_formats(path, call)
  stem <- sub("\\.(bed|bim|fam)$", "", path, ignore.case = TRUE)
  plink <- vapply(c("bed", "bim", "fam"), function(x) sibling(stem, x), "", USE.NAMES = FALSE)
  is_plink <- stem != path || !utils::file_test("-f", path) && file.exists(plink[1])
  if (is_plink && field == "DS") {
    abort("argument", "{.file {path}} is a PLINK file, which holds no dosages.", call)
  }
  paths <- check_files(if (is_plink) plink else path, several = TRUE, call = call)
  list(format = if (is_plink) "bed" else "vcf", paths = paths, stamp = file_stamp(paths),
       field = field, scratch = scratch)
}

refuse_other_formats <- function(path, call) {
  stem <- sub("\\.[^./]*$", "", path)
  input <- switch(
    tolower(tools::file_ext(path)),
    pgen = , pvar = , psam = c("--pfile", shQuote(stem)),
    bgen = c("--bgen", shQuote(path), "ref-first", "--sample", shQuote(paste0(stem, ".sample"))),
    ped = , map = c("--pedmap", shQuote(stem)),
    return(invisible())
  )
  command <- function(output) {
    paste(c("plink2", input, output, "--out", shQuote(paste0(stem, "-new"))), collapse = " ")
  }
  # cli would break a long command across lines.
  rlang::abort(
    c(cli::format_inline("{.file {path}} must be converted to a bed file or a VCF first."),
      i = paste("For hard calls:", command("--make-bed")),
      i = paste("For dosages:", command("--export vcf bgz vcf-dosage=DS id-paste=iid"))),
    class = c("genokern_error_file", "genokern_error"), call = call, use_cli_format = FALSE
  )
}

# stem.extension, in whichever letter case it exists.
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
         dosage = if (file$field != "auto") file$field == "DS",
         copy = if (file$format == "vcf") new_copy(file))
  })
  text <- unlist(lapply(files, function(file) utils::tail(file$paths, 2)))
  arguments <- list(files = jobs, bytes = sum(file.size(text)), threads = threads)
  read <- run_job(.Call(wrap__read_genotype_files, arguments), "Reading genotypes", call)
  lapply(files, check_unchanged, call)
  read
}

# What Rust reads for a file: the bed file itself or a packed copy, made if it is gone.
readable_file <- function(file, call) {
  check_unchanged(file, call)
  path <- if (file$format == "bed") file$paths[1] else packed_copy(file, call)
  c(file[c("n_samples", "n_variants", "dosage")], list(path = path, rows = file$rows))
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
