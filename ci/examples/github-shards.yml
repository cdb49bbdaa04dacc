# github.yml spread over four machines. Fill in OWNER and COMMIT.
name: parity
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  shards:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1/4, 2/4, 3/4, 4/4]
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
          args: core options path --impl mypackage.glmnet:fit
          shard: ${{ matrix.shard }}

  parity:
    needs: shards
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"
      - uses: OWNER/glmnet-parity/ci/action@COMMIT
        with:
          merge: true
