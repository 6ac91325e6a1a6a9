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
number=0
for target in sim32 cpu; do
  for request in 'reduce' 'reduce --op a+b' 'scan' 'scan --determinism none --reverse' 'transform'; do
    number=$((number + 1))
    # shellcheck disable=SC2086  # The request is several words.
    "$build/bin/primjit" compile $request --type f32 --load "$everything" --target $target \
      --emit source >"$generated/$number.cpp"
  done
done
# The library's pages use all of it.
{
  echo 'namespace example {'
  awk '/^```cuda/ { print "} namespace example" NR " {"; on = 1; next } /^```/ { on = 0 } on' "$root"/docs/library/*.md
  echo '} __global__ void k() {}'
} >"$generated/library.cu"
"$build/bin/primjit" compile kernel --source "$generated/library.cu" --name k --target sim32 \
  --emit source >"$generated/library.cpp"
"${tidy[@]}" "--config-file=$root/templates/.clang-tidy" "$generated"/*.cpp -- \
  -std=c++20 -nostdinc -fdeclspec "-I$generated" -DPJ_WARP_SIZE=32 -DPJ_CHECK 2> >(grep -v ' generated\.$' >&2)

# A file is checked again only once its object has been rebuilt, which any header's change causes.
check() {
  local source=$1 object=$2
  [[ $object.tidy -nt $object && $object.tidy -nt $root/.clang-tidy ]] && return
  clang-tidy-19 --quiet -p "$build" --extra-arg=-Wno-unknown-warning-option "$source" && touch "$object.tidy"
}
export -f check
export build root
cd "$build"
# shellcheck disable=SC2016  # For the inner shell.
sed -n 's/^  "command": ".* -o \([^ ]*\) -c \(.*\.c[px][px]\)",$/\2\n\1/p' compile_commands.json |
  xargs -d '\n' -n 2 -P "$(nproc)" bash -c '[[ $1 == */embedded_templates.cpp ]] || check "$@"' - \
    2> >(grep -v ' generated\.$' >&2)
echo "clang-tidy found nothing"
