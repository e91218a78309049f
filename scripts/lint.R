# Lints every R file, and checks that no function of the package is defined twice.
library(testthat)

# What tests and benchmarks share must be known, or each use of it is flagged as undefined.
shared <- Sys.glob(c("bench/common.R", "bench/interfaces/*.R", "tests/testthat/helper-*.R"))
invisible(lapply(shared, source))
files <- list.files(c("R", "tests", "bench", "scripts", "vignettes"), "\\.(R|Rmd)$",
                    recursive = TRUE, full.names = TRUE)
lints <- Filter(length, lapply(files, lintr::lint))
invisible(lapply(lints, print))

assigned <- function(call) if (identical(as.list(call)[[1]], quote(`<-`))) deparse(call[[2]])
code <- Filter(is.call, do.call(c, lapply(Sys.glob("R/*.R"), parse)))
defined <- unlist(lapply(code, assigned))
twice <- defined[duplicated(defined)]
if (length(twice) > 0) message("Defined twice: ", toString(twice))

if (length(lints) + length(twice) > 0) quit(status = 1)
message("No lints in ", length(files), " files.")
