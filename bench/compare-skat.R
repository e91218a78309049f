# Usage: Rscript bench/compare-skat.R
# The published tests beside the SKAT package. Also records its results for the test suite.
source("bench/common.R")
source("tests/testthat/helper-reference-association.R")
source("tests/testthat/helper-association.R")

peer_tests <- function(studies) {
  one <- function(s) {
    type <- if (length(unique(s$data$y)) == 2) "D" else "C"
    null <- SKAT::SKAT_Null_Model(y ~ age + sex, s$data, out_type = type, Adjustment = FALSE)
    run <- function(...) suppressWarnings(SKAT::SKAT(s$g, null, ...))
    # Its IBS kernel is dense, and truncates filled-in calls to whole numbers.
    ibs <- nrow(s$g) < 1000 && !anyNA(s$g)
    found <- list(run(), run(method = "Burden"), run(method = "SKATO"),
                  if (ibs) run(kernel = "IBS.weighted") else list(Q = NA, p.value = NA))
    data.frame(Test = c("skat", "burden", "skato", "ibs"), Q = sapply(found, function(x) c(x$Q)),
               P.value = sapply(found, `[[`, "p.value"))
  }
  do.call(rbind, lapply(studies, one))
}

skat_example <- function() {
  file <- function(extension) data_file("set_formats", paste0("SKAT_Example1.", extension))
  g <- unname(as.matrix(geno <- read_genotypes(file("bed"))))
  fam <- read.table(file("fam"))
  covariates <- read.table(file("Cov"), header = TRUE)
  covariates <- covariates[match(fam$V1, covariates$FID), ]
  data <- data.frame(y = fam$V6, age = covariates$X1, sex = covariates$X2)
  complete <- complete.cases(data) & data$y != -9
  sets <- read.table(file("SetID"))
  columns <- split(match(sets$V2, colnames(geno)), sets$V1)
  lapply(columns, function(set) list(g = g[complete, set], data = data[complete, ]))
}

real_studies <- function() {
  geno <- read_genotypes(data_file("kg_chr7_CFTR.bed"))
  lapply(1:100, function(seed) {
    s <- study(500, 1, seed)
    set.seed(seed)
    s$g <- unname(geno[sample(2504, 500), sample(24000, 1) + seq_len(sample(c(40, 150, 400), 1))])
    # The SKAT package keeps variants with no minor allele among the columns of its kernel.
    s$g <- s$g[, colSums(s$g) %% 1000 > 0]
    s <- with_effects(s, sample(c("shared", "burden"), 1), runif(1, 0, 0.2), seed = seed)
    if (seed > 70) s$data$y <- as.integer(s$data$y > median(s$data$y))
    s
  })
}

compare <- function(name, studies) {
  theirs <- in_peer_r(peer_tests, studies)
  ours <- do.call(rbind, lapply(studies, published_tests))
  skato <- theirs$Test == "skato"
  # Its quadrature can miss the whole integrand when every p-value is large, and then gives 1.
  missed <- skato & theirs$P.value == 1
  comparable <- skato & !missed & theirs$P.value > 1e-4
  worst <- function(error) max(abs(error), na.rm = TRUE)
  data.frame(Data = name, Sets = length(studies), Q.relative = worst(ours$Q / theirs$Q - 1),
             P.absolute = worst((ours$P.value - theirs$P.value)[!skato]),
             SKATO.relative = worst((ours$P.value / theirs$P.value - 1)[comparable]),
             SKATO.exactly.1 = sum(missed))
}

write.csv(in_peer_r(peer_tests, peer_studies()), "tests/testthat/fixtures/skat-2.2.5.csv",
          row.names = FALSE)
report("Largest differences from the SKAT package",
       rbind(compare("SKAT's example", skat_example()), compare("1000 Genomes", real_studies())))

source("tests/testthat/helper-relatives.R")
mixed <- in_peer_r(function(studies) {
  do.call(rbind, lapply(studies, function(s) {
    null <- SKAT::SKAT_NULL_emmaX(y ~ age + sex, s$data, K = s$kinship)
    fit <- gaston::lmm.aireml(s$data$y, cbind(1, s$data$age, s$data$sex), K = s$kinship,
                              verbose = FALSE, eps = 1e-9)
    data.frame(P.value = suppressWarnings(SKAT::SKAT(s$g, null))$p.value,
               Share = fit$tau / (fit$tau + fit$sigma2))
  }))
}, peer_sibships())
write.csv(mixed, "tests/testthat/fixtures/mixed-models.csv", row.names = FALSE)
