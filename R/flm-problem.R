# What the bindings take, with the `design` and the data's `rows`. The tested curve comes last.
flm_problem <- function(formula, data, curves, method, smooth, id, control, call = caller_env()) {
  model <- subject_design(formula, data, lapply(curves, `[[`, "values"), id, call)
  if (attr(model$design$recipe$terms, "intercept") == 0) {
    abort("argument", "{.arg formula} needs an intercept, because the curves are centred.", call)
  }
  for (j in seq_along(curves)) curves[[j]]$values <- model$matrices[[j]]
  list(
    y = as.double(model$design$y), x = model$design$x, curves = curves,
    method = check_choice(method, c("pfr", "fpcr"), call = call),
    basis_size = check_count(control$basis_size, 4, min(200, most_effects %/% length(curves)),
                             "control$basis_size", call),
    components = check_components(control$components, "control$components", call),
    smooth = smoothing_rule(smooth, call), design = model$design, rows = model$rows
  )
}

basis_defaults <- list(basis_size = 30, components = 5)

# The binding reads 0 as "above the noise".
smoothing_rule <- function(smooth, call) {
  if (isTRUE(smooth)) 0 else if (!isFALSE(smooth)) check_components(smooth, "smooth", call)
}

check_components <- function(x, arg, call) {
  if (!is_number(x) || x <= 0 || (x > 1 && x != round(x))) {
    abort("argument", "{.arg {arg}} must be a count of components, or a share of variance.", call)
  }
  as.double(x)
}
