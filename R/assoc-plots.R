#' @rdname scan-methods
#' @export
plot.genokern_scan <- function(x, type = "qq", ...) {
  if (check_choice(type, c("qq", "manhattan")) == "qq") plot_qq(x) else plot_manhattan(x)
}

#' @rdname scan-methods
#' @export
plot_qq <- function(x) {
  points <- by_test(x, function(rows, untested) {
    rank <- shown_ranks(nrow(rows))
    quantile <- function(p) -log10(stats::qbeta(p, rank, nrow(rows) + 1 - rank))
    data.frame(observed = rows$Log10P[rank], expected = quantile(0.5), low = quantile(0.975),
               high = quantile(0.025))
  })
  scan_plot(points, ggplot2::aes(.data$expected, .data$observed)) +
    ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$low, ymax = .data$high), fill = "grey88") +
    ggplot2::geom_abline(colour = "grey50") +
    ggplot2::geom_point(size = 0.9) +
    ggplot2::labs(x = expression(Expected ~ -log[10] ~ p), y = expression(Observed ~ -log[10] ~ p))
}

#' @rdname scan-methods
#' @export
plot_manhattan <- function(x, label = 3) {
  label <- check_count(label, min = 0)
  points <- by_test(x, function(rows, untested) {
    rows$line <- rep(-log10(0.05 / nrow(rows)), nrow(rows))
    named <- rows$Log10P > rows$line & seq_len(nrow(rows)) <= label
    rows$name <- replace(as.character(rows$SetID), !named, NA)
    rows[shown_ranks(nrow(rows)), ]
  })
  layout <- genome_layout(points, unique(c(x[["Gene"]], as_set_rows(x)$SetID)))
  points[c("at", "shade")] <- layout[c("at", "shade")]
  scan_plot(points, ggplot2::aes(.data$at, .data$Log10P)) +
    ggplot2::geom_hline(ggplot2::aes(yintercept = .data$line),
                        function(d) unique(d[c("Trait", "Test", "line")]),
                        linetype = 2, colour = "firebrick") +
    ggplot2::geom_point(ggplot2::aes(colour = .data$shade), size = 0.9, show.legend = FALSE) +
    apart_labels(ggplot2::aes(label = .data$name)) +
    ggplot2::scale_colour_manual(values = c("TRUE" = "grey20", "FALSE" = "steelblue")) +
    ggplot2::scale_y_continuous(expression(-log[10] ~ p),
                                expand = ggplot2::expansion(c(0.03, 0.15))) +
    layout$scale +
    ggplot2::theme(panel.spacing.x = ggplot2::unit(1, "lines"))
}

# Past the best 25,000 the points overlap, so as many again stand for the rest.
shown_ranks <- function(count, most = 25000) {
  unique(c(seq_len(min(count, most)), if (count > most) round(seq(most, count, length.out = most))))
}

scan_plot <- function(points, mapping, call = caller_env()) {
  if (nrow(points) == 0) abort("argument", "No set in {.arg x} has a p-value.", call)
  points[c("Trait", "Test")] <- lapply(points[c("Trait", "Test")], in_order)
  ggplot2::ggplot(points, mapping) +
    ggplot2::facet_grid(ggplot2::vars(.data$Trait), ggplot2::vars(.data$Test), scales = "free_y")
}

# Where each point goes along the genome, its shade, and the axis.
genome_layout <- function(points, set_order) {
  shade <- rep(TRUE, nrow(points))
  if (is.null(points$Start) || anyNA(points$Start)) {
    at <- match(points$SetID, set_order)
    return(list(at = at, shade = shade, scale = ggplot2::scale_x_continuous("Set")))
  }
  middle <- points$Start / 2e6 + points$End / 2e6
  chromosomes <- unique(as.character(points$Chr))
  if (length(chromosomes) == 1) {
    scale <- ggplot2::scale_x_continuous(paste("Position on chromosome", chromosomes, "(Mb)"),
                                         guide = ggplot2::guide_axis(check.overlap = TRUE))
    return(list(at = middle, shade = shade, scale = scale))
  }
  numbers <- suppressWarnings(as.double(sub("^chr", "", chromosomes, ignore.case = TRUE)))
  chromosomes <- chromosomes[order(numbers, chromosomes, method = "radix")]
  chr <- match(as.character(points$Chr), chromosomes)
  first <- tapply(middle, chr, min)
  spans <- tapply(middle, chr, max) - first
  starts <- cumsum(spans + max(sum(spans), 1) / 200) - spans
  scale <- ggplot2::scale_x_continuous("Chromosome", breaks = as.vector(starts + spans / 2),
                                       minor_breaks = NULL, labels = chromosomes,
                                       guide = ggplot2::guide_axis(check.overlap = TRUE))
  list(at = as.vector(middle + (starts - first)[chr]), shade = chr %% 2 == 1, scale = scale)
}
