#!/usr/bin/env bash
# run.sh BUILD [STEP...]: makes the packages from a copy of the working tree, deletes that copy with its
# build, and then uses them as a user would. BUILD is that of tools/dev, whose objects ccache has.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
settings=$(realpath "$1")/CMakeCache.txt
shift
setting() { sed -n "s/^$1:[A-Z]*=//p" "$settings"; }
python=$(setting Python_EXECUTABLE)
python312=$(setting PRIMJIT_PYTHON312)
sysroot=$(setting PRIMJIT_SYSROOT)
work=$(mktemp -d)
installed_deb=
server=
finish() {
  local status=$?
  if ((status != 0)); then tail -n 40 "$work/log" >&2; fi
  if [[ $installed_deb ]]; then dpkg --purge primjit >/dev/null; fi
  if [[ $server ]]; then kill "$server" || true; fi
  rm -rf "$work"
}
trap finish EXIT
set -E
trap 'echo "tests/install/run.sh:$LINENO: failed: $BASH_COMMAND" >&2' ERR
cd "$work"
unset LD_LIBRARY_PATH "${!PRIMJIT_@}"
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
export CMAKE_BUILD_PARALLEL_LEVEL
multiarch=lib/$(cc -print-multiarch)

quietly() { "$@" >>"$work/log" 2>&1; }

# Each program starts on an empty cache, so it has to find a compiler.
cold() { PRIMJIT_CACHE_DIR=$(mktemp -d -p "$work") "$@"; }

# says TEXT COMMAND...: whether it succeeds or not.
says() {
  local output
  output=$(cold "${@:2}" 2>&1) || true
  [[ $output == *"$1"* ]] || { echo "expected \"$1\" from ${*:2}, and got: $output" >&2 && false; }
}

try_command() { says 'out = 3, 3, 4' "$1" run scan --type i32 --op max --device cpu in=3,1,4; }
try_outliers() { [[ $({ seq 30 && echo 1000; } | cold "$@" cpu) == 1000 ]]; }

# with_pkg_config PROGRAM EXAMPLES. Its output is quoted as for a shell, which xargs reads alike.
with_pkg_config() {
  pkg-config --atleast-version 0.1 primjit
  pkg-config --cflags --libs primjit | xargs cc -std=c99 -pedantic-errors -o "$1" "$2/outliers.c"
}

copy_the_tree() {
  mkdir source
  tar -C "$root" -c --exclude ./.git --exclude './build*' . | tar -C source -x
  quietly git -C source init --initial-branch main
  quietly git -C source add .
  quietly git -C source -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
    commit --message test
  quietly git clone --bare --no-hardlinks source primjit.git
  cp -r source/docs/examples source/tests/install/{fetched,only_c,neighbour.cpp,*.py} .
}

build() {
  quietly cmake -S source --preset dev -DPRIMJIT_BUILD_TESTS=OFF "$@"
  CCACHE_BASEDIR=$work/source quietly cmake --build source/build
}

# package KIND...: as `tools/dev package` does.
package() {
  CCACHE_BASEDIR=$work/source PYTHONPATH=source/tools quietly "$python" -B -m package source/build "$@"
}

make_packages() {
  if [[ $sysroot ]]; then
    build -DPRIMJIT_WITH_PYTHON=ON "-DPython_EXECUTABLE=$python" "-DPRIMJIT_PYTHON312=$python312" \
      "-DPRIMJIT_SYSROOT=$sysroot" "-DPRIMJIT_CARRIED_TBB=$(setting PRIMJIT_CARRIED_TBB)"
    package wheel archive
    refusals
  fi
  # As a distribution configures it, which makes the library's folder a multiarch one.
  build -DCMAKE_INSTALL_PREFIX=/usr
  if [[ $sysroot ]]; then
    package deb
  else
    quietly cpack --config source/build/CPackConfig.cmake -G DEB
  fi
  mv source/build/packages .

  build -DPRIMJIT_WITH_{CUDA,HIP,CPU,SIM,PYTHON}=OFF -DCMAKE_DISABLE_FIND_PACKAGE_{Boost,TBB}=ON \
    -DPRIMJIT_LLVM=/nowhere -DPRIMJIT_SYSROOT=
  quietly cmake --install source/build --prefix "$work/bare"
}

