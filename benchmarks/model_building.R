# R's side of model_building.py: Rscript model_building.R FOLDER reads two tables there, and writes times and answers.
suppressPackageStartupMessages({
  library(survival)
  library(prodlim)
  library(rms)
  library(riskRegression)
})
data.table::setDTthreads(1)
folder <- commandArgs(trailingOnly = TRUE)[1]
control <- coxph.control(timefix = FALSE)
race <- function(name, task, answer) {
  seconds <- c()
  while (length(seconds) < 5 && sum(seconds) < 3) seconds <- c(seconds, system.time(result <- task())[["elapsed"]])
  writeBin(c(min(seconds), as.numeric(answer(result))), file.path(folder, paste0(name, ".bin")))
  invisible(result)
}

d <- read.csv(file.path(folder, "large.csv"))
formula <- Surv(duration, event == 1) ~ rcs(x0, 4) * sex + x1 + x2 + x3 + strata(centre)
fit <- race("fit", function() coxph(formula, d, control = control), coef)
race("zph", function() cox.zph(fit), function(test) test$table[, "chisq"])

small <- read.csv(file.path(folder, "small.csv"))
csc <- CSC(Hist(duration, event) ~ x0 + x1 + x2 + x3 + sex, data = small, control = control)
race("intervals", function() predict(csc, small[1:200, ], times = 1, cause = 1, se = TRUE), function(p) p$absRisk.se)
