"""weights: the rows do not count as glmnet counts them."""

from collections.abc import Iterator

from parity.compare.causes.twists import Form, Recast, Suspect, Twist

_FIX = "weight each row's loss by wᵢ/Σw, and use the same weights in every mean and scale"

IGNORED = Form("weights/ignored", "the weights are ignored", _FIX)
SQUARED = Form("weights/squared", "the weights are squared, as when rows are multiplied by w", _FIX)
ROOTED = Form("weights/rooted", "the square roots of the weights are used", _FIX)
INVERTED = Form("weights/inverted", "the weights are inverted", _FIX)
OVER_N = Form("weights/over-n", "the weighted loss is divided by n, not by Σw", _FIX, 0.9)
SUMMED = Form("weights/summed", "the weights are not normalised to sum to 1", _FIX, 0.95)
NUMBER = Form("weights/number", "with weights, lambda is in effect multiplied by {}", _FIX)


def twists(suspect: Suspect) -> Iterator[Twist]:
    given = suspect.problem.options.weights
    if given is None:
        return
    inverse = (given > 0) / (given + (given == 0))
    for form, w in (
        (IGNORED, None),
        (SQUARED, given**2),
        (ROOTED, given**0.5),
        (INVERTED, inverse),
    ):
        yield _weighted(form, w)


def _weighted(form: Form, weights: object) -> Recast:
    return Recast(form, "weights", lambda problem: problem.with_options(weights=weights))
