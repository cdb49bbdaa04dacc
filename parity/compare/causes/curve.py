"""A candidate's cross-validation scores, beside cv.glmnet's."""

from dataclasses import dataclass, replace

import numpy as np

from parity.candidates.answer import Answer
from parity.compare.comparison import Comparison
from parity.compare.loose import STEP
from parity.model.arrays import Array
from parity.model.problem import Problem
from parity.model.queries import CvOptions

#: Fits on other lambdas can leave this many times the error.
_LOOSER = 3


@dataclass(frozen=True, eq=False)
class Curve:
    """The arrays are (L,), at lambdas that both sides have."""

    problem: Problem
    folds: CvOptions
    tolerance: float
    lambdas: Array
    glmnet_cvm: Array
    glmnet_cvsd: Array
    cvm: Array
    cvsd: Array | None = None
    lambda_1se: float | None = None
    #: How far rounding may have moved `cvm` and `cvsd`.
    slack: tuple[Array | float, Array | float] = (0.0, 0.0)
    #: cvm and cvsd at glmnet's default convergence, where the candidate may be as loose.
    default: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, c: Comparison, loose: bool) -> "Curve | None":
        """None unless both sides have scores on one sequence of lambdas."""
        ours, theirs = c.answer.arrays, c.reference.answer.arrays
        if not (c.queries.cv and "cvm" in ours and "cvm" in theirs):
            return None
        names = ("cv_lambdas", "cvm", "cvsd")
        if len({ours[name].shape for name in names}) > 1 or ours["cvm"].ndim != 1:
            return None
        count = min(len(ours["cvm"]), len(theirs["cvm"]))
        (_, cvm, cvsd), (at, mean, error) = ([s[n][:count] for n in names] for s in (ours, theirs))
        chosen = float(ours["lambda_1se"].flat[0]) if count == len(ours["cvm"]) else None
        curve = cls(c.problem, c.queries.cv, c.tolerance, at, mean, error, cvm, cvsd, chosen)
        return curve.beside(c.reference.default) if loose else curve

    def beside(self, default: Answer | None) -> "Curve":
        """With default glmnet's scores at the nearest of its lambdas."""
        if not default or "cvm" not in default.arrays:
            return self
        arrays = default.arrays
        places = np.abs(arrays["cv_lambdas"][:, None] - self.lambdas).argmin(axis=0)
        return replace(self, default=(arrays["cvm"][places], arrays["cvsd"][places]))

    def loosened(self) -> "Curve | None":
        """With room for about the error that default glmnet's own scores have by each lambda."""
        if self.default is None:
            return None
        errors = np.abs(np.subtract(self.default, (self.glmnet_cvm, self.glmnet_cvsd)))
        room = _LOOSER * np.maximum.accumulate(errors, axis=1) + STEP * np.abs(self.glmnet_cvm) / 10
        return replace(self, slack=(self.slack[0] + room[0], self.slack[1] + room[1]))

    def differences(self, cvm: Array, cvsd: Array) -> Array:
        """(2, L): how far its scores and errors are from these, beyond rounding, over the score."""
        pairs = ((self.cvm, cvm), (cvsd if self.cvsd is None else self.cvsd, cvsd))
        apart = [np.abs(a - b) - slack for (a, b), slack in zip(pairs, self.slack, strict=True)]
        return np.maximum(apart, 0) / np.fmax(np.maximum(np.abs(cvm), cvsd), 1e-300)

    def gaps(self, cvm: Array, cvsd: Array) -> tuple[float, float]:
        in_mean, in_error = self.differences(cvm, cvsd).max(axis=1).tolist()
        return in_mean, in_error

    def worst(self, mean: bool) -> str:
        """The score, or else the standard error, that differs most from cv.glmnet's."""
        ours, theirs = (self.cvm, self.glmnet_cvm) if mean else (self.cvsd, self.glmnet_cvsd)
        i = self.differences(self.glmnet_cvm, self.glmnet_cvsd)[int(not mean)].argmax()
        name = "cvm" if mean else "cvsd"
        yours = theirs[i] if ours is None else ours[i]
        at = f"at lambda {self.lambdas[i]:.6g}"
        return f"{at} your {name} is {yours:.7g}, and glmnet's is {theirs[i]:.7g}"
