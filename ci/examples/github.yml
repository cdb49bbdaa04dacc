# Copy to .github/workflows/parity.yml, and fill in OWNER and COMMIT.
name: parity
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
jobs:
  parity:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"
      - run: pip install .
      - uses: OWNER/glmnet-parity/ci/action@COMMIT
        with:
          args: core --impl mypackage.glmnet:fit
