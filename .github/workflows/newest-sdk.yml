# The library leans on unpublished parts of Pulumi's SDK, all in engine/, and falls back in silence when one
# is gone. This run finds that out before a user does.
name: Newest Pulumi

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: pulumi/actions@v7 # without a command, it only installs the newest CLI
      - name: Allow user namespaces, in which the sandbox's pods get their own uid
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make .venv/installed
      - run: .venv/bin/pip install --upgrade pulumi pulumi-kubernetes pulumi-policy
      - run: make test
