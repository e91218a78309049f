# A check of the null model that suits its trait.

#' @rdname null-methods
#' @export
plot.genokern_null <- function(x, ...) {
  x <- current_null(x, "x")
  switch(x$fit$kind,
    quantitative = plot_normal_residuals(x),
    survival = plot_survival(x),
    plot_shares(x)
  )
}

plot_normal_residuals <- function(null) {
  points <- data.frame(residual = c(qr.resid(qr(null$x), numeric_values(null)), null$fit$residuals),
                       kind = rep(c("Plain", "Tested"), each = length(null$y)))
  ggplot2::ggplot(points, ggplot2::aes(sample = .data$residual)) +
    ggplot2::geom_qq_line(colour = "grey60") +
    ggplot2::geom_qq(size = 0.8) +
    ggplot2::facet_wrap("kind") +
    ggplot2::labs(x = "Normal quantile", y = paste("Residual of", null$trait))
}

# Up to `count` groups of about equal size, from 1. Equal values stay together.
risk_groups <- function(risk, count) {
  as.integer(factor(ceiling(count * rank(signif(risk, 10)) / length(risk))))
}

# Each person's chance of each level, lowest first.
level_chances <- function(null) {
  null$fit$law$chances %||% cbind(1 - stats::fitted(null), stats::fitted(null))
}

# The greatest value in each level but the last. Many values are binned, and a bin is then known by
# the number of people that the model expects up to it.
level_limits <- function(y, chances) {
  values <- sort(unique(y))
  if (length(values) == ncol(chances)) return(utils::head(values, -1))
  counts <- utils::head(cumsum(tabulate(match(y, values))), -1)
  values[nearest(utils::head(cumsum(colSums(chances)), -1), counts)]
}

plot_shares <- function(null) {
  chances <- level_chances(null)
  limits <- level_limits(null$y, chances)
  cuts <- seq_along(limits)
  if (length(cuts) > 3) cuts <- unique(nearest(c(0.25, 0.6, 0.9), stats::ecdf(null$y)(limits)))
  points <- do.call(rbind, lapply(cuts, function(cut) {
    event <- switch(null$kind,
      "case-control" = paste0("Cases (", null$case, ")"),
      ordered = paste("Above level", limits[cut]),
      paste("Above", signif(limits[cut], 4))
    )
    cbind(grouped_shares(null$y > limits[cut], rowSums(chances[, -(1:cut), drop = FALSE])), event)
  }))
  points$event <- in_order(points$event)
  ggplot2::ggplot(points, ggplot2::aes(.data$expected, .data$observed)) +
    ggplot2::geom_abline(colour = "grey60") +
    ggplot2::geom_pointrange(ggplot2::aes(ymin = .data$low, ymax = .data$high), size = 0.2) +
    ggplot2::geom_blank(ggplot2::aes(x = .data$observed)) +
    ggplot2::facet_wrap("event", scales = "free") +
    ggplot2::labs(x = "Share that the model expects", y = paste("Observed share of", null$trait))
}

# The intervals are Clopper and Pearson's. A group expects ten of the rarer outcome, on average.
grouped_shares <- function(happened, chance) {
  group <- risk_groups(chance, min(max(min(sum(happened), sum(!happened)) %/% 10, 2), 10))
  size <- tabulate(group)
  count <- tabulate(group[happened], length(size))
  data.frame(expected = as.vector(rowsum(chance, group)) / size, observed = count / size,
             low = stats::qbeta(0.025, count, size - count + 1),
             high = stats::qbeta(0.975, count + 1, size - count))
}

plot_survival <- function(null) {
  linear <- stats::fitted(null)
  risk <- exp(linear - mean(linear))
  group <- risk_groups(risk, 3)
  times <- sort(unique(c(0, null$y[, 1])))
  slot <- factor(match(null$y[, 1], times), seq_along(times))
  # At each time, the events among some people over the weight of those who are still at risk.
  hazard <- function(people, weight) {
    total <- function(values) as.vector(tapply(values[people], slot[people], sum, default = 0))
    total(null$y[, 2]) / rev(cumsum(rev(total(weight))))
  }
  baseline <- cumsum(hazard(TRUE, risk))
  names <- list("All", c("Lower", "Higher"), c("Low", "Middle", "High"))[[max(group)]]
  curves <- do.call(rbind, lapply(seq_along(names), function(k) {
    observed <- cumprod(1 - hazard(group == k, rep(1, length(risk))))
    shown <- evenly(sum(!is.na(observed)), 500)
    model <- vapply(baseline[shown], function(so_far) mean(exp(-so_far * risk[group == k])), 0)
    data.frame(risk = factor(names[k], names), time = times[shown],
               share = c(observed[shown], model),
               curve = rep(c("Kaplan-Meier", "Model"), each = length(shown)))
  }))
  ggplot2::ggplot(curves, ggplot2::aes(.data$time, .data$share, colour = .data$risk)) +
    ggplot2::geom_step(ggplot2::aes(linetype = .data$curve)) +
    ggplot2::labs(x = "Time", y = "Share with no event", colour = "Fitted risk", linetype = NULL)
}
