#' Read phenotypes
#'
#' @param path A file.
#' @return A data frame.
#' @export
read_phenotypes <- function(path) {
  arguments <- list(path = check_files(path), encoding = "UTF-8", threads = 1)
  lines <- run_job(.Call(wrap__text_lines, arguments), "Reading")$text
  data.table::fread(text = lines[!startsWith(lines, "##")], data.table = FALSE,
                    colClasses = c(IID = "character"), nThread = resolve_threads())
}
