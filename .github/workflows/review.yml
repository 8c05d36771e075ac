# A pull request with the label `review` has an environment of its own, until it is closed or goes stale.
name: Review

on:
  # These run the pull request's code, so they are events in which a fork gets no secret.
  pull_request:
    types: [labeled, synchronize, reopened]
  # These run the default branch's code alone. Unlike `pull_request`, they also fire despite a merge conflict.
  pull_request_target:
    types: [closed, unlabeled]
  schedule:
    - cron: "41 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# All that is done to one pull request waits in one queue, so a deploy and a removal never overlap.
jobs:
  deploy:
    if: >-
      vars.PULUMI_BACKEND_URL != '' && github.event_name == 'pull_request' && github.actor != 'dependabot[bot]'
      && github.event.pull_request.head.repo.full_name == github.repository
      && contains(github.event.pull_request.labels.*.name, 'review')
      && (github.event.action != 'labeled' || github.event.label.name == 'review')
    concurrency: review-${{ github.event.pull_request.number }}
    permissions: { contents: read, id-token: write, pull-requests: write }
    uses: ./.github/workflows/review-environment.yml
    with:
      pr: ${{ github.event.pull_request.number }}
      action: up
    secrets: inherit

  remove:
    if: >-
      vars.PULUMI_BACKEND_URL != '' && github.event_name == 'pull_request_target'
      && github.event.pull_request.head.repo.full_name == github.repository
      && (github.event.label.name == 'review'
      || github.event.action == 'closed' && contains(github.event.pull_request.labels.*.name, 'review'))
    concurrency: review-${{ github.event.pull_request.number }}
    permissions: { contents: read, id-token: write, pull-requests: write }
    uses: ./.github/workflows/review-environment.yml
    with:
      pr: ${{ github.event.pull_request.number }}
      action: down
    secrets: inherit

  stale:
    if: vars.PULUMI_BACKEND_URL != '' && !github.event.pull_request
    permissions: { contents: read, id-token: write }
    uses: ./.github/workflows/stack.yml
    with: { stack: staging, task: review, review: list }
    secrets: inherit

  sweep:
    needs: stale
    if: needs.stale.outputs.result != '[]'
    strategy:
      fail-fast: false
      matrix:
        pr: ${{ fromJSON(needs.stale.outputs.result) }}
    concurrency: review-${{ matrix.pr }}
    permissions: { contents: read, id-token: write, pull-requests: write }
    uses: ./.github/workflows/review-environment.yml
    with:
      pr: ${{ matrix.pr }}
      action: sweep
    secrets: inherit
