# Copy to .github/workflows/. See ci.md for the variables and secrets that it needs.
name: Cook assets

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  VGEO_GIT: https://example.com/vgeo.git # vgeo's Git URL
  VGEO_REV: "0000000000000000000000000000000000000000" # the commit to build

jobs:
  cooker:
    runs-on: ubuntu-latest
    steps:
      - id: cache
        uses: actions/cache@v4
        with:
          path: tool
          key: vgeo-cook-${{ runner.os }}-${{ env.VGEO_REV }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: >-
          cargo install vgeo-cook --locked --features remote-cache
          --git "$VGEO_GIT" --rev "$VGEO_REV" --root tool
      - uses: actions/upload-artifact@v4
        with:
          name: cooker
          path: tool/bin/vgeo-cook

  cook:
    needs: cooker
    runs-on: ubuntu-latest
    # Each holds its own keys, and only the main branch may use the first.
    environment: ${{ github.event_name == 'push' && 'cook-cache-write' || 'cook-cache-read' }}
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/download-artifact@v4
        with:
          name: cooker
      - env:
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          AWS_REGION: ${{ vars.AWS_REGION }}
          REMOTE_CACHE: ${{ vars.VGEO_REMOTE_CACHE }}
          READ_ONLY: ${{ github.event_name == 'pull_request' && 'yes' || '' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          chmod +x vgeo-cook
          remote=()
          # A pull request from a fork gets no keys.
          if [ -n "$REMOTE_CACHE" ] && [ -n "$AWS_ACCESS_KEY_ID" ]; then
            remote=(--remote-cache "$REMOTE_CACHE" ${READ_ONLY:+--remote-read-only})
          fi
          ./vgeo-cook build assets -o cache --shard "$SHARD" "${remote[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: cache
          compression-level: 0
          retention-days: 1

  merge:
    needs: cook
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/download-artifact@v4
        with:
          path: artifacts
      - run: |
          install artifacts/cooker/vgeo-cook .
          ./vgeo-cook merge artifacts/shard-* -o cache
          ./vgeo-cook build assets -o cache --check
          ./vgeo-cook report cache -o report.html
          ./vgeo-cook report cache -o summary.md
          cat summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: cooked-assets
          path: cache
          compression-level: 0
      - uses: actions/upload-artifact@v4
        with:
          name: cook-report
          path: report.html
