"""R code that makes glmnet return a candidate's numbers.

It is written for the matrix `x`, the response `y`, and `weights` and `offset` where there are any.
It holds only numbers and fixed words, never a user's text.
"""

from dataclasses import dataclass

import numpy as np

from parity.model.arrays import Array, is_sparse
from parity.model.columns import moments
from parity.model.problem import INTERCEPT, Problem
from parity.model.queries import CvOptions
from parity.oracle.convergence import ADVISED_THRESH, TIGHT_MAXIT

#: glmnet 5's `control` for a fit at the optimum.
TIGHT = f"list(thresh = {ADVISED_THRESH:g}, maxit = {TIGHT_MAXIT:g})"


@dataclass(frozen=True, eq=False)
class RCall:
    """How the call differs from the plain one for a problem."""

    x: str = "x"
    y: str = "y"
    weights: str = "weights"
    #: The penalty's column scales, (p,), and its factors where they are not glmnet's.
    scale: Array | None = None
    factors: Array | None = None
    #: The slopes are reported times these, and the intercept at this point of x.
    units: Array | float = 1.0
    centre: Array | float = 0.0
    negated: bool = False
    #: Read off glmnet's own path; and at glmnet's default convergence.
    looked_up: bool = False
    default: bool = False


def code(call: RCall, problem: Problem, lambdas: Array) -> str:
    """Empty where glmnet has no such call."""
    options, family = problem.options, problem.family
    ones = problem.names[-1] is INTERCEPT
    among = slice(problem.p - ones)
    if is_sparse(problem.x) or options.strata is not None or (ones and problem.k > 1):
        return ""
    varies = ~problem.moments.constant
    sd = np.where(varies, problem.moments.sd, 1)
    scale = np.where(varies, sd if options.standardize else 1, 1)
    scale = scale if call.scale is None else call.scale
    units = np.append(np.broadcast_to(call.units, problem.p - ones), [1.0] * ones)
    kept_constant = (~varies & (problem.penalty.lower < problem.penalty.upper)).any()
    standardize = not kept_constant and _equal(scale[varies], sd[varies])
    divisor = units if standardize else np.where(varies, scale, 1)
    after = np.where(varies, units / divisor, 1)
    if np.any(divisor <= 0) or (problem.k > 1 and (call.negated or not _equal(after, 1))):
        return ""
    x = _scaled(call, problem.x[:, among], divisor[among])
    arguments = {"x": f"cbind(1, {x})" if ones else x, "y": call.y}
    arguments["family"] = _family(options.family, family.is_object)
    alpha = options.alpha
    if ones:
        alpha, lambdas = _with_a_row_of_zeros(problem, lambdas)
    arguments["alpha"] = _numbers(alpha)
    arguments |= {} if call.looked_up else {"lambda": _numbers(lambdas)}
    arguments |= {} if standardize else {"standardize": "FALSE"}
    arguments |= _options(call, problem, divisor, ones)
    if kept_constant:
        if not ones or family.y.ndim > 1 or options.offset is not None:
            return ""
        # glmnet leaves out a constant column. A row of zeros makes it vary, and pulls on nothing.
        arguments |= {"x": f"rbind({arguments['x']}, 0)", "y": f"c({call.y}, {call.y}[1])"}
        arguments |= {"weights": f"c({call.weights}, 1)"} if "weights" in arguments else {}
    if not call.default:
        arguments["control"] = TIGHT
    lookup = f", s = {_numbers(lambdas)}" if call.looked_up else ""
    text = f"{'-' * call.negated}coef(glmnet({_listed(arguments)}){lookup})"
    if ones:
        text, after = f"{text}[-1, ]", np.roll(after, 1)
    elif family.has_intercept:
        after = np.append(1, after)
    return text if _equal(after, 1) else f"{text} * {_numbers(after)}"


def _with_a_row_of_zeros(problem: Problem, lambdas: Array) -> tuple[float, Array]:
    """alpha and the lambdas, where the loss is a mean over one more row and has no intercept."""
    family, alpha = problem.family, problem.options.alpha
    share, ridge = family.total_weight / (family.total_weight + 1), 1 - alpha
    if problem.options.family == "gaussian":  # glmnet then scales y about zero
        mean_square = share * (family.w @ family.y**2) + (1 - share) * family.y[0] ** 2
        ridge *= float(np.sqrt(mean_square) / family.ridge_scale)
    return alpha / (alpha + ridge), lambdas * share * (alpha + ridge)


