# Refuses a saved fit whose layout is later than `format`, the latest that this release reads.
check_format <- function(object, format, arg = rlang::caller_arg(object), call = caller_env()) {
  saved <- object[["format_version"]] %||% object[["format"]]
  if (!is_number(saved)) {
    abort("argument", "{.arg {arg}} has no format version, so it is damaged: fit it again.", call)
  }
  if (saved > format) {
    abort("version", "{.arg {arg}} was saved by a newer genokern: update the package.", call)
  }
}
