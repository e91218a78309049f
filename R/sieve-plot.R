#' Plot a sieve regression
#'
#' Draws each input's partial effect: the prediction when that input is set to a value, averaged
#' over up to 200 rows of the data. With one input this is the fitted curve, drawn over the data.
#' Averaging hides pure interactions; `by` shows them.
#'
#' @param x A fit from [sieve_fit()].
#' @param inputs Names of the variables to draw; by default the first 12. A matrix has a panel
#'   for each column.
#' @param by The name of another variable. Effects are then drawn at each of its levels, or at
#'   its 10th, 50th and 90th percentiles if it is numeric with more than five values.
#' @param ... Unused.
#' @return A ggplot, whose `data` holds the curves.
#' @examples
#' set.seed(1)
#' plot(sieve_fit(dist ~ speed, cars))
#' plot(sieve_fit(len ~ dose + supp, ToothGrowth), inputs = "dose", by = "supp")
#' @export
plot.genokern_sieve <- function(x, inputs = NULL, by = NULL, ...) {
  x <- current_sieve(x)
  axes <- plot_axes(used_variables(x))
  if (length(axes) == 0) abort("data", "The fit's formula names no variable that can be drawn.")
  group <- if (!is.null(by)) axes[[check_choice(by, names(axes))]]
  shown <- shown_axes(axes[!names(axes) %in% by], inputs)
  curves <- do.call(rbind, lapply(shown, partial_effects, fit = x, group = group))
  curves$input <- factor(curves$input, unique(curves$input))
  rownames(curves) <- NULL

  mapping <- ggplot2::aes(.data$position, .data$effect, colour = .data$group)
  plot <- ggplot2::ggplot(curves, if (is.null(by)) mapping[c("x", "y")] else mapping)
  if (length(axes) == 1) plot <- plot + observed_points(x, axes[[1]])
  plot + effect_layers(curves) +
    ggplot2::scale_x_continuous(breaks = axis_breaks(curves)) +
    ggplot2::facet_wrap("input", scales = "free_x", strip.position = "bottom") +
    ggplot2::labs(x = NULL, y = x$trait, colour = by) +
    ggplot2::theme(strip.placement = "outside", strip.background = ggplot2::element_blank(),
                   panel.spacing.x = ggplot2::unit(1, "lines"))
}

# What can go along an axis: each variable, or each column of a matrix.
plot_axes <- function(variables) {
  axes_of <- function(variable) {
    values <- variables[[variable]]
    if (!is.matrix(values)) {
      return(list(list(name = variable, variable = variable, values = values)))
    }
    names <- paste0(variable, colnames(values) %||% seq_len(ncol(values)))
    lapply(seq_along(names), function(j) {
      list(name = names[j], variable = variable, column = j, values = values[, j])
    })
  }
  axes <- do.call(c, lapply(names(variables), axes_of))
  if (!is.null(axes)) names(axes) <- vapply(axes, `[[`, "", "name")
  axes
}

shown_axes <- function(axes, inputs, call = caller_env()) {
  if (length(axes) == 0) abort("argument", "{.arg by} leaves no input to draw.", call)
  if (is.null(inputs)) return(utils::head(axes, 12))
  variables <- vapply(axes, `[[`, "", "variable")
  check_choice(inputs, union(variables, names(axes)), several = TRUE, call = call)
  axes[variables %in% inputs | names(axes) %in% inputs]
}

is_categorical <- function(values) is.factor(values) || is.character(values) || is.logical(values)

evenly <- function(n, most) unique(round(seq(1, n, length.out = min(n, most))))

set_axis <- function(rows, axis, values) {
  if (is.null(axis$column)) {
    rows[[axis$variable]] <- values
  } else {
    rows[[axis$variable]][, axis$column] <- values
  }
  rows
}

partial_effects <- function(axis, fit, group) {
  rows <- fit$variables[evenly(length(fit$y), 200), , drop = FALSE]
  if (is.null(group)) return(partial_effect(axis, fit, rows))
  levels <- sort(unique(group$values))
  if (is.numeric(levels) && length(levels) > 5) {
    levels <- unique(stats::quantile(group$values, c(0.1, 0.5, 0.9), type = 1, na.rm = TRUE))
  }
  labels <- make.unique(if (is.numeric(levels)) format(levels, digits = 3) else paste(levels))
  do.call(rbind, lapply(seq_along(levels), function(i) {
    curve <- partial_effect(axis, fit, set_axis(rows, group, levels[i]))
    cbind(curve, group = factor(labels[i], labels))
  }))
}

# The grid holds only values that were seen, which every term of the formula can take.
partial_effect <- function(axis, fit, rows) {
  grid <- sort(unique(axis$values))
  categorical <- is_categorical(grid)
  if (!categorical && length(grid) > 100) {
    grid <- grid[unique(findInterval(seq(min(grid), max(grid), length.out = 100), grid))]
  }
  stacked <- rows[rep(seq_len(nrow(rows)), length(grid)), , drop = FALSE]
  values <- stats::predict(fit, set_axis(stacked, axis, rep(grid, each = nrow(rows))))
  data.frame(
    input = axis$name,
    position = if (categorical) seq_along(grid) else as.double(grid),
    level = if (categorical) as.character(grid) else NA,
    effect = colMeans(matrix(values, nrow(rows)), na.rm = TRUE)
  )
}

observed_points <- function(fit, axis) {
  values <- axis$values
  position <- if (is_categorical(values)) match(values, sort(unique(values))) else as.double(values)
  points <- data.frame(position = position, effect = fit$y)[evenly(length(fit$y), 5000), ]
  ggplot2::geom_point(data = points, colour = "grey60", size = 0.8, alpha = 0.6)
}

level_margin <- 0.4321

# A break function sees only a panel's limits. So a factor's panel is known by its odd margin, and
# that of a count, such as a genotype, by its range.
axis_breaks <- function(curves) {
  counts <- Filter(function(at) all(at == round(at)), split(curves$position, curves$input))
  function(limits) {
    ends <- mean(limits) + c(-1, 1) * diff(limits) / 2 / 1.1
    if (abs(ends[1] - (1 - level_margin)) < 1e-9) return(numeric())
    breaks <- pretty(limits, 4)
    is_count <- any(vapply(counts, function(at) all(abs(range(at) - ends) < 1e-9), TRUE))
    if (is_count) breaks[breaks == round(breaks)] else breaks
  }
}

# Panels share one kind of axis, so a factor's levels are labelled points at 1, 2, ...
effect_layers <- function(curves) {
  levels <- curves[!is.na(curves$level), ]
  lines <- curves[is.na(curves$level), ]
  label <- ggplot2::aes(label = .data$level)
  list(
    if (nrow(lines) > 0) ggplot2::geom_line(data = lines, linewidth = 0.8),
    if (nrow(levels) > 0) {
      list(
        ggplot2::geom_point(data = levels, size = 2),
        ggplot2::geom_text(label, levels, vjust = -0.8, size = 3, show.legend = FALSE),
        ggplot2::geom_blank(ggplot2::aes(x = .data$position - level_margin), levels),
        ggplot2::geom_blank(ggplot2::aes(x = .data$position + level_margin), levels),
        ggplot2::scale_y_continuous(expand = ggplot2::expansion(c(0.05, 0.12)))
      )
    }
  )
}
