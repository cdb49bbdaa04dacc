"""glmnet's models as scikit-learn estimators. Only this module needs scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

import parity
from parity.data.coding import is_frame
from parity.errors import InputError
from parity.model.arrays import Array, Index
from parity.model.path import CoefPath
from parity.model.spelling import parse_family
from parity.solver.cv.result import CrossValidation

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.model_selection import check_cv
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data
except ImportError as error:
    raise ImportError(
        "parity.estimators needs scikit-learn 1.6 or later: pip install 'glmnet-parity[sklearn]'"
    ) from error

_ByColumn = Sequence[float] | Mapping[str, float] | float | None
#: The parameters that go to `parity.fit` as they are.
_OPTIONS = ("alpha", "standardize", "penalty_factor", "lower_limits", "upper_limits")
_CODING = ("formula", "levels", "one_hot", "unseen")


class _Glmnet(BaseEstimator):
    chosen_lambda_: float
    cv_: CrossValidation | None

    def __init__(
        self,
        alpha: float = 1.0,
        lambda_: float | str = "1se",
        *,
        family: str | None = None,
        standardize: bool = True,
        fit_intercept: bool = True,
        penalty_factor: _ByColumn = None,
        lower_limits: _ByColumn = None,
        upper_limits: _ByColumn = None,
        formula: str | None = None,
        levels: Mapping[str, Sequence[Any]] | None = None,
        one_hot: bool = False,
        unseen: str = "warn",
        cv: Any = 10,
        type_measure: str = "default",
        random_state: Any = 0,
    ) -> None:
        self.alpha = alpha
        self.lambda_ = lambda_
        self.family = family
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.penalty_factor = penalty_factor
        self.lower_limits = lower_limits
        self.upper_limits = upper_limits
        self.formula = formula
        self.levels = levels
        self.one_hot = one_hot
        self.unseen = unseen
        self.cv = cv
        self.type_measure = type_measure
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "path_")  # `lambda_` looks like a fitted attribute

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, x: Any, y: Any) -> tuple[Any, Any]:
        """A DataFrame is left as it is, for its factors."""
        rules = {"y_numeric": not is_classifier(self), "ensure_min_samples": 2}
        if not is_frame(x):
            return validate_data(self, x, y, accept_sparse="csc", dtype=np.float64, **rules)
        validate_data(self, x, y, skip_check_array=True)
        return x, check_X_y(np.empty((len(x), 0)), y, ensure_min_features=0, **rules)[1]

    def _fit(self, x: Any, y: Any, groups: Any, family: str, sample_weight: Any) -> Self:
        """`groups` is what a splitter is shown of the response."""
        options = {name: getattr(self, name) for name in (*_OPTIONS, *_CODING)}
        options |= {"family": family, "intercept": self.fit_intercept}
        options["weights"] = None if sample_weight is None else np.asarray(sample_weight)
        if isinstance(self.lambda_, Real):
            self.cv_, self.chosen_lambda_ = None, float(self.lambda_)
            path = parity.fit(x, y, lambdas=[self.chosen_lambda_], **options)
        elif self.lambda_ in ("min", "1se"):
            foldid = self._foldid(x, groups)
            scores = parity.cv(x, y, foldid=foldid, type_measure=self.type_measure, **options)
            path, self.chosen_lambda_ = scores.fit, getattr(scores, f"lambda_{self.lambda_}")
            self.cv_ = replace(scores, fit=path.without_training_rows())
        else:
            raise InputError(f'lambda_ must be a number, "min" or "1se", not {self.lambda_!r}')
        self._by_name = is_frame(x)
        self.path_: CoefPath = path.without_training_rows()
        table = path.coef(self.chosen_lambda_).T
        table = np.atleast_2d(table) if is_classifier(self) else table
        self.intercept_, self.coef_ = table.T[0], table[..., 1:]
        self.term_names_ = np.array(path.names, dtype=object)
        return self

    def _foldid(self, x: Any, y: Array) -> Index:
        n = len(y)
        if isinstance(self.cv, Integral):
            # Each class is dealt out in turn, so that every fold leaves some of it to fit.
            order = check_random_state(self.random_state).permutation(n)
            order = order[np.argsort(y[order], kind="stable")] if is_classifier(self) else order
            return np.argsort(order) % int(self.cv)
        foldid, times = np.zeros(n, dtype=np.intp), np.zeros(n)
        for fold, (kept, held) in enumerate(check_cv(self.cv).split(x, y)):
            foldid[held] = fold
            times[held] += 1 + (len(kept) + len(held) != n)
        if (times != 1).any():
            raise InputError(
                "cv must hold each row out once, and fit all the others, as KFold does"
            )
        return foldid

    def _predict(self, x: Any, type: str) -> Any:
        check_is_fitted(self)
        if not (is_frame(x) and self._by_name):
            x = validate_data(self, x, accept_sparse="csc", dtype=np.float64, reset=False)
        return self.path_.predict(x, self.chosen_lambda_, type)


class GlmnetRegressor(RegressorMixin, _Glmnet):
    """glmnet's regression at one lambda, solved to its optimum.

    Parameters
    ----------
    alpha : glmnet's mixing: 1 is the lasso and 0 is ridge.
    lambda_ : a number, or "min" or "1se" to choose it as cv.glmnet does.
    family : "gaussian" by default; "poisson", or a family object such as "Gamma(link=log)".
    standardize, fit_intercept, penalty_factor, lower_limits, upper_limits : as in `parity.fit`.
    formula, levels, one_hot : how a DataFrame is coded. The formula has no response: "~ a * b".
    unseen : what a new level counts as: "warn" (the baseline, with a warning), "baseline",
        "commonest" or "error".
    cv, type_measure, random_state : for choosing lambda. `cv` is a number of folds, or a splitter.

    Attributes
    ----------
    coef_, intercept_, term_names_ : on the scale of the data, for the coded columns.
    chosen_lambda_, path_, cv_ : the lambda in use, the `CoefPath`, and the CV result or None.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, y = self._checked(X, y)
        family = self.family or "gaussian"
        if parse_family(family).name in ("binomial", "multinomial", "mgaussian", "cox"):
            raise InputError(f"for family {family!r}, use GlmnetClassifier or parity.fit")
        return self._fit(x, y, y, family, sample_weight)

    def predict(self, X: Any) -> Array:
        """The mean of the response."""
        return self._predict(X, "response")


