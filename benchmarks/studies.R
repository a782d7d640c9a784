# R's side of studies.py: Rscript studies.R TASK FOLDER reads data.csv there, and writes its time and its answers.
suppressPackageStartupMessages({
  library(survival)
  library(riskRegression)
  library(metafor)
})
data.table::setDTthreads(1)
arguments <- commandArgs(trailingOnly = TRUE)
d <- as.data.frame(data.table::fread(file.path(arguments[2], "data.csv")))

score <- function(rows, risk) {
  Score(list(model = risk), Hist(duration, event) ~ 1, data = rows, times = 1, cause = 1, summary = "ipa")
}
task <- switch(arguments[1],
  centres = function() {
    aucs <- do.call(rbind, lapply(split(d, d$centre), function(rows) score(rows, rows$risk)$AUC$score))
    plogis(rma(qlogis(aucs$AUC), sei = aucs$se / (aucs$AUC * (1 - aucs$AUC)), test = "knha")$b[1])
  },
  imputations = function() {
    plogis(mean(sapply(d[startsWith(names(d), "risk")], function(risk) qlogis(score(d, risk)$AUC$score$AUC))))
  }
)
seconds <- replicate(2, system.time(answer <<- task())[["elapsed"]])
writeBin(c(min(seconds), answer), file.path(arguments[2], "answer.bin"))
