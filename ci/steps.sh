#!/bin/sh
# What ci/test and ci/nightly share. They source it at the top of the checkout.

kernels="debian-6.12 debian-6.1 debian-latest"
failed=

prepare() {
  ci/install-packages --all
  CMAKE_GENERATOR=Ninja cmake -B build --log-level=WARNING
  cmake --build build -j "$(nproc)" --target all auxrig_python
  for kernel in $kernels; do
    build/auxrig setup --kernel "$kernel"
  done
}

check() {
  printf '\n== %s\n' "$*"
  started=$(date +%s)
  "$@" || failed="$failed
  $*"
  echo "== took $(($(date +%s) - started)) s"
}

conclude() {
  if [ -n "$failed" ]; then
    echo "Failed:$failed" >&2
    exit 1
  fi
  echo "All checks passed."
}
