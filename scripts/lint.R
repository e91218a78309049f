# Lints every R file.
library(genokern)
library(testthat)

# What tests and benchmarks share must be known, or each use of it is flagged as undefined.
shared <- Sys.glob(c("bench/common.R", "bench/calibration.R", "bench/interfaces/*.R",
                     "tests/testthat/helper-*.R"))
for (code in do.call(c, lapply(shared, parse))) {
  if (rlang::is_call(code, "<-")) assign(as.character(code[[2]]), function(...) NULL)
}
files <- list.files(c("R", "tests", "bench", "scripts", "vignettes"), "\\.(R|Rmd)$",
                    recursive = TRUE, full.names = TRUE)
lints <- Filter(length, lapply(files, lintr::lint))
invisible(lapply(lints, print))

if (length(lints) > 0) quit(status = 1)
message("No lints in ", length(files), " files.")
