# Small input files for the tests of the readers.

new_path <- function(name) {
  folder <- tempfile()
  dir.create(folder)
  file.path(folder, name)
}

text_file <- function(lines, name = "file.txt", eol = "\n", path = new_path(name)) {
  connection <- if (grepl("\\.gz$", path, TRUE)) gzfile(path, "wb") else file(path, "wb")
  on.exit(close(connection))
  writeLines(enc2utf8(lines), connection, sep = eol, useBytes = TRUE)
  path
}

file_bytes <- function(path) readBin(path, "raw", file.size(path))

random_calls <- function(n = 10, m = 12) {
  matrix(sample(c(0:2, NA), n * m, TRUE, c(5, 3, 2, 1)), n, m,
         dimnames = list(paste0("s", seq_len(n)), paste0("v", seq_len(m))))
}

# The path of a bed file of `counts`, whose variant j is at position 10 j.
plink_files <- function(counts, chr = 1, pos = 10L * seq_len(ncol(counts)), alleles = "A\tG",
                        families = rownames(counts), stem = new_path("calls")) {
  writeBin(c(as.raw(c(0x6c, 0x1b, 0x01)), pack_bed(counts)), paste0(stem, ".bed"))
  text_file(paste(chr, colnames(counts), 0, pos, alleles, sep = "\t"), path = paste0(stem, ".bim"))
  text_file(paste(families, rownames(counts), 0, 0, 0, -9, sep = "\t"), path = paste0(stem, ".fam"))
  paste0(stem, ".bed")
}

# Records are written with spaces, and without QUAL, FILTER and INFO.
vcf_lines <- function(records, samples, dosages = FALSE) {
  records <- sub("^((\\S+ ){5})", "\\1. . . ", records)
  c("##fileformat=VCFv4.2", sprintf("##contig=<ID=%s>", c(1, 2, "X")),
    "##INFO=<ID=AF,Number=A,Type=Float,Description=\"Frequency, IDX=9\">",
    "##FORMAT=<ID=GT,Number=1,Type=String,Description=\"Genotype\">",
    "##FORMAT=<ID=DP,Number=1,Type=Integer,Description=\"Depth\">",
    if (dosages) "##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"Dosage\">",
    paste(c("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", samples), collapse = "\t"),
    gsub(" ", "\t", records))
}

# The VCF of what plink_files() writes.
vcf_of <- function(counts, chr = 1) {
  calls <- matrix(c("0/0", "1|0", "1/1")[counts + 1], nrow(counts))
  calls[is.na(calls)] <- "./."
  records <- paste(chr, 10L * seq_len(ncol(counts)), colnames(counts), "G A GT",
                   apply(calls, 2, paste, collapse = " "))
  vcf_lines(records, rownames(counts))
}

# bgzip's format: gzip members of `block` bytes that state their own length, then an empty one.
bgzip_file <- function(bytes, name = "calls.vcf.gz", block = 200) {
  member <- function(part) {
    path <- tempfile()
    connection <- gzfile(path, "wb")
    writeBin(part, connection)
    close(connection)
    body <- file_bytes(path)[-(1:10)]
    c(as.raw(c(31, 139, 8, 4, 0, 0, 0, 0, 0, 255, 6, 0, 66, 67, 2, 0)),
      writeBin(length(body) + 17L, raw(), size = 2, endian = "little"), body)
  }
  path <- new_path(name)
  parts <- c(split(bytes, (seq_along(bytes) - 1) %/% block), list(raw()))
  writeBin(unlist(lapply(parts, member), use.names = FALSE), path)
  path
}

bcftools <- function(...) {
  testthat::skip_if_not(nzchar(Sys.which("bcftools")), "bcftools is not installed")
  system2("bcftools", shQuote(c(...)), stdout = TRUE)
}

bcf_file <- function(vcf, type = "b") {
  path <- new_path("calls.bcf")
  bcftools("view", "--no-version", paste0("-O", type), "-o", path, vcf)
  path
}

# Each set's columns, as a named list.
set_columns <- function(sets, genotypes) {
  found <- resolve_sets(sets, as_genotypes(genotypes))
  split(found$columns, factor(rep(found$name, found$size), found$name))
}

# Expects an error of `cause` whose message holds each of `...`, however cli wraps it.
expect_cause <- function(code, cause, ...) {
  error <- testthat::expect_error(quietly(code), class = paste0("genokern_error_", cause))
  text <- gsub("\\s+", " ", cli::ansi_strip(conditionMessage(error)))
  for (part in c(...)) testthat::expect_match(text, part, fixed = TRUE)
}

# Runs plink2, and gives the stem of its output.
plink2 <- function(...) {
  testthat::skip_if_not(nzchar(Sys.which("plink2")), "plink2 is not installed")
  stem <- new_path("out")
  log <- system2("plink2", shQuote(c(..., "--threads", 1, "--memory", 700, "--out", stem)), TRUE,
                 TRUE)
  if (!is.null(attr(log, "status"))) stop(paste(log, collapse = "\n"))
  stem
}

# Calls that make plink2 use each kind of pgen record: rare, common, linked, inverted and gappy.
varied_calls <- function(n) {
  draw <- function(chances) sample(c(0:2, NA), n, TRUE, chances)
  chances <- list(c(99, 1, 0, 0), c(1, 1, 99, 0), c(1, 0, 0, 99), c(50, 50, 1, 1), c(50, 1, 50, 0),
                  c(0, 50, 50, 1), c(50, 0, 1, 50), c(3, 4, 3, 1), c(1, 0, 0, 0))
  counts <- do.call(cbind, lapply(chances, function(chances) {
    first <- draw(chances)
    near <- function(x) replace(x, sample(n, n %/% 100 + 1), 1L)
    cbind(first, near(first), near(2L - first), near(first))
  }))
  dimnames(counts) <- list(paste0("s", seq_len(n)), paste0("v", seq_len(ncol(counts))))
  counts
}

# A VCF whose records have each of these numbers of ALT alleles, rare or common, half phased.
multiallelic_vcf <- function(n, alts = c(2, 1, 2, 3, 4, 5, 6, 18, 1)) {
  record <- function(count, pos, rare) {
    allele <- function() sample(0:count, n, TRUE, c(9, 9, rep(if (rare) 0.1 else 5, count - 1)))
    calls <- replace(paste0(allele(), c("|", "/"), allele()), sample(n, 2), "./.")
    paste(1, pos, ". A", paste0("A", strrep("C", seq_len(count)), collapse = ","), "GT",
          paste(calls, collapse = " "))
  }
  records <- Map(record, rep(alts, 2), seq_len(2 * length(alts)),
                 rep(c(TRUE, FALSE), each = length(alts)))
  text_file(vcf_lines(unlist(records), paste0("s", seq_len(n))), "calls.vcf")
}

# Phased calls with dosages, of which a few, many or all are not whole.
dosage_vcf <- function(n, shares = c(0, 0.01, 0.4, 1, 0.01)) {
  records <- vapply(seq_along(shares), function(j) {
    a <- rbinom(n, 1, 0.3)
    b <- rbinom(n, 1, 0.3)
    dosage <- round(abs(a + b - (runif(n) < shares[j]) * runif(n, 0.001, 0.4)), 3)
    cells <- paste0(a, if (j %% 2 == 0) "|" else c("|", "/"), b, ":", dosage)
    paste(1, j, ". G A GT:DS", paste(replace(cells, j, "./.:."), collapse = " "))
  }, "")
  text_file(vcf_lines(records, paste0("s", seq_len(n)), dosages = TRUE), "calls.vcf")
}
