# An inventory may have any name, so podlint is given every text file, and picks among them. pre-commit names no
# deleted file, so the hook always runs. Without `verbose`, pre-commit would hide the warnings of a run that passes.
# podlint uses every core itself, and reads a project once for all the files of a batch.
- id: podlint
  name: podlint
  description: Finds Kubernetes pods that will stay Pending. Builds podlint from source.
  language: rust
  entry: podlint check --hook
  args: [--]
  types: [text]
  always_run: true
  verbose: true
  require_serial: true

- id: podlint-system
  name: podlint
  description: Finds Kubernetes pods that will stay Pending. Uses the podlint on PATH.
  language: system
  entry: podlint check --hook
  args: [--]
  types: [text]
  always_run: true
  verbose: true
  require_serial: true
