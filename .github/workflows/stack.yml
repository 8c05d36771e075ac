# Previews, deploys or checks one stack. The other workflows call it; docs/2-guides/pull-requests.md has the setup.
name: Stack

on:
  workflow_call:
    inputs:
      stack:
        type: string
        required: true
      task:
        description: preview, up, drift, or review for an environment that has this stack as its base
        type: string
        required: true
      review:
        description: For the task review. One of up, down and sweep, or list for the stale pull requests.
        type: string
      pr:
        description: For the task review. The pull request's number.
        type: string
    outputs:
      result:
        description: The lines that the task review printed, as a JSON list
        value: ${{ jobs.run.outputs.result }}

permissions:
  contents: read
  id-token: write # for a cloud login; each caller must grant it too

jobs:
  run:
    name: ${{ inputs.task }} ${{ inputs.stack }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Each task has credentials of its own, and only `prod` asks for approval.
    environment: ${{ inputs.task == 'up' && inputs.stack || format('{0}-{1}', inputs.stack, inputs.task) }}
    env:
      STACK: ${{ inputs.stack }}
    outputs:
      result: ${{ steps.pulumi.outputs.result }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: pulumi/actions@v7 # without a command, it only installs the CLI
      - name: Install
        run: |
          python -m venv .venv
          .venv/bin/pip install --requirement requirements.txt
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      # A setting named NAME_<STACK> wins over NAME, for plans that have no environments.
      - name: Log in to AWS, for EKS
        if: vars[format('AWS_ROLE_ARN_{0}', inputs.stack)] || vars.AWS_ROLE_ARN
        uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars[format('AWS_ROLE_ARN_{0}', inputs.stack)] || vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION || 'us-east-1' }}
      - name: Log in to Google Cloud, for GKE
        id: google
        if: vars.GCP_WORKLOAD_IDENTITY_PROVIDER
        uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.GCP_WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars[format('GCP_SERVICE_ACCOUNT_{0}', inputs.stack)] || vars.GCP_SERVICE_ACCOUNT }}
      - name: Install GKE's login plugin
        if: steps.google.outcome == 'success'
        uses: google-github-actions/setup-gcloud@v3
        with:
          install_components: gke-gcloud-auth-plugin

      - name: Run Pulumi
        id: pulumi
        env:
          TASK: ${{ inputs.task }}
          REVIEW: ${{ inputs.review }}
          NUMBER: ${{ inputs.pr }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_ORG: ${{ vars.PULUMI_ORG }} # else Pulumi Cloud looks in the token's default organization
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets[format('PULUMI_CONFIG_PASSPHRASE_{0}', inputs.stack)] || secrets.PULUMI_CONFIG_PASSPHRASE }}
          CPLN_TOKEN: ${{ secrets[format('CPLN_TOKEN_{0}', inputs.stack)] || secrets.CPLN_TOKEN }}
          KUBECONFIG_TEXT: ${{ secrets[format('KUBECONFIG_{0}', inputs.stack)] || secrets.KUBECONFIG }}
          PULUMI_ENABLE_STREAMING_JSON_PREVIEW: "true" # only this form has policy results
        run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          (umask 077 && printf '%s' "$KUBECONFIG_TEXT" > "$KUBECONFIG")
          stack=(--stack "${PULUMI_ORG:+$PULUMI_ORG/}$STACK" --non-interactive)
          pack=(--policy-pack policies --policy-pack-config "policies/$STACK.json")
          review() {
            lines=$(cpln-components review "$@" --base "${PULUMI_ORG:+$PULUMI_ORG/}$STACK")
            echo "result=$(jq -Rnc '[inputs | select(. != "") | ltrimstr("pr-")]' <<< "$lines")" >> "$GITHUB_OUTPUT"
          }
          case "$TASK${REVIEW:+ $REVIEW}" in
            up) pulumi up --yes --refresh --run-program "${stack[@]}" "${pack[@]}" ;;
            preview) pulumi preview --json "${stack[@]}" "${pack[@]}" > "$RUNNER_TEMP/preview.json" ;;
            drift) pulumi preview --json --refresh --run-program --expect-no-changes "${stack[@]}" > "$RUNNER_TEMP/preview.json" ;;
            "review up") review up --pr "$NUMBER" --policy "policies/$STACK.json" ;;
            "review down" | "review sweep") review "$REVIEW" --pr "$NUMBER" ;;
            "review list") review sweep --dry-run ;;
            *) echo "unknown task $TASK $REVIEW" >&2; exit 2 ;;
          esac

      # The preview's JSON holds plain values such as env, so only the report leaves the runner.
      - name: Report
        if: ${{ !cancelled() && (inputs.task == 'preview' || inputs.task == 'drift') }}
        run: |
          report="$RUNNER_TEMP/$STACK.md"
          # The reports of three stacks share one comment. A failed preview has failed the job already.
          cpln-components report "$RUNNER_TEMP/preview.json" --max-bytes 21000 > "$report" || true
          [ -s "$report" ] || printf '## Preview of %s\n\n**It did not run.** See the log.\n' "$STACK" > "$report"
          cpln-components report "$RUNNER_TEMP/preview.json" --max-bytes 1000000 >> "$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && inputs.task == 'preview' }}
        with:
          name: report-${{ inputs.stack }}
          path: ${{ runner.temp }}/${{ inputs.stack }}.md
          overwrite: true
          retention-days: 1
