#!/usr/bin/env bash
# sanitize.sh BUILD CUDA_HEADERS: builds beside BUILD with each sanitizer, and runs tests there.
set -euo pipefail

build=$1
cuda_headers=$2
root=$(cd "$(dirname "$0")/../.." && pwd)
export CCACHE_BASEDIR=$root

# sanitized NAME SANITIZERS TARGET...
sanitized() {
  local folder=$build/$1 sanitizers=$2
  cmake -S "$root" -B "$folder" -G Ninja -DPRIMJIT_SANITIZE="$sanitizers" -DPRIMJIT_WERROR=OFF \
    -DCMAKE_UNITY_BUILD=ON \
    -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS_RELEASE='-O0 -gline-tables-only -w' \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_INCLUDE_PATH="$cuda_headers" >/dev/null
  cmake --build "$folder" --parallel "$(nproc)" --target "${@:3}"
  # The compilers are not ours to check, so their process is the ordinary one.
  mkdir -p "$folder/lib/primjit"
  ln -sfn -t "$folder/lib/primjit" "$build"/lib/primjit/*
  rm -rf "$folder/tests/cache"
}

run() {
  ctest --test-dir "$build/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error -R "$2"
}

sanitized asan address,undefined,fuzzer-no-link primjit-tests primjit-fuzz
run asan '^(arguments|c api|cache|cli|deployment|formats|housekeeping|properties|remote( access| tls)?|requests|threads|tuner|types|workers|sanitized .*|fuzz .*)$'

sanitized tsan thread primjit-thread-tests
TSAN_OPTIONS="suppressions=$root/tests/faults/tsan_suppressions.txt" run tsan '^threads alone$'
