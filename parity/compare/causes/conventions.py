"""Real packages' objectives, each as the forms in which it departs from glmnet.

They are taken from each package's documentation. A convention has no free constant, and all its
forms together cost little more than one does, so one lambda and a slope or two can confirm it.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

from parity.errors import InputError

RAW, SD, N_MINUS_1 = "column-scale/none", "column-scale/always", "column-scale/n-1"
SUMMED, TEXTBOOK, BIAS = "lambda-scale/1/n", "ridge-scale/s_y", "intercept/penalised"
DUMMIES = "column-scale/dummies"
LOOKUP = "lambda-lookup/looked-up convergence/glmnet-default"
#: What a scaler in front of a model adds, and its cost. Few users convert the coefficients back.
_SCALERS = {
    f"{SD} coefficient-scale/x": 0.0,
    f"{SD} {N_MINUS_1} coefficient-scale/x": 0.3,
    f"{SD} {N_MINUS_1}": 1.0,
    SD: 1.0,
    f"{DUMMIES} coefficient-scale/numbers": 0.3,
    "column-scale/range coefficient-scale/range": 0.3,
}
#: The cost of a scaler that does not centre, with the coefficients converted back. Only a
#: penalised intercept tells it from one that does.
_UNCENTRED = _SCALERS[SD] + 0.5
#: Whoever gives C or cost in place of lambda has its inverse.
_INVERSE = "lambda-scale/inverse"


@dataclass(frozen=True)
class Convention:
    package: str
    model: str
    families: str
    forms: str
    #: Its call at a tight tolerance. The fields are the strength {lam} and its {inverse}, the
    #: {mix}, and the strengths {l1} and {l2} apart.
    call: str = ""
    #: The values of alpha that it has, if not all.
    alphas: tuple[float, ...] = ()
    #: The largest KKT residual that its solver leaves at its defaults.
    looseness: float = 0.0
    #: Forms that it shows for some data or lambdas only.
    sometimes: str = ""
    #: False where it is from the documentation alone, and has not been run.
    run: bool = True
    #: For a variant: whether a scaler comes first, and what the variation costs.
    scaled: bool = False
    cost: float = 0.0
    #: Whether it penalises raw columns, which `forms` do not show once cut down to one case.
    raw: bool = False

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(self.forms.split())

    @cached_property
    def allowed(self) -> frozenset[str]:
        return self.keys | frozenset(self.sometimes.split())

    @property
    def standardises(self) -> bool:
        """Whether the package scales the columns itself."""
        return not (self.scaled or self.raw)

    @property
    def name(self) -> str:
        name = f"{self.package}'s {self.model}" if self.model else self.package
        name += " on scaled columns" * self.scaled
        return name if self.run else f"{name} (by its documentation)"


_GLMS, _ALL = "gaussian binomial poisson", "gaussian binomial poisson multinomial cox"
_CLASSES, _ONE_VS_REST = "binomial multinomial", "class-coding/one-vs-rest"
_C = Convention
# fmt: off
CONVENTIONS = (
    _C("scikit-learn", "Lasso and ElasticNet", "gaussian", f"{RAW} {TEXTBOOK}",
       "ElasticNet(alpha={lam}, l1_ratio={mix}, tol=1e-12, max_iter=10**6)",
       looseness=5e-3, sometimes="intercept/omitted"),
    _C("scikit-learn", "Ridge", "gaussian", f"{RAW} {SUMMED} {TEXTBOOK}",
       "Ridge(alpha={lam})", (0,), sometimes="intercept/omitted"),
    _C("scikit-learn", "LogisticRegression", _CLASSES, f"{RAW} {SUMMED}",
       "LogisticRegression(C={inverse}, l1_ratio={mix}, solver='saga', tol=1e-12, max_iter=10**6)",
       looseness=0.05),
    _C("scikit-learn", "liblinear solver", _CLASSES, f"{RAW} {SUMMED} {BIAS}",
       "LogisticRegression(C={inverse}, l1_ratio={mix}, solver='saga', tol=1e-12, max_iter=10**6)",
       (0, 1), 0.05, _ONE_VS_REST),
    _C("scikit-learn", "PoissonRegressor", "poisson", RAW,
       "PoissonRegressor(alpha={lam}, solver='newton-cholesky', tol=1e-12)", (0,), 0.05),
    _C("statsmodels", "fit_regularized", _GLMS, f"{RAW} {TEXTBOOK} {BIAS}",
       "fit_regularized(alpha=[0] + [{lam}] * x.shape[1], L1_wt={mix}, zero_tol=0, "
       "cnvrg_tol=1e-12, maxiter=10**5)", looseness=0.05),
    _C("statsmodels", "Logit and Poisson", "binomial poisson", f"{RAW} {SUMMED} {BIAS}",
       "fit_regularized(alpha=[0] + [{lam}] * x.shape[1], acc=1e-14, maxiter=10**5)", (1,), 1e-3),
    _C("LiblineaR", "", _CLASSES, f"{RAW} {SUMMED} {BIAS}",
       "LiblineaR(x, y, type, cost = {inverse}, bias = 1000, epsilon = 1e-12), whose Bias times "
       "1000 is the intercept",
       (0, 1), 0.05, f"class-coding/flipped {_ONE_VS_REST}"),
    _C("lars", "", "gaussian", f"{SD} column-scale/unit-norm {SUMMED}",
       'coef(lars(x, y), s = {lam}, mode = "lambda")', (1,)),
    _C("penalized", "", "gaussian binomial poisson cox", f"{RAW} {SUMMED} {TEXTBOOK}",
       "penalized(y, x, lambda1 = {l1}, lambda2 = {l2})", looseness=1e-4,
       sometimes="ignored-option/ties"),
    _C("rms", "lrm", "binomial", f"{SD} {N_MINUS_1} {SUMMED}", "lrm(y ~ x, penalty = {lam})",
       (0,), 1e-4),
    _C("rms", "ols", "gaussian", f"{SD} {N_MINUS_1} {SUMMED} {TEXTBOOK}",
       "ols(y ~ x, penalty = {lam})", (0,)),
    _C("MASS", "lm.ridge", "gaussian", f"{SD} {SUMMED} {TEXTBOOK}",
       "lm.ridge(y ~ x, lambda = {lam})", (0,)),
    _C("ncvreg", "", "gaussian", f"{SD} {TEXTBOOK}",
       'ncvreg(x, y, penalty = "lasso", alpha = {mix}, lambda = {lam}, eps = 1e-12)',
       looseness=1e-3, run=False),
    _C("nnet", "multinom", "binomial", f"{RAW} lambda-scale/2/n {BIAS}", "", (0,), 5e-3),
    _C("nnet", "multinom", "multinomial", "class-coding/reference", "", looseness=5e-3),
    _C("caret", "preProcess", _ALL, "coefficient-scale/x", sometimes=LOOKUP),
    _C("tidymodels", "step_normalize", _ALL, "coefficient-scale/x", sometimes=LOOKUP),
    _C("tidymodels", "step_normalize", _ALL, "coefficient-scale/numbers", sometimes=LOOKUP),
    _C("Spark", "LinearRegression", "gaussian", SD, looseness=5e-3),
    _C("Spark", "LogisticRegression", _CLASSES, f"{SD} {N_MINUS_1}",
       "LogisticRegression(regParam={lam}, elasticNetParam={mix}, tol=1e-14, maxIter=10**5)",
       looseness=5e-3),
    _C("H2O", "GLM", f"{_GLMS} multinomial", f"{SD} {N_MINUS_1} {TEXTBOOK}",
       "H2OGeneralizedLinearEstimator(lambda_={lam}, alpha={mix}, beta_epsilon=1e-12, "
       "objective_epsilon=1e-14, gradient_epsilon=1e-12)", looseness=5e-3, run=False),
    _C("MATLAB", "lasso and lassoglm", _GLMS, f"{SD} {TEXTBOOK}",
       "lasso(x, y, Lambda={lam}, Alpha={mix}, RelTol=1e-12)", looseness=1e-3, run=False),
    _C("MATLAB", "ridge", "gaussian", f"{SD} {N_MINUS_1} {SUMMED} {TEXTBOOK}",
       "ridge(y, x, {lam}, 0)", (0,), sometimes="coefficient-scale/x", run=False),
    _C("scikit-survival", "CoxnetSurvivalAnalysis", "cox", RAW,
       "CoxnetSurvivalAnalysis(alphas=[{lam}], l1_ratio={mix}, tol=1e-20)", looseness=5e-3),
    _C("scikit-survival", "CoxPHSurvivalAnalysis", "cox", f"{RAW} {SUMMED}",
       "CoxPHSurvivalAnalysis(alpha={lam})", (0,), 1e-5),
    _C("lifelines", "CoxPHFitter", "cox", f"{SD} {N_MINUS_1}", "", looseness=1e-3,
       sometimes="ignored-option/ties"),
)
# fmt: on
_ALIASES = {"sklearn": "scikit-learn", "sksurv": "scikit-survival", "pyspark": "Spark"}
_ALIASES |= {"parsnip": "tidymodels", "lm.ridge": "MASS"}
#: The packages that a name for the intercept points to.
BY_INTERCEPT = {"Bias": "LiblineaR", "const": "statsmodels", "Intercept": "rms"}
PACKAGES = tuple(dict.fromkeys(convention.package for convention in CONVENTIONS))


def package_named(name: str) -> str:
    known = {package.casefold(): package for package in PACKAGES} | _ALIASES
    if found := known.get(name.casefold()):
        return found
    close = get_close_matches(name.casefold(), known, n=1)
    hint = f"did you mean {known[close[0]]!r}?" if close else f"they are {', '.join(PACKAGES)}"
    raise InputError(f"{name[:100]!r} is not a package whose conventions are known; {hint}")


def applying(
    family: str, alpha: float, acting: Collection[str], package: str | None = None
) -> list[Convention]:
    """The conventions that a fit could follow, cut to the forms that would act in it."""
    return [
        replace(
            variant,
            forms=" ".join(key for key in variant.forms.split() if key in acting),
            raw=RAW in variant.keys,
        )
        for convention in CONVENTIONS
        if family in convention.families.split() and alpha in (convention.alphas or (alpha,))
        if package in (None, convention.package)
        for variant in _variants(convention)
        # Without dummies, that scaler is the standard one. Cut down, it would pass for a rare one,
        # which neither centres nor shows in the coefficients, at the cost of a common one.
        if DUMMIES in acting or DUMMIES not in variant.keys
    ]


def _variants(convention: Convention) -> list[Convention]:
    found = [convention]
    for scaler, cost in _SCALERS.items() if RAW in convention.keys else ():
        forms = convention.forms.replace(RAW, scaler)
        if scaler.startswith(SD):  # it centres too
            forms = forms.replace(BIAS, BIAS + ("-centred" if "/x" in scaler else "-converted"))
        found.append(replace(convention, forms=forms, scaled=True, cost=cost))
    if {RAW, BIAS} <= convention.keys:
        forms = convention.forms.replace(RAW, SD)
        found.append(replace(convention, forms=forms, scaled=True, cost=_UNCENTRED))
    if "{inverse}" in convention.call:
        found += [
            replace(c, forms=c.forms.replace(SUMMED, _INVERSE), cost=c.cost + 0.5) for c in found
        ]
    return found
