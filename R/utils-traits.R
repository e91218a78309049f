# What a formula's left side holds.

case_labels <- c("case", "cases", "affected", "yes", "positive")
control_labels <- c("control", "controls", "ctrl", "ctl", "cn", "hc", "healthy", "normal", "no",
                    "unaffected", "negative", "none")

# The trait as numbers, with its `kind`, and the label of its `case` if it has two values.
coded_trait <- function(y, name, case, call) {
  if (inherits(y, "Surv")) return(survival_trait(y, name, case, call))
  values <- if (is.factor(y)) levels(droplevels(y)) else unique(c(y))
  check_varies(values, name, call)
  if (length(values) == 2) return(case_control_trait(y, values, name, case, call))
  if (!(is.numeric(y) || is.ordered(y)) || !is.null(case)) {
    abort("data", c(
      "{.var {name}} has {length(values)} different values, such as
       {.val {utils::head(values, 3)}}. A trait must be numeric, or have two values to be
       case-control.",
      i = "For stages, give their order with {.fn ordered}."
    ), call)
  }
  list(y = as.double(if (is.ordered(y)) droplevels(y) else y),
       kind = if (is.ordered(y)) "ordered" else "quantitative")
}

case_control_trait <- function(y, values, name, case, call) {
  if (!is.factor(y)) values <- sort(values, method = "radix")
  labels <- as.character(values)
  words <- tolower(trimws(labels))
  telling <- c(labels[words %in% case_labels], rev(labels)[words %in% control_labels], labels[2])
  case <- check_choice(as.character(case %||% telling[1]), labels, arg = "case", call = call)
  y <- as.double(y == values[labels == case])
  inform("{.var {name}} is case-control: {sum(y)} case{?s} ({.val {case}}) and {sum(1 - y)}
          control{?s}.")
  list(y = y, kind = "case-control", case = case)
}

survival_trait <- function(y, name, case, call) {
  if (!identical(attr(y, "type"), "right") || !is.null(case)) {
    abort("data", "{.var {name}} must be right-censored, as from {.code Surv(time, event)}, and
                   takes no {.arg case}.", call)
  }
  list(y = matrix(as.double(unclass(y)), ncol = 2), kind = "survival")
}

check_varies <- function(values, name, call) {
  if (all(values == values[1])) {
    abort("data", "The trait {.var {name}} is constant in the analysed samples.", call)
  }
}

check_not_plink_status <- function(y, name, call) {
  if (is.numeric(y) && !is.object(y) && all(range(y) == c(0, 2)) && setequal(y, 0:2)) {
    abort("data", c(
      "{.var {name}} is 0, 1 or 2, which may be PLINK's codes for missing, control and case.",
      i = "If 0 means missing, set it to {.code NA}. For three stages, wrap the trait in
           {.fn ordered}, and for a number, in {.fn I}."
    ), call)
  }
}

check_numeric_trait <- function(y, name, call, alternative = "", logical = TRUE) {
  if (!(is.numeric(y) || logical && is.logical(y)) || NCOL(y) != 1) {
    abort("data", "The trait {.var {name}} must be one numeric column{alternative}.", call)
  }
}
