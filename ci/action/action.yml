name: glmnet-parity
description: Compare an implementation with R's glmnet, and report on the pull request.

inputs:
  args:
    description: Arguments for `parity check`. Quotes work as in a shell; nothing is expanded.
    default: ""
  python:
    description: The interpreter that glmnet-parity is installed into, 3.11 or later.
    default: python
  working-directory:
    description: Where to run the check.
    default: .
  name:
    description: Names the comment and the artifact. Give each check of a workflow its own.
    default: parity
  shard:
    description: K/N runs that part, and leaves the comment to a later job with `merge`.
    default: ""
  merge:
    description: If true, merge this run's shards in place of running a check.
    default: "false"
  comment:
    description: If false, leave no comment.
    default: "true"
  token:
    description: Writes the comment. No other step is given it.
    default: ${{ github.token }}
  author:
    description: The login that `token` comments as.
    default: github-actions[bot]

outputs:
  status:
    description: The exit status of parity.
    value: ${{ steps.check.outputs.status }}
  folder:
    description: The folder with report.json, report.md, report.html and report.xml.
    value: ${{ steps.check.outputs.folder }}

# Inputs reach scripts through env. An expression inside `run` would become part of the script.
runs:
  using: composite
  steps:
    - name: Install glmnet-parity
      id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        fail() { echo "::error title=glmnet-parity::$1"; exit 1; }
        "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
          fail "The input python must be Python 3.11 or later. To check a package under an older one, name that with --python in args."
        "$PYTHON" -P -c 'import pip' 2>/dev/null || "$PYTHON" -P -m ensurepip >/dev/null ||
          fail "The input python has neither pip nor ensurepip. Install pip there, as with: uv pip install pip"
        "$PYTHON" -P -m pip install --quiet "$GITHUB_ACTION_PATH/../.."
        "$PYTHON" -c 'import sys; print(f"python={sys.executable}")' >>"$GITHUB_OUTPUT"

    - name: Name the caches
      id: before
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        PARITY_ARGS: ${{ inputs.args }}
        PARITY_CACHE_DIR: ${{ runner.temp }}/glmnet-parity-cache
      run: '"$PYTHON" "$GITHUB_ACTION_PATH/caches.py" >>"$GITHUB_OUTPUT"'

    - name: Restore R
      id: r
      if: inputs.merge != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.before.outputs.r-path }}
        key: ${{ steps.before.outputs.r-prefix }}
        restore-keys: ${{ steps.before.outputs.r-prefix }}

    - name: Restore the compiled kernels
      id: kernels
      if: inputs.merge != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.before.outputs.kernels-path }}
        key: ${{ steps.before.outputs.kernels-prefix }}
        restore-keys: ${{ steps.before.outputs.kernels-prefix }}

    - name: Download the shards
      if: inputs.merge == 'true'
      uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
      with:
        pattern: ${{ inputs.name }}-shard-*
        merge-multiple: true
        path: ${{ runner.temp }}/${{ inputs.name }}-shards

    - name: Check against glmnet
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        PARITY_NAME: ${{ inputs.name }}
        PARITY_ARGS: ${{ inputs.args }}
        PARITY_SHARD: ${{ inputs.shard }}
        PARITY_SAVED: ${{ inputs.merge == 'true' && format('{0}/{1}-shards', runner.temp, inputs.name) || '' }}
        PARITY_CACHE_DIR: ${{ runner.temp }}/glmnet-parity-cache
      run: '"$PYTHON" "$GITHUB_ACTION_PATH/check.py"'

    - name: Upload the reports
      id: upload
      continue-on-error: true # only a shard needs it, which the last step sees to
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ steps.check.outputs.artifact }}
        path: ${{ steps.check.outputs.folder }}
        overwrite: true

    - name: Comment on the pull request
      if: github.event_name == 'pull_request' && inputs.comment == 'true' && inputs.shard == ''
      continue-on-error: true # the job's status is the verdict, whatever the API does
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        PARITY_NAME: ${{ inputs.name }}
        PARITY_FOLDER: ${{ steps.check.outputs.folder }}
        PARITY_TOKEN: ${{ inputs.token }}
        PARITY_AUTHOR: ${{ inputs.author }}
      run: '"$PYTHON" "$GITHUB_ACTION_PATH/comment.py"'

    - name: See what the caches now hold
      id: after
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        PARITY_ARGS: ${{ inputs.args }}
        PARITY_CACHE_DIR: ${{ runner.temp }}/glmnet-parity-cache
      run: '"$PYTHON" "$GITHUB_ACTION_PATH/caches.py" >>"$GITHUB_OUTPUT"'

    - name: Save R
      if: steps.after.outputs.r-key != '' && steps.after.outputs.r-key != steps.r.outputs.cache-matched-key
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.after.outputs.r-path }}
        key: ${{ steps.after.outputs.r-key }}

    - name: Save the compiled kernels
      if: steps.after.outputs.kernels-key != '' && steps.after.outputs.kernels-key != steps.kernels.outputs.cache-matched-key
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.after.outputs.kernels-path }}
        key: ${{ steps.after.outputs.kernels-key }}

    - name: Give the verdict
      shell: bash
      env:
        STATUS: ${{ steps.check.outputs.status }}
        LOST: ${{ inputs.shard != '' && steps.upload.outcome != 'success' }}
      run: |
        if [ "$LOST" = true ]; then
          echo "::error title=glmnet-parity::This shard's report was not uploaded, so it cannot be merged."
          exit 2
        fi
        exit "$STATUS"
