name: podlint
description: Says before the merge which Kubernetes pods will stay Pending, and why
branding:
  icon: server
  color: blue

inputs:
  paths:
    description: Files and folders to lint, separated by spaces, or one to a line
    default: "."
  nodes:
    description: Node inventories, in place of the config's, separated like the paths
    default: ""
  config:
    description: The config file, if it is not the nearest podlint.yaml
    default: ""
  render:
    description: Whether to run helm and kustomize, and lint what they print
    default: "false"
  fetch-charts:
    description: Whether to render, and download the remote charts and repositories that this needs
    default: "false"
  since:
    description: Report only what differs from this git revision, or with auto from the pull request's base
    default: ""
  comment:
    description: Whether to keep one comment on the pull request up to date, which needs pull-requests write permission
    default: "false"
  fail-on:
    description: The least level that fails the step, which is error, warning or never
    default: error
  sarif-file:
    description: Where to write a SARIF report
    default: ""
  args:
    description: Further arguments for podlint, separated like the paths
    default: ""

runs:
  using: composite
  steps:
    - name: Look for a release of this source
      id: release
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/download.sh"

    - name: Restore an earlier build
      id: cache
      if: steps.release.outputs.installed != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.release.outputs.folder }}
        key: ${{ steps.release.outputs.key }}

    - name: Build podlint
      if: steps.release.outputs.installed != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        FOLDER: ${{ steps.release.outputs.folder }}
      # From the Action's own folder, so that the linted repository's toolchain file does not apply.
      run: cd "$GITHUB_ACTION_PATH" && cargo install --locked --path . --root "$FOLDER"

    # Saved before linting, since actions/cache saves nothing at the end of a job that failed.
    - name: Save the build
      if: steps.release.outputs.installed != 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.release.outputs.folder }}
        key: ${{ steps.release.outputs.key }}

    - name: Restore fetched sources
      id: sources
      if: inputs.fetch-charts == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/podlint-cache/sources
        key: podlint-sources
        restore-keys: podlint-sources-

    - name: Lint
      id: lint
      shell: bash
      env:
        FOLDER: ${{ steps.release.outputs.folder }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_NODES: ${{ inputs.nodes }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_RENDER: ${{ inputs.render }}
        INPUT_FETCH_CHARTS: ${{ inputs.fetch-charts }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_ARGS: ${{ inputs.args }}
        TOKEN: ${{ github.token }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/lint.sh"

    - name: Save fetched sources
      if: always() && steps.lint.outputs.sources != '' && steps.lint.outputs.sources != steps.sources.outputs.cache-matched-key
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/podlint-cache/sources
        key: ${{ steps.lint.outputs.sources }}
