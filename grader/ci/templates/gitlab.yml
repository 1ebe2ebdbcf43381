# Runs the public tests on your work. What it shows is advice, not your grade.
check:
  image: python:PYTHON_VERSION
  timeout: 15 minutes
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS == null
  before_script:
    - pip install --quiet -r requirements.txt
  script:
    - grader ci
  artifacts:
    when: always
    expire_in: 30 days
    paths:
      - results/report.html
    reports:
      junit: results/junit.xml
