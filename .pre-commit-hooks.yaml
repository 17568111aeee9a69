- id: bash-guard
  name: bash-guard
  description: Finds shell commands that touch stored paths. Builds itself with cargo on first use.
  # `language: rust` cannot install from the root of a Cargo workspace.
  language: script
  entry: bash-guard/pre-commit.sh check --changed
  types: [text]
  require_serial: true

- id: bash-guard-system
  name: bash-guard
  description: Finds shell commands that touch stored paths, with the bash-guard on PATH.
  language: system
  entry: bash-guard check --changed
  types: [text]
  require_serial: true
