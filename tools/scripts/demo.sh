#!/usr/bin/env bash
# demo.sh PRIMJIT [FILE.npy]: the main job from the command line, on an empty cache.
set -euo pipefail

primjit=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export PRIMJIT_CACHE_DIR=$folder/cache

# The sample of the largest magnitude, with its sign; of equals, the first.
op='fabs(b) > fabs(a) ? b : a'

# Runs the same command in two processes, and prints what the first says and how long each takes.
cold_and_warm() {
  local start middle end shown=("${@//$folder\//}")
  echo
  echo "\$ primjit ${shown[*]/#"$op"/\'$op\'}"
  start=$(date +%s%N)
  "$primjit" "$@" || return
  middle=$(date +%s%N)
  PRIMJIT_LOG=info "$primjit" "$@" >/dev/null
  end=$(date +%s%N)
  echo "cold $(((middle - start) / 1000000)) ms, warm $(((end - middle) / 1000000)) ms (whole processes)"
}

samples=${2:-$folder/samples.npy}
if (($# < 2)); then
  echo "Writing a million samples of a swelling wave to samples.npy"
  "$primjit" run transform --type f32 --inputs '[]' --load 'sin(i * 0.001) * i / n' \
    count=1000000 out="$samples"
fi

cold_and_warm run reduce --op "$op" in="$samples"
cold_and_warm run scan --op "$op" in="$samples" out="$folder/peaks.npy"
echo "The last of these running peaks:"
"$primjit" run reduce --op b in="$folder/peaks.npy"

for target in sm_90 gfx942; do
  cold_and_warm compile scan --type f32 --op "$op" --target "$target" ||
    [[ -z ${CI:-} ]] # A missing compiler has just said how to get it.
done

echo
echo "\$ primjit cache stats"
"$primjit" cache stats
