"""Why a candidate differs from glmnet.

`search.diagnose` explains one case alone, and `choice.choose` weighs the cases of a run together.
Each cause is a module listed in `catalogue`.
"""
