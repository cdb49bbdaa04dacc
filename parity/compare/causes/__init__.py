"""Why a candidate differs from glmnet.

`diagnose.diagnose` explains one case alone, and `choice.choose` says which causes are confirmed.
Each cause is a module of `kinds`, written to `interface` and listed in `catalogue`.
"""
