# Usage: Rscript bench/time-biobank.R PART ...
# Jobs on the `biobank` workload beside plink2 and BOLT-LMM, one thread each. Our times run from
# the files to the table. The parts are listed at the end.
source("bench/common.R")
options(genokern.threads = 1, cli.progress_show_after = Inf)
set.seed(1)
stem <- workload("biobank")
out <- tempfile()
pheno <- read_phenotypes(paste0(stem, ".pheno"))
covariates <- c("age", "sex", "site", paste0("PC", 1:10))
model <- function(trait) reformulate(covariates, trait)
genotypes <- function(path = paste0(stem, ".bed"), ...) read_genotypes(path, ...)
common <- function() filter_genotypes(genotypes(), variants = readLines(paste0(stem, ".common")))
genes <- function(...) read_sets(paste0(stem, ".setlist"), ...)

# The processor's time, which spares the peer any waiting.
peer_seconds <- function(program, ...) {
  arguments <- c("-u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1", program, ...)
  time <- system.time(stopifnot(system2("env", arguments, stdout = paste0(out, ".out")) == 0))
  time[["user.child"]] + time[["sys.child"]]
}

plink <- function(..., input = c("--bfile", stem), to = out) {
  peer_seconds("plink2", input, "--threads 1 --out", to, ...)
}

timing <- function(job, ours, peer, theirs) {
  data.frame(Job = job, Seconds = ours, Peer = peer, `Its seconds` = theirs,
             `Times faster` = theirs / ours, check.names = FALSE)
}

scan_of <- function(trait, scan, kinship = FALSE, robust = TRUE) {
  scan(null_fit(model(trait), read_phenotypes(paste0(stem, ".pheno")), robust = robust,
                kinship = kinship))
}

of_genes <- function(tests, path = paste0(stem, ".bed"), ...) {
  function(null) scan_sets(genotypes(path), genes(), null, tests, ...)
}

scans <- function() {
  glm <- median(replicate(3, plink(
    "--glm hide-covar --pheno", paste0(stem, ".pheno"), "--pheno-name y --covar",
    paste0(stem, ".pheno"), "--covar-name", covariates
  )))
  singles <- function(null) scan_variants(genotypes(), null)
  both <- merge(scan_of("y", singles, robust = FALSE), read.delim(paste0(out, ".y.glm.linear")),
                "ID")
  report("Single variants against plink2", data.frame(
    Variants = sum(!is.na(both$P + both$P.value)),
    `Largest relative difference in p` = max(abs(both$P / both$P.value - 1), na.rm = TRUE),
    check.names = FALSE
  ))
  masked <- function(null) {
    sets <- genes(annotations = paste0(stem, ".anno"), masks = paste0(stem, ".masks"))
    combine_sets(scan_sets(genotypes(), sets, null, max_maf = c(0.001, 0.01, 0.05)))
  }
  jobs <- list("All single variants" = list("y", singles), "SKAT" = list("y", of_genes("skat")),
               "Omnibus" = list("y", of_genes("omnibus")),
               "Case-control SKAT" = list("case", of_genes("skat")),
               "Three masks at three cut-offs" = list("y", masked))
  time <- function(kinship) {
    vapply(jobs, function(job) seconds(scan_of(job[[1]], job[[2]], kinship)), 0)
  }
  report("Scans", cbind(timing(names(jobs), time(FALSE), "plink2 --glm", glm),
                        `With kinship` = time(paste0(stem, ".kin0"))))
}

# What a set costs beyond the null, with and without relatives.
sets <- function() {
  handle <- genotypes()
  all <- genes()
  tests <- c("skat", "burden", "car", "skato", "acatv", "omnibus", "ggrf")
  time <- function(kinship) {
    fit <- seconds(null <- null_fit(model("y"), pheno, kinship = kinship))
    c(null = fit, vapply(tests, function(test) seconds(scan_sets(handle, all, null, test)), 0))
  }
  report("Seconds for the null and 100 genes", data.frame(
    Job = c("null", tests), Unrelated = time(FALSE), Kinship = time(paste0(stem, ".kin0"))
  ))
}

