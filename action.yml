name: Rectify
description: Grade the exercises in a checkout, with annotations and a job summary.

inputs:
  path:
    description: The checkout, which holds exercises/.
    default: .
  course:
    description: A full course, to run the hidden tests too. Never in a workflow that students can edit.
    default: ""
  assignment:
    description: Only this assignment.
    default: ""
  exercises:
    description: Only these exercises, separated by spaces or commas.
    default: ""
  require-all:
    description: With "true", work that is not attempted fails the step too.
    default: "false"
  out:
    description: Where to write result.json, report.html, junit.xml and summary.md.
    default: results
  requirements:
    description: A pip requirements file with the libraries that the course needs.
    default: ""
  python-version:
    description: The Python to grade with, 3.11 or later.
    default: "3.12"

outputs:
  score:
    description: The points earned. Empty after a grader error.
    value: ${{ steps.grade.outputs.score }}
  max-score:
    description: The points on offer.
    value: ${{ steps.grade.outputs.max-score }}
  passed:
    description: '"true" if nothing fails the step.'
    value: ${{ steps.grade.outputs.passed }}
  complete:
    description: '"true" if every test that ran was attempted and passed.'
    value: ${{ steps.grade.outputs.complete }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - id: install
      name: Install the grader
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        REQUIREMENTS: ${{ inputs.requirements }}
      # -I keeps the checkout's own venv.py or pip.py from being run.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/rectify"
        python="$RUNNER_TEMP/rectify/bin/python"
        if [ "$RUNNER_OS" = Windows ]; then python="$RUNNER_TEMP/rectify/Scripts/python.exe"; fi
        "$python" -I -m pip install --quiet "$GITHUB_ACTION_PATH" ${REQUIREMENTS:+-r "$REQUIREMENTS"}
        echo "python=$python" >> "$GITHUB_OUTPUT"
    - id: grade
      name: Grade
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        CHECKOUT: ${{ inputs.path }}
        COURSE: ${{ inputs.course }}
        ONLY_ASSIGNMENT: ${{ inputs.assignment }}
        EXERCISES: ${{ inputs.exercises }}
        REQUIRE_ALL: ${{ inputs.require-all }}
        OUT: ${{ inputs.out }}
      run: |
        options=(--out "$OUT")
        if [ -n "$COURSE" ]; then options+=(--course "$COURSE"); fi
        if [ -n "$ONLY_ASSIGNMENT" ]; then options+=(--assignment "$ONLY_ASSIGNMENT"); fi
        read -ra exercises <<< "${EXERCISES//[,[:space:]]/ }"
        for exercise in "${exercises[@]}"; do options+=(--exercise "$exercise"); done
        case "$REQUIRE_ALL" in
          true | True | TRUE) options+=(--require-all) ;;
          false | False | FALSE | "") ;;
          *) echo 'require-all must be "true" or "false".' >&2; exit 2 ;;
        esac
        "$PYTHON" -I -m grader ci "${options[@]}" -- "$CHECKOUT"
