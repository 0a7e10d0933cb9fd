# Copy to .github/workflows/cluster.yaml in a private repository.
name: cluster

on:
  push:
    branches: [main]
  pull_request:
    branches: [main]

permissions:
  contents: read

# Updates queue up, since one that is cancelled leaves the stack locked.
concurrency:
  group: cluster-${{ github.ref }}
  cancel-in-progress: false

jobs:
  pulumi:
    # A preview runs the pull request's code with the stack's secrets: never a fork's.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - uses: pulumi/actions@v7
        with:
          command: ${{ github.event_name == 'push' && 'up' || 'preview' }}
          stack-name: london-a
          # Unset, state is kept in Pulumi Cloud.
          cloud-url: ${{ vars.PULUMI_BACKEND_URL }}
          suppress-outputs: true
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
