"""The one product with a sparse matrix that SciPy lacks: a Gram matrix with a dense result."""

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array
from parity.solver.kernels import kernel


@kernel
def upper_gram(
    values: Array, columns: NDArray[np.uint32], ends: NDArray[np.uint64], w: Array, out: Array
) -> None:
    """Add the upper triangle of xᵀ diag(w) x, for x in sorted compressed rows."""
    for i in range(len(w)):
        for a in range(ends[i], ends[i + 1]):
            row, factor = out[columns[a]], w[i] * values[a]
            for c in range(a, ends[i + 1]):
                row[columns[c]] += factor * values[c]