hit <- function() {
  handle <- genotypes()
  all <- genes()
  null <- null_fit(model("case"), pheno, kinship = FALSE)
  first <- handle[, as.list(all[1])[[1]]]
  carrier <- rowSums(first[, colMeans(first, na.rm = TRUE) < 0.002], na.rm = TRUE) > 0
  pheno$case[carrier & runif(nrow(pheno)) < 0.3] <- 1
  hit <- null_fit(model("case"), pheno, kinship = FALSE)
  tests <- c("skat", "burden", "car", "skato", "acatv", "omnibus")
  report("A strong case-control hit", do.call(rbind, lapply(tests, function(test) {
    each <- seconds(scan_sets(handle, all, null, test), 1) / length(all)
    strong <- seconds(found <- scan_sets(handle, all[1], hit, test))
    data.frame(Test = test, Log10P = found$Log10P[1], `Times a null set` = strong / each,
               check.names = FALSE)
  })))
}

many <- function() {
  handle <- genotypes()
  all <- genes()
  scan <- function(formula, test) {
    null <- null_fit(formula, pheno, kinship = FALSE)
    seconds(scan_sets(handle, all, null, test))
  }
  report("Seconds for 100 genes", do.call(rbind, lapply(c(10, 140, 249), function(count) {
    pheno$x <<- matrix(rnorm(nrow(pheno) * count), ncol = count)
    data.frame(Covariates = count, SKAT = scan(y ~ x, "skat"), CAR = scan(y ~ x, "car"))
  })))
  pheno$traits <- matrix(rnorm(nrow(pheno) * 20), ncol = 20)
  report("SKAT of 20 traits over one", data.frame(Ratio = scan(model("traits"), "skat") /
                                                    scan(model("y"), "skat")))
}

thousand <- function() {
  pheno$traits <- matrix(rnorm(nrow(pheno) * 1000), ncol = 1000)
  time <- seconds(scan_sets(genotypes(), genes(), null_fit(model("traits"), pheno, kinship = FALSE),
                            "skat"), times = 1)
  report("SKAT of 1,000 traits", data.frame(Seconds = time, GB = peak_gb()))
}

paired <- function() {
  handle <- read_genotypes(data_file("kg_chr20_EUR503_3Mb.bed"))
  sets <- stats::setNames(lapply(1:20000, function(first) first + 0:199), paste0("g", 1:20000))
  data <- data.frame(IID = rownames(handle))
  data$x <- matrix(rnorm(503 * 50), 503)
  data$y <- matrix(rnorm(503 * 20000), 503, dimnames = list(NULL, names(sets)))
  report("The omnibus of 20,000 paired traits, 200 variants each", data.frame(
    Seconds = seconds(scan_sets(handle, sets, null_fit(y ~ x, data), paired = TRUE), times = 1)
  ))
}

formats <- function() {
  plink("--exclude", paste0(stem, ".common"), "--make-pgen --export bgen-1.2 bits=8 ref-first")
  convert <- plink(input = c("--bgen", paste0(out, ".bgen"), "ref-first --sample",
                             paste0(out, ".sample")), "--make-pgen", to = paste0(out, "2"))
  null <- null_fit(model("y"), pheno, kinship = FALSE)
  time <- function(path) seconds(of_genes("skat", path)(null), times = 5)
  report("SKAT of the genes", timing(
    c("pgen", "BGEN"), c(time(paste0(out, ".pgen")), time(paste0(out, ".bgen"))),
    c("genokern on bed", "plink2 converting it"), c(time(paste0(stem, ".bed")), convert)
  ))
}

# As imputation gives them: most are whole, and the rest within a few hundredths.
dosages <- function() {
  null <- null_fit(model("y"), pheno, kinship = FALSE)
  ids <- unlist(as.list(genes()[1:2]))
  calls <- genotypes()[, ids] + 0
  sets <- split(seq_along(ids), rep(1:2, each = length(ids) / 2))
  tests <- c("skat", "burden", "car", "skato", "omnibus", "ggrf")
  time <- function(g) {
    force(g)
    vapply(tests, function(test) seconds(scan_sets(g, sets, null, test), 1), 0)
  }
  noisy <- function(share) {
    abs(calls - round(rexp(length(calls), 200), 3) * (runif(length(calls)) < share))
  }
  base <- time(calls)
  report("Time on dosages over that on calls", data.frame(
    Test = tests, `A tenth not whole` = time(noisy(0.1)) / base,
    `Nearly all` = time(noisy(1)) / base, check.names = FALSE
  ))
}

