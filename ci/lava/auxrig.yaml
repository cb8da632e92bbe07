metadata:
  name: auxrig
  format: Lava-Test Test Definition 1.0
  description: >-
    Runs the kernel's CoreSight, SPE and HiSilicon trace drivers and perf through auxrig's
    scenarios, and checks the decoded trace exactly. Each result is sent as its scenario ends.
  maintainer:
    - The auxrig developers
  os:
    - debian
    - ubuntu
    - fedora
    - openembedded
  devices:
    - juno
  scope:
    - functional

params:
  # Where auxrig-arm64.tar.gz is. It is fetched with wget, or read if it is a file.
  BUNDLE: ""
  # If true, the board has auxrig already, as $AUXRIG.
  SKIP_INSTALL: "false"
  AUXRIG: auxrig
  # For `auxrig run`, split at spaces. Name the board, so that result names stay the same.
  ARGS: --all --allow-disruptive --retries 1
  OUT: /var/tmp/auxrig-run

run:
  steps:
    - |
      case $SKIP_INSTALL in
        true | True) ;;
        *)
          [ -f "$BUNDLE" ] || { wget -q -O bundle.tar.gz "$BUNDLE" && BUNDLE=bundle.tar.gz; } ||
            lava-test-raise "cannot fetch the bundle"
          tar -xzf "$BUNDLE"
          AUXRIG=$PWD/auxrig-arm64/auxrig
          ;;
      esac
    - set -f; status=0
    - '"$AUXRIG" run --local --format lava --out "$OUT" $ARGS || status=$?'
    # Failures have been sent. A run that broke off, or found no trace hardware, must show too.
    - if [ "$status" -le 1 ]; then ran=pass; else ran=fail; fi
    - lava-test-case auxrig-ran --result "$ran"
