"""Solving for identical columns as one, as the presolve of a linear program does.

Wide binary data, such as chemical fingerprints, can have three copies of each column. With an L2
term, c copies share their total equally (Zou and Hastie 2005, lemma 2), so they act as one column
with 1/c of that term. Without one, the first may take it all.
"""

from dataclasses import replace

import numpy as np

from parity.model.arrays import Index
from parity.solver.kernels import L2, LOWER
from parity.solver.scaling import Block, Scaled

#: Merging a smaller share of the columns would not repay the search for them.
_FEW = 0.1


class Duplicates:
    """`merged` is the problem with each set of copies left to its first column."""

    def __init__(self, scaled: Scaled, first: Index) -> None:
        """`first`, (p + 1,), is each column's first copy."""
        terms, own = scaled.terms.copy(), first == np.arange(len(first))
        counts = np.bincount(first, minlength=len(first))[first]
        self._first, self._shares = first, np.where(terms[L2, 0] > 0, 1 / counts, own)
        terms[L2] /= counts
        terms[LOWER:, :, ~own] = 0.0
        self.merged = replace(scaled, terms=terms)

    @classmethod
    def of(cls, scaled: Scaled) -> "Duplicates | None":
        """None where there are too few to matter, or limits would tell them apart."""
        problem, terms = scaled.problem, scaled.terms[:, 0]
        keys = problem.fingerprint()
        if scaled.limited or len(np.unique(keys)) > (1 - _FEW) * problem.p:
            return None
        _, starts, sets = np.unique(keys, return_index=True, return_inverse=True)
        first, penalised = np.arange(problem.p + 1), scaled.usable & ~scaled.unpenalised
        copies = np.flatnonzero((starts[sets] != first[:-1]) & penalised[:-1])
        originals = starts[sets[copies]]
        same = (problem.x[:, copies] != problem.x[:, originals]).sum(axis=0) == 0
        same &= np.isclose(terms[:, copies], terms[:, originals], rtol=1e-13, atol=0).all(axis=0)
        first[copies[same]] = originals[same]
        return cls(scaled, first)

    def shared_out(self, block: Block) -> Block:
        """Solutions of `merged`, as solutions of the whole problem."""
        columns = np.flatnonzero(np.isin(self._first, block.columns) & (self._shares > 0))
        coefs = block.coefs.take(block.columns.searchsorted(self._first[columns]), axis=2)
        return Block(block.lambdas, columns, coefs * self._shares[columns])
