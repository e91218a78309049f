# Kernels and REML against PLINK, gaston and rrBLUP: time on one thread, and agreement.
source("bench/common.R")
out <- tempfile()
stem <- workload("kernel")

plink <- function(program, ...) {
  arguments <- c("-u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1", program,
                 "--bfile", shQuote(stem), "--threads 1 --out", shQuote(out), ...)
  system.time(stopifnot(system2("env", arguments, stdout = FALSE) == 0))[["elapsed"]]
}

# The largest difference from a lower triangle that PLINK wrote in single precision.
difference <- function(type, extension) {
  kernel <- kernel_from_files(type, 2)
  theirs <- readBin(paste0(out, extension), "double", length(kernel), size = 4)
  max(abs(kernel[upper.tri(kernel, diag = length(theirs) > length(kernel) / 2)] - theirs))
}

kernel_from_files <- function(type, threads) {
  genetic_kernel(read_genotypes(paste0(stem, ".bed")), type, threads = threads)
}

timing <- function(job, peer, peer_seconds, run) {
  ours <- c(seconds(run(1)), seconds(run(2))) # nolint: object_usage_linter.
  data.frame(Job = job, Peer = peer, `Peer (s)` = peer_seconds, `genokern (s)` = ours[1],
             `Times faster` = peer_seconds / ours[1], `Gain from two threads` = ours[1] / ours[2],
             check.names = FALSE)
}

relationship <- plink("plink2", "--make-rel triangle bin4")
distance <- plink("plink1.9", "--distance ibs triangle bin4")
in_gaston <- in_peer_r(function(stem) {
  RcppParallel::setThreadOptions(numThreads = 1)
  system.time(gaston::GRM(gaston::read.bed.matrix(stem, verbose = FALSE)))[["elapsed"]]
}, stem)
kernel_timing <- function(type, peer, peer_seconds) {
  timing(paste(type, "kernel"), peer, peer_seconds, function(t) kernel_from_files(type, t))
}
times <- rbind(kernel_timing("product", "plink2 --make-rel", relationship),
               kernel_timing("grm", "plink2 --make-rel", relationship),
               kernel_timing("grm", "gaston GRM, in single precision", in_gaston),
               kernel_timing("ibs", "plink1.9 --distance ibs", distance))
agreement <- c(`grm against plink2` = difference("grm", ".rel.bin"),
               `ibs against plink1.9` = difference("ibs", ".mibs.bin"))

people <- read_phenotypes(workload("predict.pheno"))
grm <- genetic_kernel(read_genotypes(workload("predict.bed")), "grm")[people$IID, people$IID]
kernels <- list(grm, grm^2 / mean(diag(grm)^2))
formula <- y ~ age + sex + education

peers <- in_peer_r(function(y, x, kernels) {
  RcppParallel::setThreadOptions(numThreads = 1)
  timed <- function(code) list(seconds = system.time(value <- code)[["elapsed"]], value = value)
  diagonalised <- function() {
    gaston::lmm.diago(y, x, eigen(kernels[[1]], symmetric = TRUE), verbose = FALSE)
  }
  two <- timed(gaston::lmm.aireml(y, x, kernels, verbose = FALSE))
  one <- timed(diagonalised())
  solved <- timed(rrBLUP::mixed.solve(y, K = kernels[[1]], X = x))
  list(seconds = c(two$seconds, median(c(one$seconds, replicate(2, timed(diagonalised())$seconds))),
                   solved$seconds),
       two = c(two$value$tau, two$value$sigma2), one = c(one$value$tau, one$value$sigma2),
       rrblup = c(solved$value$Vu, solved$value$Ve), blup = solved$value$u)
}, people$y, model.matrix(formula, people), kernels)

fit <- function(count, t = 2) varcomp_fit(formula, people, kernels[1:count], threads = t)
times <- rbind(
  times,
  timing("REML, two kernels", "gaston lmm.aireml", peers$seconds[1], function(t) fit(2, t)),
  timing("REML, one kernel", "eigen and gaston lmm.diago", peers$seconds[2], function(t) fit(1, t)),
  timing("REML, one kernel", "rrBLUP mixed.solve", peers$seconds[3], function(t) fit(1, t))
)
one <- fit(1)
agreement <- c(
  agreement,
  `Components against lmm.aireml` = max(abs(tidy(fit(2))$estimate - peers$two)),
  `Components against lmm.diago` = max(abs(tidy(one)$estimate - peers$one)),
  `Components against rrBLUP` = max(abs(tidy(one)$estimate - peers$rrblup)),
  `BLUPs against rrBLUP` = max(abs(one$blup[, 1] - peers$blup))
)
unlink(Sys.glob(paste0(out, ".*")))

report("Kernels on `kernel`, and REML on `predict`", times)
report("Agreement with the peers",
       data.frame(Comparison = names(agreement), `Largest difference` = unname(agreement),
                  check.names = FALSE), digits = 2)
