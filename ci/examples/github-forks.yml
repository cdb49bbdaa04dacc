# Copy to .github/workflows/parity-comment.yml, and fill in OWNER and COMMIT.
# This job can write to the repository's pull requests. Never check out or run a fork's code in it.
name: parity comment
on:
  workflow_run:
    workflows: [parity]
    types: [completed]
permissions:
  actions: read
  pull-requests: write
jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && github.event.workflow_run.head_repository.full_name != github.repository
      && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"
      - uses: OWNER/glmnet-parity/ci/fork-comment@COMMIT