# Builds a wheel with the flags, and at the relative paths, that ccache has seen.
from_ccache() {
  CXX=c++ TMPDIR=$work CCACHE_BASEDIR=$work CMAKE_CXX_COMPILER_LAUNCHER=ccache SKBUILD_BUILD_DIR=build \
    SKBUILD_CMAKE_DEFINE='CMAKE_CXX_FLAGS_RELEASE=-O2;PRIMJIT_WERROR=ON' quietly "$@"
}

# A wheel for this host alone.
pip_from_git() {
  quietly "$python" -m venv environment
  from_ccache environment/bin/pip install --no-cache-dir "primjit[cuda12] @ git+file://localhost$work/primjit.git"
  says '[3 3 4]' environment/bin/python -c 'import primjit; print(primjit.scan([3, 1, 4], "max"))'
  try_command environment/bin/primjit
  # Any toolkit here is of another version than the wheel's.
  says 'NVRTC 12.' environment/bin/python -c \
    'import primjit; print(primjit.compile("reduce", type="f32", target="sm_90").compiler)'
}

archive() {
  local prefix="$work/moved here"
  unpack_archive "$prefix"
  is_complete "$prefix" "$prefix/share/doc/primjit/licences"
  try_command "$prefix/bin/primjit"
  PKG_CONFIG_PATH=$prefix/lib/pkgconfig with_pkg_config outliers examples
  try_outliers env "LD_LIBRARY_PATH=$prefix/lib" ./outliers
  quietly cmake "-DLIBRARY=$prefix/lib/libprimjit.so" -DNM=nm -DREADELF=readelf \
    -P "$root/tests/embedding/exports.cmake"
  c++ -std=c++20 -o neighbour neighbour.cpp "-I$prefix/include" "-L$prefix/lib" -lprimjit -ltbb
  cold env "LD_LIBRARY_PATH=$prefix/lib" ./neighbour

  # The examples that came with it, and a manifest that lacks what the service will be asked.
  cp -r "$prefix/share/doc/primjit/docs/examples" "my examples"
  sed -i '2,$d' "my examples/service.jsonl"
  quietly cmake -S "my examples" -B "my build" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CUDA_COMPILER=NO
  local rebuild=(cmake --build "my build" --target example-service example-service-bundle)
  local serve=("my build/example-service" cpu serve "my build/service.pjb")
  quietly "${rebuild[@]}"
  says 'not cached' "${serve[@]}" <<<'median 9 1 5'
  says 5 "my build/example-service" cpu record "my examples/service.jsonl" <<<'median 9 1 5'
  says '1 compiled, 1 cached' "${rebuild[@]}"
  [[ $("${rebuild[@]}") != *Prewarming* ]]

  # Embedded headers follow a change to one that they include, and are not needed on disk.
  local bounds=(cmake --build "my build" --target example-bounds)
  quietly "${bounds[@]}"
  echo '// As it was changed.' >>"my examples/bounds/point.h"
  quietly "${bounds[@]}"
  rm -r "my examples/bounds"
  says '-1 3' env PRIMJIT_RECORD=bounds.jsonl "my build/example-bounds" cpu <<<'1 5 9 2'
  grep -q 'As it was changed' bounds.jsonl

  # A mistake in the manifest fails every build, and leaves the last good bundle.
  echo '{"primitive": "reduce", "type": "f65"}' >>"my examples/service.jsonl"
  for _ in 1 2; do says "unknown type 'f65'" "${rebuild[@]}"; done
  rm -r "$prefix/lib/primjit"
  [[ $("${serve[@]}" <<<'median 9 1 5') == 5 ]]
}

