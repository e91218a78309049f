# The inputs of bench/time-interfaces.R, and its clock.

# Each 100 variants come from other people, so no two samples are alike.
draw_genotypes <- function(n, real) {
  blocks <- split(seq_len(ncol(real)), (seq_len(ncol(real)) - 1) %/% 100)
  g <- do.call(cbind, lapply(blocks, function(block) real[sample(503, n, n > 503), block]))
  dimnames(g) <- list(sprintf("s%d", seq_len(n)), sprintf("v%d", seq_len(ncol(g))))
  g
}

# For each interface, a function that opens `g` through it. The files' stem is an attribute.
interfaces <- function(g) {
  stem <- tempfile()
  write_bed(stem, rownames(g), 1, function(block) g)
  places <- seq_len(ncol(g))
  writeLines(paste(ceiling(22 * places / ncol(g)), colnames(g), 0, 100000L * places, "A", "G"),
             paste0(stem, ".bim"))
  for (format in c("--export vcf bgz id-paste=iid", "--make-pgen",
                   "--export bgen-1.2 bits=8 ref-first id-paste=iid")) {
    stopifnot(system2("plink2", c("--bfile", stem, format, "--out", stem), stdout = FALSE) == 0)
  }
  opener <- function(ending) function() read_genotypes(paste0(stem, ending))
  sparse <- Matrix::Matrix(g, sparse = TRUE)
  # A fresh copy each time, or the handle would find the VCF already converted.
  fresh_vcf <- function() {
    file.copy(paste0(stem, ".vcf.gz"), path <- tempfile(fileext = ".vcf.gz"))
    read_genotypes(path)
  }
  structure(list(Matrix = function() g, Sparse = function() sparse,
                 bed = opener(".bed"), pgen = opener(".pgen"), BGEN = opener(".bgen"),
                 VCF = fresh_vcf), stem = stem)
}

# `x` has the covariates but the intercept.
phenotypes <- function(g, covariates) {
  data <- transform(simulate_phenotype(g, heritability = 0.3), noise = rnorm(nrow(g)),
                    ill = as.integer(runif(nrow(g)) < 0.1))
  data$x <- matrix(rnorm(nrow(g) * (covariates - 1)), nrow(g))
  data
}

# The mean time of `run()` over a tenth of a second, after a call that may load packages.
# It needs nothing but base R, so that the peers can be timed by it too.
milliseconds <- function(run) {
  time <- function(calls) {
    system.time(for (i in seq_len(calls)) suppressMessages(run()),
                gcFirst = FALSE)[["elapsed"]] / calls
  }
  first <- time(1)
  1000 * if (first > 2) first else time(ceiling(0.1 / max(first, 0.005)))
}

plink_milliseconds <- function(program, sources, ...) {
  options <- c("--bfile", attr(sources, "stem"), ..., "--threads 1 --out", tempfile())
  milliseconds(function() stopifnot(system2(program, options, stdout = FALSE) == 0))
}

# A row for each analysis. `peer` has the peers' times, named as the analyses are.
time_through <- function(n, sources, analyses, peer) {
  one <- function(analysis) {
    times <- vapply(sources, function(open) milliseconds(function() analysis(open())), 0)
    times[names(columns)]
  }
  columns <- c(Matrix = 0, Sparse = 0, bed = 0, pgen = 0, BGEN = 0, VCF = 0)
  times <- t(vapply(analyses, one, columns))
  data.frame(Samples = as.integer(n), Analysis = names(analyses), times,
             Peer = unname(peer[names(analyses)]))
}

# The same for analyses that take no genotypes.
time_plain <- function(n, analyses, peer) {
  data.frame(Samples = as.integer(n), Analysis = names(analyses),
             genokern = vapply(analyses, milliseconds, 0), Peer = unname(peer[names(analyses)]))
}

labelled <- function(x, label) stats::setNames(x, sprintf(label, names(x)))