def cv_code(problem: Problem, folds: CvOptions, given: Problem) -> str:
    """The call of cv.glmnet, where `foldid` holds the folds. `given` is the problem as asked."""
    options = problem.options
    if options.strata is not None:
        return ""
    arguments = {"family": _family(options.family, problem.family.is_object)}
    arguments |= {"alpha": _numbers(options.alpha), "foldid": "foldid"}
    arguments |= {} if options.standardize else {"standardize": "FALSE"}
    arguments |= _options(RCall(), problem, np.ones(problem.p), ones=False)
    path = {name: getattr(given.options, name) for name in ("nlambda", "lambda_min_ratio")}
    path = {
        k.replace("_", "."): _numbers(v) for k, v in path.items() if k in given.options.changed()
    }
    if options.lambdas is None:
        arguments |= path
    elif given.options.lambdas is None:  # the lambdas of the fit to all the rows
        whole = _listed({name: text for name, text in arguments.items() if name != "foldid"} | path)
        arguments["lambda"] = f"glmnet(x, y, {whole})$lambda"
    else:
        arguments["lambda"] = _numbers(options.lambdas)
    for name, value in folds.changed().items():
        if name != "foldid":
            arguments[name.replace("_", ".")] = "FALSE" if value is False else f'"{value}"'
    return f"cv.glmnet(x, y, {_listed(arguments)}, control = {TIGHT})"


def _listed(arguments: dict[str, str]) -> str:
    return ", ".join(v if k in ("x", "y") else f"{k} = {v}" for k, v in arguments.items() if v)


def _options(call: RCall, problem: Problem, divisor: Array, ones: bool) -> dict[str, str]:
    options, changed = problem.options, problem.options.changed()
    found = {"weights": call.weights, "offset": "offset", "intercept": "FALSE"}
    found |= {"standardize_response": "TRUE", "type_multinomial": '"grouped"'}
    found = {name: text for name, text in found.items() if name in changed}
    if options.family == "cox":  # left out, it draws a notice that the default will change
        found["cox_ties"] = f'"{options.cox_ties}"'
    factors = options.penalty_factor if call.factors is None else call.factors
    if factors is not None and np.ptp(factors) != 0:
        found["penalty_factor"] = _numbers(np.roll(factors, ones))
    for name in changed.keys() & {"lower_limits", "upper_limits"}:
        limits = np.append(changed[name], [np.inf if "upper" in name else -np.inf] * ones)
        found[name] = _numbers(np.roll(limits * divisor, ones))
    if options.exclude:
        found["exclude"] = _numbers(np.add(options.exclude, 1 + ones))
    return {name.replace("_", "."): text for name, text in sorted(found.items())}


def _scaled(call: RCall, x: Array, divisor: Array) -> str:
    centred = np.any(call.centre)
    if _equal(divisor, 1) and not centred:
        return call.x
    own = moments(x, np.full(len(x), 1 / len(x)), ())
    centre = "FALSE" if not centred else "TRUE" if _equal(call.centre, own.mean) else ""
    if _equal(divisor, own.sd * np.sqrt(len(x) / (len(x) - 1))):
        by = "TRUE" if centre == "TRUE" else f"apply({call.x}, 2, sd)"
    elif _equal(divisor, own.sd):
        by = f"apply({call.x}, 2, sd) * sqrt(1 - 1 / nrow(x))"
    else:
        by = "FALSE" if _equal(divisor, 1) else _numbers(divisor)
    centre = centre or _numbers(np.broadcast_to(call.centre, len(divisor)))
    return f"scale({call.x})" if centre == by == "TRUE" else f"scale({call.x}, {centre}, {by})"


def _family(spelling: str, is_object: bool) -> str:
    """The spelling was parsed and written anew, so it is no user's text."""
    if is_object:
        return "MASS::" * spelling.startswith("negative") + spelling
    return "" if spelling == "gaussian" else f'"{spelling}"'


def _equal(a: Array | float, b: Array | float) -> bool:
    return bool(np.allclose(a, b, rtol=1e-10, atol=0))


def _numbers(values: Array | float) -> str:
    texts = [f"{value:.10g}".replace("inf", "Inf") for value in np.ravel(values).tolist()]
    return texts[0] if len(texts) == 1 else f"c({', '.join(texts)})"
