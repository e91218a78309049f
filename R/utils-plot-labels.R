# Labels that keep clear of each other and of the points. They are placed when the plot is drawn,
# because only then is the panel's size known.

# The plot's points come best first, and those with no name have a label of NA.
apart_labels <- function(mapping) {
  geom <- ggplot2::ggproto(NULL, ggplot2::Geom, required_aes = c("x", "y", "label"),
    handle_na = function(data, params) data,
    draw_panel = function(data, panel_params, coord) {
      grid::gTree(points = coord$transform(data, panel_params), cl = "genokern_labels",
                  gp = grid::gpar(fontsize = 8))
    }
  )
  ggplot2::layer(geom, "identity", NULL, mapping, "identity", show.legend = FALSE)
}

#' @importFrom grid makeContent
#' @export
makeContent.genokern_labels <- function(x) {
  mm <- function(size, axis) grid::convertUnit(size, "mm", axis, "dimension", valueOnly = TRUE)
  panel <- c(mm(grid::unit(1, "npc"), "x"), mm(grid::unit(1, "npc"), "y"))
  points <- cbind(x$points$x * panel[1], x$points$y * panel[2])
  named <- which(!is.na(x$points$label))
  if (length(named) == 0) return(x)
  labels <- x$points$label[named]
  sizes <- cbind(mm(grid::stringWidth(labels), "x") + 1, mm(grid::unit(1.1, "char"), "y"))
  centres <- label_centres(points, named, sizes, panel)
  shown <- which(!is.na(centres[, 1]))
  if (length(shown) == 0) return(x)
  from <- points[named[shown], , drop = FALSE]
  centres <- centres[shown, , drop = FALSE]
  to <- pmin(pmax(from, centres - sizes[shown, ] / 2), centres + sizes[shown, ] / 2)
  grid::setChildren(x, grid::gList(
    grid::segmentsGrob(from[, 1], from[, 2], to[, 1], to[, 2], "mm",
                       gp = grid::gpar(col = "grey60", lwd = 0.6)),
    grid::textGrob(labels[shown], centres[, 1], centres[, 2], default.units = "mm")
  ))
}

# For each named point in turn, the nearest free place in the panel, or NA. All are in millimetres.
label_centres <- function(points, named, sizes, panel) {
  taken <- unique(cbind(round(2 * points) / 2, 1.8, 1.8))
  steps <- expand.grid(x = c(0, 1, -1, 2, -2, 3, -3), y = c(1:8, 0:-8))
  steps <- steps[order(abs(steps$x) * 1.2 + abs(steps$y - 0.6)), ]
  centres <- matrix(NA_real_, length(named), 2)
  for (k in seq_along(named)) {
    size <- sizes[k, ]
    across <- points[named[k], 1] + steps$x * (size[1] / 2 + 1.3)
    up <- points[named[k], 2] + steps$y * (size[2] / 2 + 1.3)
    is_free <- function(at) {
      inside <- all(at >= size / 2 & at <= panel - size / 2)
      inside && !any(abs(taken[, 1] - at[1]) < (taken[, 3] + size[1]) / 2 &
                       abs(taken[, 2] - at[2]) < (taken[, 4] + size[2]) / 2)
    }
    centre <- Find(is_free, Map(c, across, up))
    if (is.null(centre)) next
    centres[k, ] <- centre
    taken <- rbind(taken, c(centre, size))
  }
  centres
}
