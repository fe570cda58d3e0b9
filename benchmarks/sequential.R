# Milliseconds for a design's boundaries, power and expected n, and the last design's power. Needs gsDesign.
# It takes the shortest way: the function gsDesign would also solve for n, and gsProbability, which checks
# its arguments and calls gsprob, refuses more than 30 looks.
suppressMessages(library(gsDesign))

arguments <- as.numeric(commandArgs(trailingOnly = TRUE))
looks <- arguments[1]
drift <- arguments[2]
alphas <- arguments[-(1:2)]
fractions <- seq_len(looks) / looks
no_futility <- rep(-20, looks)

design <- function(alpha) {
  due <- diff(c(0, sfLDOF(alpha, fractions)$spend))
  bounds <- gsBound1(theta = 0, I = fractions, a = no_futility, probhi = due)$b
  gsDesign:::gsprob(theta = c(0, drift), I = fractions, a = no_futility, b = bounds)
}

seconds <- min(replicate(2, system.time(lapply(alphas, design))[["user.self"]]))
cat(1000 * seconds / length(alphas), sum(design(tail(alphas, 1))$probhi[, 2]), "\n")
