# Add to .gitlab-ci.yml, and fill in OWNER and COMMIT.
parity:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    PARITY_CACHE_DIR: $CI_PROJECT_DIR/.cache/parity
    PIP_CACHE_DIR: $CI_PROJECT_DIR/.cache/pip
  cache:
    key: parity
    when: always
    paths:
      - .cache/pip
      - .cache/parity/r/glmnet-[0-9]* # not "latest", which would stop being so
  before_script:
    - pip install . "git+https://github.com/OWNER/glmnet-parity.git@COMMIT"
  script:
    - >-
      parity check core --impl mypackage.glmnet:fit
      --json parity.json --html parity.html --junit parity.xml
  artifacts:
    when: always
    expose_as: glmnet parity
    paths: [parity.html, parity.json]
    reports:
      junit: parity.xml
