name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

# Each stack has its own queue, so an approval that is pending for prod does not hold up dev.
jobs:
  dev:
    if: vars.PULUMI_BACKEND_URL != '' && github.ref == 'refs/heads/main'
    concurrency: deploy-dev
    uses: ./.github/workflows/stack.yml
    with: { stack: dev, task: up }
    secrets: inherit

  staging:
    needs: dev
    concurrency: deploy-staging
    uses: ./.github/workflows/stack.yml
    with: { stack: staging, task: up }
    secrets: inherit

  # Its summary is what the approver reads.
  prod-preview:
    needs: staging
    uses: ./.github/workflows/stack.yml
    with: { stack: prod, task: preview }
    secrets: inherit

  # GitHub creates a missing environment without reviewers, which would deploy with no approval.
  prod-has-reviewers:
    needs: staging
    runs-on: ubuntu-latest
    permissions:
      actions: read
    steps:
      - name: Check that prod asks for approval
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          required='any(.protection_rules[]?; .type == "required_reviewers")'
          if [ "$(gh api "repos/$GITHUB_REPOSITORY/environments/prod" --jq "$required")" != true ]; then
            echo "::error::Add required reviewers to the environment prod, under Settings > Environments."
            exit 1
          fi

  prod:
    needs: [prod-preview, prod-has-reviewers]
    concurrency: deploy-prod
    uses: ./.github/workflows/stack.yml
    with: { stack: prod, task: up }
    secrets: inherit
