#' Plot a sieve regression
#'
#' Draws each input's partial effect: the prediction when that input is set to a value, averaged
#' over up to 200 rows of the data. Averaging hides pure interactions; `by` shows them.
#'
#' The points are up to 2,000 rows' residuals, added to the curve. With one input they are the data
#' themselves. The band is a pointwise 95% interval, from the network's curvature at its fitted
#' weights. It assumes errors of equal variance, and is too narrow for an effect that the weight
#' decay has smoothed away, so use [sieve_test()] to judge an input. A subgradient fit has no band.
#'
#' @param x A fit from [sieve_fit()].
#' @param inputs Names of the variables to draw; by default the first 12. A matrix has a panel
#'   for each column.
#' @param by The name of another variable. Effects are then drawn at each of its levels, or at
#'   its 10th, 50th and 90th percentiles if it is numeric with more than five values.
#' @param ... Unused.
#' @return A ggplot, whose `data` holds the curves, with their band in `low` and `high`.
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
  layers <- bind_layers(lapply(shown, partial_effects, fit = x, group = group))
  layers <- lapply(layers, function(layer) {
    layer$input <- factor(layer$input, unique(layers$curves$input))
    `rownames<-`(layer, NULL)
  })
  curves <- layers$curves

  mapping <- ggplot2::aes(.data$position, .data$effect, colour = .data$group, fill = .data$group)
  ggplot2::ggplot(curves, if (is.null(by)) mapping[c("x", "y")] else mapping) +
    ggplot2::geom_point(data = layers$points, size = point_size(length(x$y)), stroke = 0,
                        alpha = if (is.null(by)) 0.25 else 0.45, na.rm = TRUE,
                        show.legend = FALSE) +
    effect_layers(curves) +
    ggplot2::scale_x_continuous(breaks = axis_breaks(curves)) +
    ggplot2::facet_wrap("input", scales = "free_x", strip.position = "bottom") +
    ggplot2::labs(x = NULL, y = x$trait, colour = by, fill = by) +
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

point_size <- function(n) min(max(30 / sqrt(n), 0.8), 2)

level_margin <- 0.4321

# A break function sees only a panel's limits. So a factor's panel is known by its odd margin, and
# that of a count, such as a genotype, by its range.
axis_breaks <- function(curves) {
  counts <- Filter(function(at) all(at == round(at)), split(curves$position, curves$input))
  function(limits) {
    ends <- mean(limits) + c(-1, 1) * diff(limits) / 2 / 1.1
    if (abs(ends[1] - (1 - level_margin)) < 1e-9) return(numeric())
    breaks <- pretty(limits, 4)
    spans <- function(at) all(abs(range(at) - ends) <= half_spread(at) + 1e-9)
    is_count <- any(vapply(counts, spans, TRUE))
    if (is_count) breaks[breaks == round(breaks)] else breaks
  }
}

# Panels share one kind of axis, so a factor's levels are labelled points at 1, 2, ...
effect_layers <- function(curves) {
  levels <- curves[!is.na(curves$level), ]
  lines <- curves[is.na(curves$level), ]
  band <- ggplot2::aes(ymin = .data$low, ymax = .data$high)
  apart <- ggplot2::position_dodge(0.5)
  # Without groups, one colour sets the effects off from the points.
  layer <- function(geom, paint, ...) {
    plain <- if (is.null(curves$group)) stats::setNames(list("#1f5fbf"), paint)
    do.call(geom, c(list(..., na.rm = TRUE), plain))
  }
  list(
    if (any(!is.na(lines$low))) {
      layer(ggplot2::geom_ribbon, "fill", band, lines, colour = NA, alpha = 0.3)
    },
    if (nrow(lines) > 0) layer(ggplot2::geom_line, "colour", data = lines, linewidth = 0.6),
    if (nrow(levels) > 0) {
      list(
        layer(ggplot2::geom_errorbar, "colour", band, levels, width = 0.4, position = apart),
        layer(ggplot2::geom_point, "colour", data = levels, size = 1.5, position = apart),
        ggplot2::geom_text(ggplot2::aes(.data$position, -Inf, label = .data$level),
                           unique(levels[c("input", "position", "level")]), vjust = -0.5, size = 3,
                           inherit.aes = FALSE),
        ggplot2::geom_blank(ggplot2::aes(x = .data$position - level_margin), levels),
        ggplot2::geom_blank(ggplot2::aes(x = .data$position + level_margin), levels),
        ggplot2::scale_y_continuous(expand = ggplot2::expansion(c(0.12, 0.05)))
      )
    }
  )
}
