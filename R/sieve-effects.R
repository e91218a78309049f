# What the plot of a sieve fit draws: partial effects, their bands, and partial residuals.

is_categorical <- function(values) is.factor(values) || is.character(values) || is.logical(values)

set_axis <- function(rows, axis, values) {
  if (is.null(axis$column)) {
    rows[[axis$variable]] <- values
  } else {
    rows[[axis$variable]][, axis$column] <- values
  }
  rows
}

# The values of `group` at which effects are drawn, named by their labels.
group_levels <- function(group) {
  levels <- sort(unique(group$values))
  if (is.numeric(levels) && length(levels) > 5) {
    levels <- unique(stats::quantile(group$values, c(0.1, 0.5, 0.9), type = 1, na.rm = TRUE))
  }
  labels <- if (is.numeric(levels)) format(levels, digits = 3) else paste(levels)
  stats::setNames(levels, make.unique(labels))
}

# The `curves` of one axis, and the `points` around them.
partial_effects <- function(axis, fit, group) {
  rows <- fit$variables[evenly(length(fit$y), 200), , drop = FALSE]
  people <- evenly(length(fit$y), 2000)
  layers <- function(rows, people) {
    curve <- partial_effect(axis, fit, rows)
    list(curves = curve, points = partial_residuals(axis, fit, curve, people))
  }
  if (is.null(group)) return(layers(rows, people))
  levels <- group_levels(group)
  level <- (if (is.numeric(levels)) nearest else match)(group$values[people], levels)
  bind_layers(lapply(seq_along(levels), function(i) {
    label <- factor(names(levels)[i], names(levels))
    found <- layers(set_axis(rows, group, unname(levels[i])), people[which(level == i)])
    lapply(found, function(layer) cbind(layer, group = rep(label, nrow(layer))))
  }))
}

bind_layers <- function(parts) do.call(Map, c(list(rbind), unname(parts)))

# The grid holds only values that were seen, which every term of the formula can take.
partial_effect <- function(axis, fit, rows) {
  grid <- sort(unique(axis$values))
  categorical <- is_categorical(grid)
  if (!categorical && length(grid) > 100) {
    grid <- grid[unique(findInterval(seq(min(grid), max(grid), length.out = 100), grid))]
  }
  stacked <- rows[rep(seq_len(nrow(rows)), length(grid)), , drop = FALSE]
  stacked <- set_axis(stacked, axis, rep(grid, each = nrow(rows)))
  x <- new_covariates(fit$recipe, stacked, colnames(fit$x))
  values <- matrix(network_values(fit, x), nrow(rows))
  effect <- colMeans(values, na.rm = TRUE)
  margin <- band_margin(fit, x[!is.na(values), , drop = FALSE], colSums(!is.na(values)))
  data.frame(
    input = axis$name,
    position = if (categorical) seq_along(grid) else as.double(grid),
    level = if (categorical) as.character(grid) else NA,
    effect = effect, low = effect - margin, high = effect + margin
  )
}

# Half the width of the 95% interval for the mean prediction in each run of rows of `x`.
band_margin <- function(fit, x, sizes) {
  # The subgradient method stops short of the optimum around which the band is taken.
  if (is.na(fit$edf)) return(NA_real_)
  arguments <- list(x = fit$x, new = x, groups = as.integer(sizes), network = fit$network,
                    decay = fit$decay, threads = resolve_threads())
  variances <- run_job(.Call(wrap__sieve_variances, arguments), "Finding the band")
  stats::qt(0.975, length(fit$y) - fit$edf) * glance(fit)$sigma * sqrt(variances)
}

# Each person's residual, added to the curve at their own value.
partial_residuals <- function(axis, fit, curve, people) {
  values <- axis$values[people]
  position <- if (is_categorical(values)) match(values, curve$level) else as.double(values)
  effect <- curve$effect[match(position, curve$position)]
  known <- !is.na(curve$effect)
  if (anyNA(effect) && sum(known) > 1) {
    effect <- stats::approx(curve$position[known], curve$effect[known], position)$y
  }
  # A sequence that looks random, and leaves the seed alone.
  sideways <- half_spread(curve$position) * (2 * (people * 0.618034) %% 1 - 1)
  data.frame(input = rep(axis$name, length(people)), position = position + sideways,
             effect = effect + fit$residuals[people])
}

# How far points are moved from a value on an axis that has few.
half_spread <- function(positions) {
  gaps <- diff(sort(unique(positions)))
  if (length(gaps) %in% 1:9) 0.15 * min(gaps) else 0
}
