# A file of the real data, which lives outside the repository; skips the test without it.
real_data <- function(...) {
  folder <- Sys.getenv("GENOKERN_DATA")
  testthat::skip_if_not(dir.exists(folder), "GENOKERN_DATA does not name the real data")
  file.path(folder, ...)
}

quietly <- function(code) suppressMessages(code, classes = "genokern_message")
