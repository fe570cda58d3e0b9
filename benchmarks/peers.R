# Microseconds for a Bayes factor from F, and for a replicate of three workloads. Needs the packages SimDesign and BayesFactor.
suppressMessages({library(SimDesign); library(BayesFactor)})

time_each <- function(workload, peer, replicates, job) {
  cat(workload, peer, 1e6 * system.time(job(replicates))[["elapsed"]] / replicates, "\n")
}
jzs <- function(t, n) suppressMessages(ttest.tstat(t, n, n))$bf

time_each("z", "SimDesign", 1e4, function(replicates) {
  runSimulation(
    design = createDesign(spread = c(1, sqrt(1001))), replications = replicates / 2,
    generate = function(condition, fixed_objects) abs(rnorm(1, 0, condition$spread)),
    analyse = function(condition, dat, fixed_objects) c(lindley = 1 * (dat >= 1.96 && dat < 2.63)),
    summarise = function(condition, results, fixed_objects) colMeans(results),
    save = FALSE, verbose = FALSE
  )
})

time_each("t", "BayesFactor", 400, function(replicates) {
  sapply(rt(replicates, 398, rep(c(0, 3), replicates / 2)), jzs, n = 200)
})

time_each("jzs-from-f", "BayesFactor", 400, function(replicates) {
  f <- 2 * rf(replicates, 3, 96)
  sapply(3 * f / (3 * f + 96), function(r2) linearReg.R2stat(N = 100, p = 3, R2 = r2)$bf)
})

time_each("sequential", "BayesFactor", 30, function(replicates) {
  set.seed(1)
  for (effect in rep(c(0, 0.5), replicates / 2)) {
    treated <- rnorm(500, effect)
    control <- rnorm(500)
    for (n in 20:500) {
      t <- (mean(treated[1:n]) - mean(control[1:n])) / sqrt((var(treated[1:n]) + var(control[1:n])) / n)
      if (abs(jzs(t, n)) >= log(6)) break
    }
  }
})
