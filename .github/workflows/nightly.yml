name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

jobs:
  nightly:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init
    # Together they take longer than one job may.
    strategy:
      fail-fast: false
      matrix:
        part: [test, suite, slow-tests, boards, lab, upstream, mutants, generated, search, benchmarks]
    timeout-minutes: 360
    env:
      XDG_CACHE_HOME: /var/cache/nightly
    steps:
      - name: Install what the checkout and the cache need
        run: apt-get -qq update && apt-get -qq install --no-install-recommends ca-certificates git zstd

      - uses: actions/checkout@v4

      # Kernels move on, so the cache is new each month.
      - name: Name the cache
        id: month
        run: echo "month=$(date +%Y-%m)" >>"$GITHUB_OUTPUT"

      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: /var/cache/nightly
          key: nightly-${{ steps.month.outputs.month }}

      - run: ci/nightly ${{ matrix.part }}
        timeout-minutes: 340

      - uses: actions/cache/save@v4
        if: always() && matrix.part == 'suite' && steps.cache.outputs.cache-hit != 'true'
        with:
          path: /var/cache/nightly
          key: nightly-${{ steps.month.outputs.month }}

      # `report` exits with the verdict, which the step above has given already.
      - name: Write the reports
        if: always() && matrix.part == 'suite'
        run: |
          for file in report.html junit.xml; do
            build/auxrig report auxrig-runs/2* --out "$file" || test -s "$file"
          done

      - uses: actions/upload-artifact@v4
        if: always() && matrix.part == 'suite'
        with:
          name: reports
          path: |
            report.html
            junit.xml

      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: run-folders-${{ matrix.part }}
          path: auxrig-runs/2*
          retention-days: 14
