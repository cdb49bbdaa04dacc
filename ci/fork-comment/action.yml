name: glmnet-parity comment for a fork
description: >-
  In a workflow_run job, comment with the report that a fork's pull request uploaded. Only its JSON is
  read, and nothing of the fork's is run or restored from a cache.

inputs:
  name:
    description: The name that the check was given.
    default: parity
  token:
    description: Reads the artifact and writes the comment.
    default: ${{ github.token }}
  author:
    description: The login that `token` comments as.
    default: github-actions[bot]

runs:
  using: composite
  steps:
    - name: Install glmnet-parity
      id: install
      shell: bash
      run: |
        root=$GITHUB_ACTION_PATH/../..
        python -P -m pip install --quiet --constraint "$root/ci/constraints.txt" "$root"

    - name: Download the report
      continue-on-error: true # the comment then says that there is none
      uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
      with:
        name: ${{ inputs.name }}
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}
        path: ${{ runner.temp }}/${{ inputs.name }}-untrusted

    - name: Validate and render it
      id: check
      shell: bash
      env:
        PARITY_NAME: ${{ inputs.name }}
        PARITY_SAVED: ${{ runner.temp }}/${{ inputs.name }}-untrusted
      run: python "$GITHUB_ACTION_PATH/../action/check.py"

    - name: Comment on the pull request
      shell: bash
      env:
        PARITY_NAME: ${{ inputs.name }}
        PARITY_FOLDER: ${{ steps.check.outputs.folder }}
        PARITY_TOKEN: ${{ inputs.token }}
        PARITY_AUTHOR: ${{ inputs.author }}
      run: python "$GITHUB_ACTION_PATH/../action/comment.py"
