# Each class of saved object has a `format`, and one function, current_*(), that brings every
# earlier format up to date. tests/testthat/fixtures holds an object of each.

# Refuses an object whose format is later than `latest`, and otherwise gives that format.
check_format <- function(saved, latest, arg, call = caller_env()) {
  if (!is_number(saved)) {
    abort("argument", "{.arg {arg}} has no format version, so it is damaged: fit it again.", call)
  }
  if (saved > latest) {
    abort("version", "{.arg {arg}} was saved by a newer genokern: update the package.", call)
  }
  saved
}

# Sieve and functional fits once called their format `format_version`.
with_format_field <- function(fit, latest, arg, call) {
  saved <- check_format(fit[["format_version"]] %||% fit[["format"]], latest, arg, call)
  fit[c("format_version", "format")] <- list(NULL, saved)
  fit[["format_version"]] <- NULL
  fit
}

# A checksum that is the same under every version of R and of any package, as stored files need.
digest <- function(x) {
  # Version 2 ignores how R holds a vector. Its first 14 bytes name the version of R.
  rust_value(.Call(wrap__checksum, list(bytes = serialize(x, NULL, version = 2), blanked = 14)))
}
