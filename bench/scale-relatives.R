# Usage: Rscript bench/scale-relatives.R [SAMPLES [SECONDS]]
# The search for relatives, the null and a scan, on one thread. The cohort has a
# family of four for every 20 people, and 4,400 common variants on 22 chromosomes. The search is
# interrupted after SECONDS (60), since its time grows with the square of the samples.
source("bench/common.R")
given <- replace(c(500000, 60), seq_along(commandArgs(TRUE)), as.double(commandArgs(TRUE)))
n <- given[1]
set.seed(1)
path <- tempfile(fileext = ".bed")
invisible(simulate_genotypes(n, 4400, min_maf = 0.2, chromosomes = 22, families = n / 20,
                             segment = 20000, file = path))

measure <- function(label, job, patience = Inf) {
  process <- callr::r_bg(function(job, path, peak_gb) {
    library(genokern)
    options(genokern.threads = 1)
    geno <- read_genotypes(path)
    data <- data.frame(IID = rownames(geno), y = drop(geno[, 1:100 * 44] %*% rnorm(100)) / 7)
    data <- cbind(data, matrix(rnorm(10 * nrow(geno)), ncol = 10))
    data$y <- data$y + rnorm(nrow(geno))
    time <- system.time(finished <- tryCatch(is.list(job(geno, data)), interrupt = isTRUE))
    data.frame(Finished = finished, Seconds = time[["elapsed"]], GB = peak_gb())
  }, list(job, path, peak_gb))
  process$wait(if (is.finite(patience)) 1000 * patience else -1)
  process$interrupt()
  process$wait()
  data.frame(Job = label, process$get_result())
}

report(paste(format(n, big.mark = ",", scientific = FALSE), "samples"), rbind(
  measure("find_relatives()", function(geno, data) find_relatives(geno), given[2]),
  measure("The null with kinship, and the omnibus of 20 sets of 20", function(geno, data) {
    child <- 4 * seq_len(nrow(data) / 20)
    pairs <- data.frame(ID1 = data$IID[c(child, outer(child, 0:1, "-"), outer(child, 0:1, "-"))],
                        ID2 = data$IID[c(child - 1, rep(child - 2, 2), rep(child - 3, 2))],
                        Kinship = 0.25)
    scan_sets(geno, split(1:400, rep(1:20, each = 20)),
              null_fit(y ~ . - IID, data, kinship = pairs))
  })
))
unlink(Sys.glob(sub("bed$", "*", path)))
