#!/usr/bin/env bash
# tidy.sh BUILD: clang-tidy on every file that was built, and on the templates.
set -euo pipefail

build=$1
root=$(cd "$(dirname "$0")/../.." && pwd)
tidy=(clang-tidy-19 --quiet)

# Templates are only code once a request instantiates them.
generated=$build/tidy
rm -rf "$generated"
mkdir -p "$generated"
ln -s "$root/templates" "$generated/primjit"
everything='int2 p{}; atomicMax(&p.x, INT32_MAX); return sqrt(in) * f16(1) + bf16(1) + abs(c64(1));'
everything="f8e4m3 x = in; f16 h = x; atomicAdd(&h, isnat(timedelta64_s(i) * 2)); $everything"
number=0
emit() {
  number=$((number + 1))
  "$build/bin/primjit" compile "$@" --emit source >"$generated/$number.cpp"
}
for target in sim32 cpu; do
  emit transform --type f32 --load "$everything" --target $target
  for request in 'reduce' 'reduce --op a+b' 'reduce --determinism portable' \
    'scan' 'scan --determinism none --reverse' \
    'sort --value-type u64' 'argsort --compare a<b' 'select --predicate v>0' 'unique' \
    'top_k' 'segmented_sort --value-type u64' \
    'merge --value-type double4' \
    'upper_bound' 'find --predicate v>0' \
    'adjacent_difference' 'for_each --store (void)v' \
    'run_length_decode' 'batched_copy' \
    'segmented_scan' 'segmented_argmin' 'segmented_reduce --op a+b --segment-form rows' \
    'scan_by_key' 'scatter_reduce' \
    'histogram' 'argmin' 'reduce_by_key'; do
    # shellcheck disable=SC2086  # The request is several words.
    emit $request --type f32 --target $target
  done
done
# Integers alone take paths of their own on the CPU, and so do one-byte keys.
emit sort --type i32 --target cpu
emit sort --type u8 --target cpu
# So do a select that tests no item, and short rows by a built-in operator.
emit select --type u8 --predicate i%2 --target cpu
emit segmented_reduce --type i32 --segment-form rows --target cpu
# The library's pages use all of it. They index with `int`, as CUDA code does.
{
  exempt='(bugprone-narrowing-conversions,bugprone-implicit-widening-of-multiplication-result)'
  echo "namespace example {  // NOLINTBEGIN$exempt"
  awk '/^```cuda/ { print "} namespace example" NR " {"; on = 1; next } /^```/ { on = 0 } on' \
    "$root"/docs/library/*.md
  echo "} __global__ void k() {}  // NOLINTEND$exempt"
} >"$generated/library.cu"
emit kernel --source "$generated/library.cu" --name k --target sim32
# What only users' code includes. The other files of `compat` are parts of these.
(
  echo '#define PJ_USER_KERNEL 1'
  cd "$root/templates"
  printf '#include <primjit/%s>\n' platform/sim.cuh lang/{kernel,atomics,atomics16,cmath}.cuh std/*.cuh \
    lang/{address_spaces,bessel,cache_hints,clock,extensions,integers,ordered_atomics}.cuh \
    lang/{rounding,simd,special,synchronisation,vector_atomics,warp_reduce}.cuh \
    compat/{cuda_*,group_*,pipeline_primitives,hip_{runtime,fp16,bf16,bfloat16,complex}}.cuh
) >"$generated/headers.cpp"
# The analyser explores each kernel until this bound, so its time grows in proportion.
effort=(-Xclang -analyzer-config -Xclang max-nodes=100000)
printf '%s\0' "$generated"/*.cpp | xargs -0 -P "$(nproc)" -I{} "${tidy[@]}" \
  "--config-file=$root/templates/.clang-tidy" {} -- -std=c++20 -nostdinc -fdeclspec "-I$generated" \
  -DPJ_WARP_SIZE=32 -DPJ_CHECK "${effort[@]}" 2> >(grep -v ' generated\.$' >&2)

# A file is checked again only once its object has been rebuilt, which any header's change causes.
check() {
  local source=$1 object=$2
  [[ $object.tidy -nt $object && $object.tidy -nt $root/.clang-tidy ]] && return
  # Clang blames us for what GCC 12's `stable_sort` calls. GCC still reports our own uses.
  clang-tidy-19 --quiet -p "$build" --extra-arg=-Wno-unknown-warning-option \
    --extra-arg=-Wno-deprecated-declarations "$source" && touch "$object.tidy"
}
export -f check
export build root
cd "$build"
# shellcheck disable=SC2016  # For the inner shell.
sed -n 's/^  "command": ".* -o \([^ ]*\) -c \(.*\.c[px]*\)",$/\2\n\1/p' compile_commands.json |
  xargs -d '\n' -n 2 -P "$(nproc)" bash -c '[[ $1 == */embedded_templates.cpp ]] || check "$@"' - \
    2> >(grep -v ' generated\.$' >&2)
echo "clang-tidy found nothing"
