# Grades the class's open pull requests with the hidden tests. Keep this repository private.
#
# It is skipped until you set these under Settings > Secrets and variables > Actions:
#   secret    GRADER_TOKEN         for the students' repositories: read contents and actions,
#                                  write pull requests and commit statuses
#   variables GRADER_ORG           the organisation, and
#             GRADER_PREFIX        what precedes the student in each repository's name,
#   or        GRADER_REPOSITORIES  owner/name, owner/name, ...
#   optional  GRADER_ASSIGNMENT    an assignment in course.toml
# Commit overrides.csv and gradebook.csv at the top of this repository to have them used.
name: Grade pull requests

on:
  schedule:
    - cron: "23 * * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs at once could each start a comment.
concurrency:
  group: pulls

jobs:
  grade:
    name: Hidden tests
    if: vars.GRADER_ORG != '' || vars.GRADER_REPOSITORIES != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
      actions: read # for the last run's artifact
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "PYTHON_VERSION"
      - name: Install the grader
        run: pip install --quiet -r requirements.txt
      - name: Restore the score history, and the work that stands in for a failed fetch
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir -p results/staff
          if ! { gh run download --name results --dir "$RUNNER_TEMP/last" &&
                 mv "$RUNNER_TEMP"/last/staff/{fetched,history.jsonl,last-run.json} results/staff/; }; then
            echo "::warning::No earlier results: a student whose work cannot be fetched has no score."
          fi
      - name: Grade and post
        env:
          GH_TOKEN: ${{ secrets.GRADER_TOKEN }}
          GRADER_SEED: ${{ secrets.GRADER_SEED }}
          ORG: ${{ vars.GRADER_ORG }}
          PREFIX: ${{ vars.GRADER_PREFIX }}
          REPOSITORIES: ${{ vars.GRADER_REPOSITORIES }}
          ASSIGNMENT: ${{ vars.GRADER_ASSIGNMENT }}
        run: |
          read -ra arguments <<< "${REPOSITORIES//[,[:space:]]/ }"
          if [ -n "$ORG" ]; then arguments+=(--org "$ORG"); fi
          if [ -n "$PREFIX" ]; then arguments+=(--prefix "$PREFIX"); fi
          if [ -n "$ASSIGNMENT" ]; then arguments+=(--assignment "$ASSIGNMENT"); fi
          if [ -f gradebook.csv ]; then arguments+=(--gradebook gradebook.csv); fi
          if [ -f overrides.csv ]; then arguments+=(--overrides overrides.csv); fi
          grader pulls --out results "${arguments[@]}"
      - name: Keep the grades
        # Whoever can read the repository can download them.
        if: ${{ !cancelled() && github.event.repository.private }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: results
          path: results
          retention-days: 7