deb() {
  local package depends needed prefix=/usr
  package=$(echo "$work"/packages/primjit_*.deb)
  depends=$(dpkg-deb --field "$package" Depends)
  for needed in libc6 libclang-cpp22 libtbb12 libsqlite3-0; do
    says "$needed" echo "$depends"
  done
  [[ $depends != *-dev* && $depends != *cuda* ]]
  # Only CI's machine is ours to install on.
  if [[ ${CI:-} && $EUID == 0 ]] && ! quietly dpkg --status primjit; then
    installed_deb=yes
    quietly dpkg --install "$package"
  else
    quietly apt-get install --simulate "$package"
    dpkg-deb --extract "$package" unpacked
    prefix=$work/unpacked/usr
    local -x CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/$multiarch/pkgconfig \
      LD_LIBRARY_PATH=$prefix/$multiarch
  fi
  [[ -e $prefix/$multiarch/libprimjit.so.0 ]]
  try_command "$prefix/bin/primjit"
  with_pkg_config outliers examples
  try_outliers ./outliers
  quietly cmake -S only_c -B only_c/build -DEXAMPLES="$work/examples"
  quietly cmake --build only_c/build
  try_outliers only_c/build/outliers
  pkg-config --cflags --libs primjit | xargs c++ -std=c++20 -o quickstart examples/quickstart.cpp
  says 'digits 1 12 123' ./quickstart
  if [[ $installed_deb ]]; then quietly dpkg --purge primjit && installed_deb=; fi
}

no_back_ends() {
  local sum=(bare/bin/primjit run reduce --type i32 'in=1,2')
  says 'PRIMJIT_WITH_CUDA=ON' "${sum[@]}" --device cuda:0
  says 'PRIMJIT_WITH_HIP=ON' "${sum[@]}" --device hip
  says 'PRIMJIT_WITH_CPU=ON' "${sum[@]}"
  says 'PRIMJIT_WITH_SIM=ON' "${sum[@]}" --device sim64
  says 'PRIMJIT_WITH_SIM=ON' bare/bin/primjit check reduce --type i32
  says 'PRIMJIT_WITH_LLVM=ON' bare/bin/primjit compile reduce --type i32 --target cpu
  cold quietly bare/bin/primjit doctor
  [[ ! $(ldd "bare/$multiarch"/{libprimjit.so,primjit/*}) =~ tbb|boost|LLVM ]]
}

fetch_content() {
  quietly cmake -S fetched -B fetched/build -G Ninja -DCMAKE_BUILD_TYPE=Release -DPRIMJIT_WERROR=ON \
    -DURL="file://$work/primjit.git" -DFETCH_TO="$work/download" -DEXAMPLES="$work/examples"
  quietly cmake --build fetched/build
  try_outliers fetched/build/out/outliers
  quietly cmake --install fetched/build --prefix "$work/application"
  rm -rf fetched/build download
  try_command application/bin/primjit
  try_outliers application/bin/outliers
  [[ $(application/bin/service cpu serve application/share/kernels.pjb <<<'drawdown 5 9 2 7') == 7 ]]
}

# shellcheck source=tests/install/standalone.sh
source "$root/tests/install/standalone.sh"

steps=("$@")
if ((${#steps[@]} == 0)); then
  steps=(deb no_back_ends fetch_content)
  if [[ $sysroot ]]; then steps+=(archive archive_alone tls_alone wheel_alone wheel_beside_frameworks); fi
fi
copy_the_tree
[[ ${steps[*]} =~ ^(fetch_content|pip_from_git)$ ]] || make_packages
rm -rf source
echo "install test: the packages are made, after $SECONDS s"
for step in "${steps[@]}"; do
  "$step"
  echo "install test: $step passed, after $SECONDS s"
done
