is_number <- function(x) is.numeric(x) && length(x) == 1 && is.finite(x)

check_number <- function(x, min = -Inf, max = Inf, arg = rlang::caller_arg(x),
                         call = caller_env()) {
  if (!is_number(x) || x < min || x > max) {
    abort("argument", "{.arg {arg}} must be one number from {min} to {max}.", call)
  }
  as.double(x)
}

check_count <- function(x, min = 1, max = .Machine$integer.max, arg = rlang::caller_arg(x),
                        call = caller_env()) {
  if (!is_number(x) || x != round(x) || x < min || x > max) {
    abort("argument", "{.arg {arg}} must be one whole number from {min} to {max}.", call)
  }
  as.integer(x)
}

check_flag <- function(x, arg = rlang::caller_arg(x), call = caller_env()) {
  if (!rlang::is_bool(x)) abort("argument", "{.arg {arg}} must be TRUE or FALSE.", call)
  x
}

check_choice <- function(x, choices, several = FALSE, arg = rlang::caller_arg(x),
                         call = caller_env()) {
  sized <- length(x) == 1 || several && length(x) > 1
  if (!is.character(x) || !sized || !all(x %in% choices)) {
    abort("argument", "{.arg {arg}} must be {if (several) 'among' else 'one of'} {.val {choices}}.",
          call)
  }
  unique(x)
}

# Fills a user's `control` list from the defaults, refusing names that it does not know.
check_control <- function(control, defaults, call = caller_env()) {
  if (!is.list(control) || !all(rlang::names2(control) %in% names(defaults))) {
    abort("argument", "{.arg control} must be a list with names among {.val {names(defaults)}}.",
          call)
  }
  defaults[names(control)] <- control
  defaults
}

# fread() makes these even where the package that gives them a meaning is not installed.
check_not_integer64 <- function(x, name, call) {
  if (inherits(x, "integer64")) {
    abort("data", c("{.var {name}} is of class {.cls integer64}, which R's models misread.",
                    i = "Convert it to numbers or text, or use {.fn read_phenotypes}."), call)
  }
}

check_text <- function(x, one = FALSE, arg = rlang::caller_arg(x), call = caller_env()) {
  if (!is.null(x) && (!is.character(x) || anyNA(x) || one && length(x) != 1)) {
    abort("argument", "{.arg {arg}} must be {if (one) 'one string' else 'strings'}.", call)
  }
  x
}
