# The peer of `firstevent validate`: Rscript command_line.R FILE scores the column `risk`, draws its calibration,
# and writes the AUC, Brier score and IPA to scores.txt.
suppressPackageStartupMessages({
  library(data.table)
  library(prodlim)
  library(survival)
  library(riskRegression)
})
setDTthreads(1)
d <- fread(commandArgs(trailingOnly = TRUE)[1], select = c("duration", "event", "risk"))
score <- Score(list(risk = d$risk), Hist(duration, event) ~ 1, data = d, times = 1, cause = 1,
               metrics = c("auc", "brier"), summary = "ipa", plots = "calibration")
svg("calibration.svg")
plotCalibration(score, times = 1, method = "quantile", cens.method = "local")
invisible(dev.off())
brier <- score$Brier$score[model == "risk"]
write(format(c(score$AUC$score$AUC, brier$Brier, brier$IPA), digits = 15), "scores.txt")