relatives <- function() {
  key <- function(a, b) paste(pmin(a, b), pmax(a, b))
  ours <- seconds(found <- find_relatives(genotypes()), times = 1)
  # plink2 is timed on a tenth of the pairs.
  king <- 10 * plink("--extract", paste0(stem, ".common"),
                     "--make-king-table --king-table-filter 0.0884 --parallel 5 10")
  truth <- read.delim(paste0(stem, ".kin0"))
  shared <- sum(key(found$ID1, found$ID2) %in% key(truth$ID1, truth$ID2))
  report("Relatives", cbind(timing("find_relatives()", ours, "plink2 --make-king-table", king),
                            Recall = shared / nrow(truth), Precision = shared / nrow(found),
                            `Pairs` = nrow(found),
                            `Its pairs, of a tenth` = nrow(read.table(paste0(out, ".kin0.5")))))
}

pcs <- function() {
  ours <- seconds(found <- genetic_pcs(genotypes()), times = 1)
  theirs <- plink("--extract", paste0(stem, ".common"), "--pca 10 approx")
  report("Components", cbind(
    timing("genetic_pcs()", ours, "plink2 --pca approx", theirs),
    Correlations = toString(round(cancor(found[2:5], read.delim(paste0(out, ".eigenvec"))[3:6])$cor,
                                  3))
  ))
}

reml <- function() {
  options(genokern.memory = 2e9)
  time <- function(...) {
    took <- seconds(fit <- knn_fit(model("y"), pheno, common(), ...), times = 1)
    cbind(Seconds = took, glance(fit)[c("route", "heritability", "heritability.error", "other")])
  }
  report("REML with the GRM", cbind(Sibship = c(TRUE, FALSE), rbind(
    time(input = "grm"), time(input = "grm", degree = 1, sibship = FALSE)
  ), GB = peak_gb()))
}

bolt <- function() {
  plink("--extract", paste0(stem, ".common"), "--make-bed")
  files <- paste0(c("--phenoFile=", "--covarFile="), stem, ".pheno")
  time <- peer_seconds("bolt", "--reml --numThreads=1", paste0("--bfile=", out), files,
                       "--phenoCol=y --covarCol=site --covarMaxLevels=20",
                       paste0("--qCovarCol=", setdiff(covariates, "site")))
  writeLines(c(sprintf("bolt --reml: %.0f s", time),
               grep("h2g|Total # of|Number of indivs|Nused|post-QC", readLines(paste0(out, ".out")),
                    value = TRUE)))
}

# Thirty genes get an effect of their rare variants, and the other 70 are null.
polygenic <- function() {
  handle <- genotypes()
  all <- genes()
  rare <- function(ids) {
    g <- handle[, ids]
    burden <- rowSums(g[, colMeans(g, na.rm = TRUE) < 0.02], na.rm = TRUE)
    0.02 * burden / sd(burden)
  }
  pheno$y <- pheno$y + sd(pheno$y) * rowSums(vapply(as.list(all[1:30]), rare, pheno$y))
  fit <- knn_fit(model("y"), pheno, common())
  summary_of <- function(polygenic) {
    null <- null_fit(model("y"), pheno, kinship = paste0(stem, ".kin0"), polygenic = polygenic)
    chi <- function(p) qchisq(p, 1, lower.tail = FALSE)
    time <- seconds(p <- scan_sets(handle, all, null, "burden", max_maf = 0.01)$P.value, times = 1)
    ids <- unlist(as.list(all[-(1:30)]))
    windows <- scan_sets(handle, split(ids, (seq_along(ids) - 1) %/% 10), null, "skat")$P.value
    data.frame(Planted = mean(chi(p[1:30])), Null = mean(chi(p[-(1:30)])), Seconds = time,
               `Size of 1,400 null windows` = mean(windows < 0.05, na.rm = TRUE),
               check.names = FALSE)
  }
  report("Mean chi-square of the burden",
         cbind(Polygenic = c(FALSE, TRUE), rbind(summary_of(NULL), summary_of(fit))))
}

parts <- list(scans = scans, sets = sets, hit = hit, many = many, thousand = thousand,
              paired = paired,
              formats = formats, dosages = dosages, relatives = relatives, pcs = pcs, reml = reml,
              bolt = bolt, polygenic = polygenic)
for (part in commandArgs(TRUE)) parts[[part]]()
