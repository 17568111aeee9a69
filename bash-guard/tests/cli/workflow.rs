//! `run:` steps in GitHub workflows.

use crate::support::{Repo, assert_marks};

const FILE: &str = ".github/workflows/ci.yml";

#[test]
fn every_style_of_scalar_is_placed() {
    let workflow = r#"name: Café 🙂 cat /memories/name
jobs:
  a:
    steps:
      - run: echo é > «/memories/plain»
      - run: cat a
          «/memories/plain-folded»
      - run: | # note
          echo é

          cat <<EOF
          /memories/text
          EOF
            cat «/memories/literal»
      - run: >-
          cat a
          «/memories/folded»

          cat «/memories/second»
      - run: |2
            cat «/memories/indented»
      - run: 'echo ''é'' > «/memories/single»'
      - run: "echo \"\u00e9\"\x20\t> «/memories/caf\xe9»\ncat a
          \ \
          «/memories/double»"
      - { name: é, run: cat «/memories/flow» }
      - run: &shared !!str cat «/memories/anchored»
      - run: «*shared»
      - run: &block |
          cat «/memories/anchored-block»
      - uses: ./action
        with:
          run: cat /memories/input
"#;
    assert_eq!(assert_marks(FILE, workflow, &[])[7], "/memories/café");
}

#[test]
fn an_expression_is_an_unknown_value() {
    let workflow = r#"jobs:
  a:
    steps:
      - run: |
          echo ${{ format('}} > /memories/{0}', 'é') }} > «/memories/a»
          cat «${{ inputs.path }}»
          cat «'${{ inputs.path || 'x' }}'»
          echo "${{ inputs.text }}" '${{ inputs.text }}'
"#;
    let paths = assert_marks(FILE, workflow, &["--fail-on", "unknown"]);
    assert_eq!(paths, ["/memories/a", "*", "*"]);

    let inside = "jobs: { a: { steps: [{ run: 'cat «/memories/${{ inputs.name }}»' }] } }";
    assert_eq!(assert_marks(FILE, inside, &[]), ["/memories/*"]);
}

#[test]
fn steps_for_other_shells_are_skipped() {
    let workflow = "jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - { shell: pwsh, run: cat /memories/a }
      - { shell: 'python {0}', run: cat /memories/a }
      - { shell: '/bin/bash -e {0}', run: cat «/memories/a» }
      - { shell: '${{ matrix.shell }}', run: cat «/memories/a» }
  windows:
    runs-on: [self-hosted, Windows]
    steps:
      - { run: cat /memories/a }
      - { shell: bash, run: cat «/memories/a» }
  inherits:
    defaults: { run: { shell: pwsh } }
    steps:
      - { run: cat /memories/a }
      - { shell: sh, run: cat «/memories/a» }
";
    assert_marks(FILE, workflow, &[]);
}

#[test]
fn the_working_directory_and_variables_are_honoured() {
    let workflow = "defaults: { run: { working-directory: / } }
env: { NOTES: /memories, UNUSED: /memories }
jobs:
  a:
    steps:
      - run: cat «memories/a»
      - run: cat memories/a «../../memories/b»
        working-directory: it's
      - run: cat ../memories/a
        working-directory: ${{ inputs.folder }}
      - working-directory: «/memories»
        run: echo hello
      - run: cat «$NOTES/c»
      - run: cat $NOTES/c
        env: { NOTES: /tmp }
";
    let paths = assert_marks(FILE, workflow, &[]);
    assert_eq!(paths, ["/memories/a", "/memories/b", "/memories", "/memories/c"]);
}

#[test]
fn actions_and_workflows_elsewhere_are_found_and_other_yaml_is_left_alone() {
    let steps = "steps: [{shell: bash, run: cat /memories/a}]";
    let repo = Repo::new(&[
        ("setup/action.yaml", &format!("runs: {{ using: composite, {steps} }}")),
        ("templates/ci.yml", &format!("jobs: {{ a: {{ {steps} }} }}")),
        ("chart/job.yaml", "steps: {{ if .Values.x }} ]"),
        ("other.yml", steps),
    ]);
    assert_eq!(repo.failing("file", &["."]), ["setup/action.yaml", "templates/ci.yml"]);
}
