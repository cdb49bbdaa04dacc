# A Gaussian elastic net in base R, which answers parity's command protocol (docs/protocol.md):
#
#     parity check --impl "cmd:Rscript examples/protocol/elastic_net.R"

# Minimise b'Hb/2 - c'b + sum(l1 |b|) from b, by Newton steps on the nonzero coefficients.
minimise <- function(hessian, cross, l1, b) {
  for (round in 1:10000) {
    pull <- drop(cross - hessian %*% b)
    signs <- sign(b)
    if (all(abs(pull - l1 * signs)[b != 0] < 1e-13)) {
      excess <- (abs(pull) - l1) * (b == 0)
      if (max(excess) < 1e-13) return(b)
      signs[which.max(excess)] <- sign(pull[which.max(excess)])
    }
    on <- which(signs != 0)
    # The small diagonal term only shortens the step where the columns are collinear.
    step <- solve(hessian[on, on] + diag(1e-12, length(on)), (pull - l1 * signs)[on], tol = 0)
    room <- ifelse(b[on] * step < 0, -b[on] / step, Inf)
    size <- min(1, room)
    b[on] <- ifelse(room == size, 0, b[on] + size * step)
  }
  stop("no convergence")
}

# One row for each lambda: lambda, the intercept, the coefficients.
elastic_net <- function(x, y, w, alpha, lambdas, standardize) {
  w <- w / sum(w)
  used <- apply(x[w > 0, , drop = FALSE], 2, function(column) any(column != column[1]))
  means <- colSums(w * x)
  z <- sweep(x, 2, means)[, used, drop = FALSE]
  sds <- sqrt(colSums(w * z^2))
  z <- sweep(z, 2, sds, "/")
  y_mean <- sum(w * y)
  y_sd <- sqrt(sum(w * (y - y_mean)^2))
  gram <- crossprod(z, w * z)
  cross <- crossprod(z, w * (y - y_mean) / y_sd)
  scales <- if (standardize) rep(1, ncol(z)) else 1 / sds
  b <- numeric(ncol(z))
  rows <- NULL
  for (lambda in lambdas) {
    strength <- lambda / y_sd # glmnet penalises the fit to y / sd(y)
    ridge <- diag(strength * (1 - alpha) * scales^2, ncol(z))
    b <- minimise(gram + ridge, cross, strength * alpha * scales, b)
    coefs <- replace(numeric(ncol(x)), used, b * y_sd / sds)
    rows <- rbind(rows, c(lambda, y_mean - sum(means * coefs), coefs))
  }
  rows
}

# The protocol ---------------------------------------------------------------------------------

answer <- function(folder) {
  path <- function(name) file.path(folder, name)
  numbers <- function(name) scan(path(name), sep = ",", quiet = TRUE)
  if (readLines(path("family.csv")) != "gaussian") {
    return(writeLines("only the Gaussian family is written", path("unsupported.txt")))
  }
  y <- numbers("y.csv")
  x <- matrix(numbers("x.csv"), nrow = length(y), byrow = TRUE)
  w <- if (file.exists(path("weights.csv"))) numbers("weights.csv") else rep(1, length(y))
  rows <- elastic_net(
    x, y, w, numbers("alpha.csv"), numbers("lambdas.csv"), numbers("standardize.csv") == 1
  )
  lines <- apply(rows, 1, function(row) paste(sprintf("%.17g", row), collapse = ","))
  writeLines(lines, path("result.csv"))
}

say <- function(...) {
  writeLines(paste(...))
  flush(stdout())
}

say("parity-protocol 1 takes family alpha lambdas standardize weights")
requests <- file("stdin", "r")
while (length(folder <- readLines(requests, n = 1))) {
  tryCatch(answer(folder), error = function(e) {
    writeLines(conditionMessage(e), file.path(folder, "error.txt"))
  })
  say("parity-done", folder)
}
