#!/usr/bin/env bash
# make_kit.sh BUILD [KIT]: gathers the GPU kit, by default BUILD/kit, from what has been built.
set -euo pipefail
shopt -s nullglob

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$1
kit=${2:-$build/kit}
package=$kit/python/primjit
most_megabytes=50

# carry FILE FOLDER: copies a program or a module, and the libraries that it needs.
carry() {
  local copy library
  copy=$2/$(basename "$1")
  install -D --strip "$1" "$copy"
  # This makes a RUNPATH, which yields to LD_LIBRARY_PATH and so to the stand-ins of a rehearsal.
  patchelf --set-rpath "\$ORIGIN/$(realpath --relative-to "$2" "$kit/lib")" "$copy"
  # The host brings its own C and C++ runtimes, and of course the driver.
  for library in $(env -u LD_LIBRARY_PATH ldd "$1" |
    awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|cuda)\.so/ { print $3 }'); do
    [[ -e $kit/lib/$(basename "$library") ]] || carry "$library" "$kit/lib"
  done
}

if [[ -e $kit && $kit != "$build/kit" ]]; then
  echo "$kit exists already." >&2
  exit 1
fi
rm -rf "$kit"
mkdir -p "$kit/lib" "$package" "$kit"/python/kit/{frameworks,peers}
for program in primjit{,-bench,-bench-gpu,-cuda-tests} example-graph; do
  carry "$build/bin/$program" "$kit/bin"
done
carry "$build/lib/primjit/primjit-worker" "$kit/lib/primjit"

cp "$root"/runtime/bindings/python/primjit/*.py "$package"
mkdir "$package/_translate"
cp "$root"/runtime/bindings/python/primjit/_translate/*.py "$package/_translate"
for extension in "$build"/lib/abi3/_core.*.so; do
  carry "$extension" "$package"
  carry "$build/lib/primjit/primjit-worker" "$package/primjit"
done

cp "$root"/tools/kit/*.py "$kit/python/kit"
cp "$root"/tools/kit/frameworks/*.py "$kit/python/kit/frameworks"
cp "$root"/tools/kit/peers/*.py "$kit/python/kit/peers"
mv "$kit/python/kit/run.py" "$kit/run"
identity=$(cd "$kit" && find . -type f -print0 | sort -z | xargs -0 cat | sha256sum)
echo "${identity:0:12}" >"$kit/build-id"

megabytes=$(du -sm "$kit" | cut -f1)
if ((megabytes >= most_megabytes)); then
  echo "The kit has $megabytes MB, and must stay under $most_megabytes." >&2
  exit 1
fi
echo "$kit has $megabytes MB. Copy it to the GPU host, and there start: kit/run [RESULTS_FOLDER]"
