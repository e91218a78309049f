# Cohorts for a meta-analysis, and files of scores in base R, as docs/meta.md specifies them.

meta_tests <- c("skat", "burden", "skato", "acatv", "car", "omnibus")

# Studies of different size, frequencies and noise, with effects that they share.
meta_studies <- function(sizes = c(300, 200, 120), m = 24, seed = 1) {
  withr::local_seed(seed)
  maf <- exp(runif(m, log(0.003), log(0.2)))
  effects <- rnorm(m, sd = 0.25)
  lapply(seq_along(sizes), function(k) {
    s <- study(sizes[k], maf = maf * exp(runif(m, -0.7, 0.7)), seed = 100 * seed + k)
    rownames(s$g) <- s$data$IID <- paste0("c", k, s$data$IID)
    s$data$y <- k + (1 + k / 8) * s$data$y + drop(s$g %*% effects)
    s
  })
}

thirds <- function(m = 24) split(paste0("v", seq_len(m)), rep(c("A", "B", "C"), each = m / 3))

saved <- function(s, sets = thirds(), geno = read_genotypes(plink_files(s$g)), robust = TRUE, ...) {
  quietly(save_scores(geno, sets, study_null(s, robust), new_path("cohort.scores"), ...))
}

as_cases <- function(s, share) {
  s$data$y <- as.integer(s$data$y > quantile(s$data$y, 1 - share))
  s
}

# Each cohort's score and its variance for the columns of `z`, one matrix for each cohort.
ref_cohort_scores <- function(studies, z) {
  Map(function(s, z) {
    null <- oracle_null(s, robust = FALSE)
    variance <- sum(null$resid^2) / null$df
    list(u = drop(crossprod(z, null$resid)) / variance,
         v = crossprod(qr.resid(null$qr, z)) / variance)
  }, studies, z)
}

# The cohorts' counts of the pooled minor alleles, times the pooled beta weights.
ref_pooled_columns <- function(studies, ids, max_maf = 0.5) {
  g <- ref_clean(do.call(rbind, lapply(studies, function(s) s$g[, ids, drop = FALSE])))
  g <- g[, colMeans(g) / 2 <= max_maf, drop = FALSE]
  z <- g * rep(sqrt(ref_omega(g, "beta")), each = nrow(g))
  lapply(studies, function(s) z[rownames(s$g), , drop = FALSE])
}

# The p-values of SKAT and the burden.
ref_meta <- function(studies, ids, ...) {
  parts <- ref_cohort_scores(studies, ref_pooled_columns(studies, ids, ...))
  u <- Reduce(`+`, lapply(parts, `[[`, "u"))
  v <- Reduce(`+`, lapply(parts, `[[`, "v"))
  c(ref_tail(eigen(v, TRUE, TRUE)$values, sum(u^2)),
    pchisq(sum(u)^2 / sum(v), 1, lower.tail = FALSE))
}

little_endian <- function(x, size) as.raw(x %/% 256^(seq_len(size) - 1) %% 256)

# The CRC-32 that ends a gzip file.
crc32 <- function(bytes) {
  path <- tempfile()
  on.exit(unlink(path))
  connection <- gzfile(path, "wb", compression = 0)
  writeBin(bytes, connection)
  close(connection)
  utils::tail(readBin(path, "raw", file.size(path)), 8)[1:4]
}

score_frame <- function(kind, contents) {
  c(charToRaw(kind), little_endian(length(contents), 4), crc32(contents), contents)
}

# Each frame's contents, named by its kind.
score_frames <- function(path) {
  bytes <- readBin(path, "raw", file.size(path))
  at <- 12
  frames <- list()
  while (at < length(bytes)) {
    size <- sum(as.integer(bytes[at + 2:5]) * 256^(0:3))
    kind <- rawToChar(bytes[at + 1])
    frames <- c(frames, stats::setNames(list(bytes[at + 9 + seq_len(size)]), kind))
    at <- at + 9 + size
  }
  frames
}

# `frames` are whole, and lack only the last.
write_score_frames <- function(frames, path) {
  connection <- file(path, "wb")
  on.exit(close(connection))
  writeBin(c(charToRaw("GKSCORES"), little_endian(1, 4)), connection)
  for (frame in frames) writeBin(frame, connection)
  writeBin(score_frame("E", little_endian(12 + sum(as.double(lengths(frames))), 8)), connection)
  path
}
