"""Times one peer on the benchmark's problems, in that peer's own interpreter.

    python solver_peers.py PEER FOLDER SEED DATA

For each FOLDER/N.npy, which holds the lambdas of problem N, it writes FOLDER/N-PEER.npz. Every
peer runs at its default convergence. Those that do not standardise are timed with that step.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.sparse import issparse
from solver_problems import problems

R_CODE = """
suppressPackageStartupMessages(library(glmnet))
function(x, y, family, alpha, grouped, foldid, batch) {
  family <- switch(family, "binomial(link=probit)" = binomial("probit"),
                   "Gamma(link=log)" = Gamma("log"), family)
  if (identical(family, "cox")) y <- survival::Surv(y[, 1], y[, 2]) else y <- drop(y)
  type <- if (grouped) "grouped" else "ungrouped"
  run <- function() {
    if (length(foldid)) cv.glmnet(x, y, alpha = alpha, foldid = foldid)$glmnet.fit
    else glmnet(x, y, family, alpha = alpha, type.multinomial = type)
  }
  clock <- function() sum(proc.time()[1:2])
  times <- c()
  first <- clock()
  while (length(times) < 3 && clock() - first < 2) {
    start <- clock()
    runs <- 0
    while (clock() - start < batch) {
      fit <- suppressWarnings(run())
      runs <- runs + 1
    }
    times <- c(times, (clock() - start) / runs)
  }
  beta <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  list(min(times), fit$lambda, if (is.null(fit$a0)) 0 * fit$lambda else as.numeric(fit$a0),
       unlist(lapply(beta, as.numeric), use.names = FALSE))
}
"""
#: A short fit is repeated for this many seconds and averaged, since R's clock is coarse.
BATCH = 0.08


def fastest(run):
    """The CPU time of `run` in the best of three batches, or of those in 2 s; and its result."""
    clock, times, first = time.process_time, [], time.process_time()
    while len(times) < 3 and clock() - first < 2:
        start, runs = clock(), 0
        while clock() - start < BATCH:
            result, runs = run(), runs + 1
        times.append((clock() - start) / runs)
    return min(times), result


def glmnet(spec, x, y, _):
    from rpy2 import robjects as ro
    from rpy2.robjects.numpy2ri import numpy2rpy

    if issparse(x):
        i, p = (numpy2rpy(index.astype(np.int32)) for index in (x.indices, x.indptr))
        build = ro.r("function(i, p, x, n) Matrix::sparseMatrix(i + 1, p = p, x = c(x), dims = n)")
        matrix = build(i, p, numpy2rpy(x.data), ro.IntVector(x.shape))
    else:
        matrix = numpy2rpy(x)
    family, grouped = spec.options["family"], spec.family == "grouped"
    foldid = ro.IntVector(spec.foldid.tolist() if spec.cv else [])
    response = numpy2rpy(y.reshape(len(y), -1))
    found = ro.r(R_CODE)(matrix, response, family, spec.alpha, grouped, foldid, BATCH)
    seconds, lambdas, intercepts, coefs = (np.array(part) for part in found)
    coefs = coefs.reshape(-1, len(lambdas), x.shape[1]).transpose(1, 0, 2)
    return seconds[0], (lambdas, intercepts.reshape(len(lambdas), -1), coefs)


def glmnet_rs(spec, x, y, _):
    import glmnetrs

    families = ["gaussian"] if spec.density else ["gaussian", "binomial", "poisson"]
    if spec.family not in families or spec.cv:
        return None
    seconds, fit = fastest(lambda: glmnetrs.glmnet(x, y, **spec.options))
    return seconds, (fit.lambda_, fit.a0[:, None], fit.beta.T[:, None])


def adelie(spec, x, y, lambdas):
    import adelie as ad

    families = {
        "gaussian": ad.glm.gaussian,
        "binomial": ad.glm.binomial,
        "poisson": ad.glm.poisson,
        "cox": lambda y: ad.glm.cox(0 * y[:, 0], *y.T.copy(), tie_method="breslow"),
    }
    if spec.family not in families or spec.cv or spec.density:
        return None

    def run():
        z, mean, sd = standardised(x)
        strength, mixing = textbook(spec, y)
        state = ad.grpnet(
            z, families[spec.family](y), alpha=mixing, lmda_path=lambdas * strength,
            intercept=spec.family != "cox", early_exit=False, progress_bar=False,
        )  # fmt: skip
        return state.intercepts, state.betas, mean, sd

    seconds, (levels, slopes, mean, sd) = fastest(run)
    coefs = slopes.toarray() / sd
    intercepts = (levels - coefs @ mean) * (spec.family != "cox")
    return seconds, (lambdas[: len(coefs)], intercepts[:, None], coefs[:, None])


def scikit_learn(spec, x, y, lambdas):
    from sklearn.linear_model import enet_path

    if spec.family != "gaussian" or spec.cv or spec.density or spec.alpha == 0:
        return None
    if spec.n >= 300 and spec.p >= 10 * spec.n:  # it would take as long as all the rest
        return None

    def run():
        z, mean, sd = standardised(x)
        strength, mixing = textbook(spec, y)
        return enet_path(z, y - y.mean(), l1_ratio=mixing, alphas=lambdas * strength)[1], mean, sd

    seconds, (slopes, mean, sd) = fastest(run)
    coefs = slopes.T / sd
    return seconds, (lambdas, (y.mean() - coefs @ mean)[:, None], coefs[:, None])


def standardised(x):
    mean = x.mean(axis=0)
    z = np.subtract(x, mean, order="F")
    sd = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
    z /= sd
    return z, mean, sd


def textbook(spec, y):
    """The multiplier of lambda, and the mixing, that state glmnet's objective the usual way."""
    strength = spec.alpha + (1 - spec.alpha) / (y.std() if spec.family == "gaussian" else 1)
    return strength, spec.alpha / strength


PEERS = {"glmnet": glmnet, "glmnet-rs": glmnet_rs, "adelie": adelie, "scikit-learn": scikit_learn}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, folder = sys.argv[1], Path(sys.argv[2])
    specs = problems(int(sys.argv[3]), Path(sys.argv[4]))
    for file in sorted(folder.glob("*.npy")):
        spec = specs[int(file.stem)]
        if peer != "glmnet" and spec.group.startswith("real"):
            continue
        if timed := PEERS[peer](spec, *spec.data(), np.load(file)):
            seconds, (lambdas, intercepts, coefs) = timed
            every = slice(len(lambdas) - 1, 0, -5)  # enough of the path to show its error
            np.savez(
                folder / f"{file.stem}-{peer}", seconds=seconds, lambdas=lambdas[every],
                intercepts=intercepts[every], coefs=coefs[every],
            )  # fmt: skip
