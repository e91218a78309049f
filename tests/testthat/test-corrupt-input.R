# Damages `path` in each way in turn. Gives what `read()` returned, or the error's message.
outcomes <- function(path, damages, read) {
  whole <- file_bytes(path)
  on.exit(writeBin(whole, path))
  withr::local_options(rlang_backtrace_on_error = "none")
  lapply(damages, function(damage) {
    writeBin(damage(whole), path)
    tryCatch(list(value = quietly(read())), genokern_error = function(e) {
      list(error = gsub("\\s+", " ", conditionMessage(e)), class = class(e)[1])
    })
  })
}

cuts_at <- function(sizes) lapply(sizes, function(size) function(bytes) bytes[seq_len(size)])

random_cuts <- function(path, times = 12) cuts_at(sample(file.size(path) - 2, times))

random_flips <- function(times = 12) {
  rep(list(function(bytes) {
    at <- sample(length(bytes), 1)
    replace(bytes, at, xor(bytes[at], as.raw(sample(255, 1))))
  }), times)
}

# Each outcome is an error that names the file and a place, or a value that `accept` allows.
expect_refused <- function(results, name, accept = function(value) FALSE) {
  for (result in results) {
    if (is.null(result$error)) {
      testthat::expect_true(accept(result$value))
    } else {
      testthat::expect_match(result$error, name, fixed = TRUE)
      testthat::expect_match(result$error,
                             "([Ll]ine|bytes?|record|sample) \\d|\\d bytes|empty|no var")
    }
  }
}

test_that("a truncated bed, bim or fam file is always refused", {
  set.seed(1)
  bed <- plink_files(random_calls(12, 20))
  read <- function() read_genotypes(bed)
  for (path in paste0(sub("bed$", "", bed), c("bed", "bim", "fam"))) {
    expect_refused(outcomes(path, random_cuts(path), read), "calls.")
  }
  # Losing up to three samples leaves the bed file's length right.
  line_ends <- which(file_bytes(path) == as.raw(10))
  expect_refused(outcomes(path, cuts_at(line_ends[9:11]), read), "calls.fam")
})

test_that("a damaged compressed VCF is refused, or reads the same", {
  set.seed(2)
  counts <- random_calls(12, 20)
  blocked <- bgzip_file(file_bytes(text_file(vcf_of(counts))))
  for (path in c(blocked, text_file(vcf_of(counts), "calls.vcf.gz"))) {
    read <- function() as.matrix(read_genotypes(path))
    expect_refused(outcomes(path, random_cuts(path), read), "calls.vcf.gz")
    expect_refused(outcomes(path, random_flips(), read), "calls.vcf.gz",
                   function(x) identical(x, counts))
  }
  block_ends <- grepRaw(as.raw(c(31, 139, 8, 4)), file_bytes(blocked), all = TRUE)[-1] - 1
  results <- outcomes(blocked, cuts_at(block_ends), function() read_genotypes(blocked))
  expect_refused(results, "end marker")
})

test_that("a plain VCF that is cut within a line is refused", {
  set.seed(3)
  path <- text_file(vcf_of(random_calls(12, 20)), "calls.vcf")
  line_ends <- which(file_bytes(path) == as.raw(10))
  sizes <- c(sample(setdiff(seq_len(file.size(path)), c(line_ends, line_ends - 1)), 20),
             file.size(path) - 2:4)
  expect_refused(outcomes(path, cuts_at(sizes), function() read_genotypes(path)), "calls.vcf")
})

test_that("a damaged BCF is refused, or reads the same", {
  set.seed(4)
  counts <- random_calls(12, 20)
  path <- bcf_file(text_file(vcf_of(counts), "calls.vcf"))
  read <- function() as.matrix(read_genotypes(path))
  expect_refused(outcomes(path, c(random_cuts(path), random_flips()), read), "calls.bcf",
                 function(x) identical(x, counts))
})

test_that("a truncated set file is refused, or says that it may be short", {
  set.seed(5)
  files <- list(paste0("set", 1:9, " variant", 1:9), paste(1, 101:109, 200, "gene"),
                paste0("set", 1:9, " 1 100 v1,v2,v3"), c("A var v1 v2 v3 v4", "A weight 1 2 3 4"))
  for (lines in files) {
    path <- text_file(lines, "sets.txt")
    sizes <- sample(which(file_bytes(path) != as.raw(10)), 6)
    warns <- function() tryCatch(is.null(read_sets(path)), genokern_message = conditionMessage)
    expect_refused(outcomes(path, cuts_at(sizes), warns), "sets.txt", function(x) grepl("short", x))
    path <- text_file(lines, "sets.txt.gz")
    expect_refused(outcomes(path, random_cuts(path, 4), function() read_sets(path)), "sets.txt.gz")
  }
})

test_that("a damaged phenotype table never loses a row or raises a foreign error", {
  set.seed(6)
  path <- text_file(c("IID,site,y", paste0("s", 1:8, ",\"a b\",", 1:8 / 4)))
  marks <- charToRaw("\",; \t#.x")
  insert <- function(bytes) append(bytes, sample(marks, 1), sample(11:length(bytes), 1))
  for (result in outcomes(path, rep(list(insert), 40), function() read_phenotypes(path))) {
    expect_true(identical(result$class, "genokern_error_file") || nrow(result$value) == 8)
  }
})