class GlmnetClassifier(ClassifierMixin, _Glmnet):
    """glmnet's logistic regression at one lambda: binomial for two classes, or else multinomial.

    It has the parameters and attributes of `GlmnetRegressor`, and `classes_`. `family` can only
    be "multinomial", to fit two classes that way.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        import pandas as pd

        x, y = self._checked(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class")
        if self.family not in (None, "binomial", "multinomial"):
            raise InputError(f'family must be "binomial" or "multinomial", not {self.family!r}')
        family = self.family or ("binomial" if len(self.classes_) == 2 else "multinomial")
        # As counts, since glmnet refuses labels where a fold leaves one row of a class.
        counts = pd.DataFrame(np.eye(len(self.classes_))[codes], columns=self.classes_)
        return self._fit(
            x, counts.set_axis(x.index) if is_frame(x) else counts, codes, family, sample_weight
        )

    def decision_function(self, X: Any) -> Array:
        """The linear predictor: for two classes, the log odds of the second."""
        link = self._predict(X, "link")
        return link[:, 1] - link[:, 0] if link.shape[1:] == (2,) else link

    def predict_proba(self, X: Any) -> Array:
        shares = self._predict(X, "response")
        return shares if shares.ndim > 1 else np.column_stack([1 - shares, shares])

    def predict(self, X: Any) -> Any:
        link = self.decision_function(X)
        return self.classes_[link.argmax(axis=1) if link.ndim > 1 else (link > 0).astype(int)]
