# glmnet's side of lasso.py: Rscript lasso.R FOLDER reads the data and penalties there, and writes its time and path.
suppressPackageStartupMessages(library(glmnet))
folder <- commandArgs(trailingOnly = TRUE)[1]
read <- function(name) readBin(file.path(folder, name), "double", file.size(file.path(folder, name)) / 8)
flat <- read("data.bin")
table <- matrix(flat[-1], nrow = flat[1], byrow = TRUE)
X <- table[, -(1:2)]
y <- survival::Surv(table[, 1], table[, 2] == 1)
lambda <- read("lambdas.bin")
seconds <- c()
while (length(seconds) < 15 && sum(seconds) < 3) {
  start <- Sys.time()
  fit <- glmnet(X, y, family = "cox", lambda = lambda, cox.ties = "breslow")
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(c(min(seconds), as.numeric(as.matrix(coef(fit)))), file.path(folder, "answer.bin"))
