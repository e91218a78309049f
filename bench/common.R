# What the scripts in this folder share. Run them from the repository's root.
#
#   GENOKERN_DATA       the folder of real data (docs/benchmarks.md)
#   GENOKERN_WORKLOADS  the output folder of bench/make-workloads.R and bench/make-biobank.R
#   GENOKERN_PEERS      an Rscript that has SKAT, MetaSKAT, gaston, rrBLUP and BGLR
library(genokern)

setting <- function(name) {
  value <- Sys.getenv(name)
  if (!nzchar(value)) stop("Set ", name, "; see docs/benchmarks.md.", call. = FALSE)
  value
}

data_file <- function(...) file.path(setting("GENOKERN_DATA"), ...)
workload <- function(...) file.path(setting("GENOKERN_WORKLOADS"), paste0(...))

# The median elapsed seconds of `code`.
seconds <- function(code, times = 3) {
  code <- substitute(code)
  caller <- parent.frame()
  run <- function(i) system.time(suppressMessages(eval(code, caller)))[["elapsed"]]
  median(vapply(seq_len(times), run, 0))
}

# The most memory that this process has held, from Linux's /proc.
peak_gb <- function() {
  line <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) * 1024 / 1e9
}

# fun(...) in the R that has the peers, on one thread.
in_peer_r <- function(fun, ...) {
  file <- tempfile(fileext = ".rds")
  on.exit(unlink(file))
  environment(fun) <- globalenv()
  saveRDS(list(fun = fun, arguments = list(...)), file, compress = FALSE)
  code <- "f <- commandArgs(TRUE); j <- readRDS(f); saveRDS(do.call(j$fun, j$arguments), f)"
  unset <- c("R_HOME", "R_LIBS", "R_LIBS_SITE", "R_LIBS_USER", "LD_LIBRARY_PATH",
             "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
  status <- system2("env", c(paste("-u", unset), "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1",
                             shQuote(c(setting("GENOKERN_PEERS"), "-e", code, file))))
  if (status != 0) stop("The peer failed.", call. = FALSE)
  readRDS(file)
}

# Prints a data frame as the Markdown table that the docs hold.
report <- function(title, table, digits = 3) {
  numeric <- vapply(table, is.double, TRUE)
  table[numeric] <- lapply(table[numeric], function(x) as.character(signif(x, digits)))
  writeLines(c("", title, "", knitr::kable(table, row.names = FALSE)))
}
