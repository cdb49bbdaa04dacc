"""prediction: the coefficients are turned into predictions in another way."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.compare.causes.interface import COMMON, Cause, Form, Recomputed
from parity.compare.comparison import Comparison
from parity.model.arrays import Array


def _form(name: str, text: str, fix: str) -> Form:
    return Form(f"prediction/{name}", f"{text}: {{detail}}", fix, COMMON)


SIGMOIDS = _form(
    "sigmoids",
    "Your class probabilities are sigmoids scaled to sum to 1, and glmnet's are the softmax",
    "return exp(η) of each class over its sum across the classes",
)
LINK = _form(
    "link",
    'Your predictions of type "response" are the linear predictor',
    "apply the inverse of the link",
)
OTHER_CLASS = _form(
    "other-class",
    "Your probabilities are those of the first class",
    "return the probability of the second of the sorted labels",
)
NO_OFFSET = _form("offset", "Your predictions leave out the offset", "add it before the link")


def own_predictions(c: Comparison) -> tuple[Array, Array] | None:
    """The link and the response that the candidate's own coefficients give, in its layout."""
    from parity.compare.implied import implied

    asked = replace(c.queries, cv=None, predict=("link", "response"))
    own = implied(c.problem, asked, c.ours).arrays
    given = (
        c.answer.arrays[name] for name in own.keys() & c.answer.arrays.keys() & {*asked.predict}
    )
    return (
        (own["link"], own["response"]) if all(a.shape == own["link"].shape for a in given) else None
    )


def _responses(c: Comparison) -> Iterator[Recomputed]:
    if not (own := own_predictions(c)):
        return
    family, (link, response) = c.problem.family, own
    ways = {LINK: link}
    if family.classes and family.outputs:
        sigmoids = 1 / (1 + np.exp(-link))
        ways[SIGMOIDS] = sigmoids / sigmoids.sum(axis=-1, keepdims=True)
    elif family.classes:
        ways[OTHER_CLASS] = 1 - response
    if (offset := c.problem.options.offset) is not None:
        by_output = np.atleast_3d(link - offset[: link.shape[1]]).transpose(0, 2, 1)
        ways[NO_OFFSET] = family.predictions(by_output)["response"].transpose(0, 2, 1)
    for form, values in ways.items():
        given = c.answer.arrays["response"]
        found = Recomputed.of(form, "response", given, response, values.reshape(given.shape))
        yield replace(found, independent=form is not NO_OFFSET)


def _links(c: Comparison) -> Iterator[Recomputed]:
    if (offset := c.problem.options.offset) is not None and (own := own_predictions(c)):
        without = own[0] - offset[: own[0].shape[1]]
        found = Recomputed.of(NO_OFFSET, "link", c.answer.arrays["link"], own[0], without)
        yield replace(found, independent=False)  # a fit that ignores the offset does so here too


CAUSE = Cause(
    (SIGMOIDS, LINK, OTHER_CLASS, NO_OFFSET),
    "glmnet: your predictions do not follow from your own coefficients",
    quantities={"response": _responses, "link": _links},
)
