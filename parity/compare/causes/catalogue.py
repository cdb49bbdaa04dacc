"""The causes. This is the one place that names them."""

from parity.compare.causes.kinds import (
    class_coding,
    coefficient_scale,
    column_order,
    column_scale,
    convergence,
    cross_validation,
    factor_coding,
    ignored_option,
    intercept,
    lambda_lookup,
    lambda_scale,
    mixing,
    penalty_factor,
    prediction,
    probability_clamp,
    ridge_scale,
    summaries,
    weights,
)

#: Changes and amendments are applied in this order: those that alter the columns late, and
#: convergence, which is what remains, last.
CAUSES = (
    weights.CAUSE,
    ignored_option.CAUSE,
    column_order.CAUSE,
    class_coding.CAUSE,
    column_scale.CAUSE,
    coefficient_scale.CAUSE,
    lambda_scale.CAUSE,
    ridge_scale.CAUSE,
    mixing.CAUSE,
    penalty_factor.CAUSE,
    lambda_lookup.CAUSE,
    factor_coding.CAUSE,
    intercept.CAUSE,
    probability_clamp.CAUSE,
    prediction.CAUSE,
    summaries.DF,
    summaries.DEV_RATIO,
    cross_validation.CAUSE,
    convergence.CAUSE,
)

FORMS = {form.key: form for cause in CAUSES for form in cause.forms}
MULTIPLIERS = [multiplier for cause in CAUSES for multiplier in cause.multipliers]
TRUST = {form.key: form.trust or cause.trust for cause in CAUSES for form in cause.forms}
#: The causes that are listed after all others, since they are a want of precision and no bug.
MINOR = frozenset(form.cause for form in convergence.CAUSE.forms)
