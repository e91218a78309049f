#' @section Options:
#' * `genokern.threads`: the threads that long jobs use. The default is every core that the
#'   process may use, one in a forked child, and at most two under `R CMD check`.
#' * `genokern.memory`: the bytes that one job may take. The default is half of the least of the
#'   machine's memory, the limit of its container or job, and on Linux `ulimit -v`.
#'
#' @section Errors:
#' Every error has the class `genokern_error`, and a class `genokern_error_*` for its cause.
#' Notes on what was left out are messages of class `genokern_message`, and warnings have the
#' class `genokern_warning`.
#' @keywords internal
#' @useDynLib genokern, .registration = TRUE
#' @importFrom rlang %||% .data caller_env
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

process <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  process$loaded_by <- Sys.getpid()
}
