"""The causes. A module has `Form` constants, and `twists` or `replays` that try them on a case."""

from parity.compare.causes import (
    class_coding,
    coefficient_scale,
    column_order,
    column_scale,
    convergence,
    factor_coding,
    ignored_option,
    intercept,
    lambda_lookup,
    multipliers,
    penalty_factor,
    weights,
)
from parity.compare.causes.twists import Form

#: Recasts are applied in this order, so those that change the columns come last.
CAUSES = (
    weights,
    ignored_option,
    class_coding,
    column_scale,
    coefficient_scale,
    penalty_factor,
    lambda_lookup,
    column_order,
    factor_coding,
    intercept,
    convergence,
)

FORMS = {form.key: form for form in multipliers.FORMS} | {
    form.key: form for cause in CAUSES for form in vars(cause).values() if isinstance(form, Form)
}
