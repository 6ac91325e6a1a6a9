# shellcheck shell=bash
# Sourced by tools/dev, which sets $root and $build. Each function does nothing if its things are there.

toolchains=${PRIMJIT_DEV_TOOLCHAINS:-${XDG_CACHE_HOME:-$HOME/.cache}/primjit-dev}
venv=$toolchains/python
cuda_headers=

fail() {
  echo "tools/dev: $*" >&2
  exit 1
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "tools/dev: this is not Debian, so please see to the equivalents of: $*" >&2
    return
  fi
  local package missing=() sudo=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) != *"ok installed" ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_tools() {
  install_packages ca-certificates ccache cmake g++ ninja-build pkg-config \
    doctest-dev libboost-context-dev libcli11-dev libfmt-dev libhiredis-dev librapidcheck-dev \
    libsodium-dev libsqlite3-dev libtbb-dev libxxhash-dev libzstd-dev nlohmann-json3-dev zlib1g-dev \
    libssl-dev libsleef-dev libclang-22-dev libclang-cpp22-dev liblld-22-dev llvm-22 llvm-22-dev
}

# provide NAME FILE WHAT PACKAGE...: makes sure that the conda environment NAME has FILE. If it
# cannot, it says WHAT is left out and returns 1; in CI it fails.
provide() {
  local prefix=$toolchains/$1 file=$2 what=$3 conda
  shift 3
  [[ -e $prefix/$file ]] && return
  if conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "Installing $* into $prefix"
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "$@" >/dev/null && return
  fi
  echo "tools/dev: left out: $what. To get it, install micromamba or conda and run this again;" \
    "it then takes $* from conda-forge." >&2
  [[ -z ${CI:-} ]] || fail "CI needs every compiler"
  return 1
}

# The library looks in lib/primjit first, so links there need no environment variable.
install_vendor_compilers() {
  local links=${build:?}/lib/primjit toolkit=${CUDA_HOME:-/usr/local/cuda} cuda
  cuda=targets/$(uname -m | sed s/aarch64/sbsa/)-linux
  mkdir -p "$links"
  if compgen -G "$toolkit/lib64/libnvrtc.so.1[23]" >/dev/null; then
    cuda_headers=$toolkit/include
  elif provide nvrtc "$cuda/lib/libnvrtc.so.13" "NVRTC, and with it the NVIDIA targets" \
    cuda-version=13.0 cuda-nvrtc-dev cuda-cudart-dev cuda-cccl cuda-crt; then
    ln -sfn "$toolchains/nvrtc/$cuda/lib" "$links/nvrtc"
    # shellcheck disable=SC2034  # For tools/dev.
    cuda_headers=$toolchains/nvrtc/$cuda/include
  fi
  if ! command -v nvdisasm >/dev/null && [[ ! -x $toolkit/bin/nvdisasm ]] &&
    provide nvdisasm bin/nvdisasm "nvdisasm, for --emit asm on NVIDIA targets" cuda-nvdisasm=13.0; then
    ln -sfn "$toolchains/nvdisasm/bin/nvdisasm" "$links/nvdisasm"
  fi
  if ! compgen -G "${ROCM_PATH:-/opt/rocm}/lib/libhiprtc.so.[67]" >/dev/null &&
    provide rocm lib/libhiprtc.so.6 "hiprtc, and with it the AMD targets" hip-runtime-amd=6.3.3; then
    ln -sfn "$toolchains/rocm/lib" "$links/hiprtc"
  fi
}

# The benchmark's peer is NVIDIA's newest CUB, since a toolkit's is older. This wheel has 3.5.0.
cub_wheel=13.3.5.0.6
cub=$toolchains/cub-$cub_wheel/nvidia/cu13/include/cccl

install_cub() {
  [[ -e $cub/cub/version.cuh ]] && return
  install_packages python3-pip
  echo "Installing CUB into $toolchains/cub-$cub_wheel"
  python3 -m pip install --quiet --no-deps --upgrade --target "$toolchains/cub-$cub_wheel" \
    "nvidia-cuda-cccl==$cub_wheel"
}

# The oldest that we support.
install_old_nvrtc() {
  if provide nvrtc12 lib/libnvrtc.so.12 "the tests with NVRTC 12" cuda-nvrtc=12.0; then
    mkdir -p "${build:?}/lib/test"
    ln -sfn "$toolchains/nvrtc12/lib" "$build/lib/test/nvrtc12"
  fi
}

install_valkey() {
  if provide valkey bin/valkey-server "the test with Valkey" valkey-server; then
    mkdir -p "${build:?}/lib/test"
    ln -sfn "$toolchains/valkey/bin/valkey-server" "$build/lib/test/valkey-server"
  fi
}

python312=$toolchains/python312
has_python312() { [[ -x $python312/bin/python3.12 ]]; }

# The extension for the stable ABI is compiled against it. The tests run it there, also in the kit.
install_python312() {
  provide python312 bin/python3.12 "the Python extension for the wheel and the GPU kit" \
    python=3.12 numpy || true
}

sysroot=$toolchains/sysroot
old_tbb=$toolchains/tbb/lib/libtbb.so.12

# The oldest host that the standalone packages run on, as manylinux_2_28 defines it.
install_packaging_tools() {
  local what="the standalone packages"
  install_packages dpkg-dev file
  if [[ $(uname -m) != x86_64 ]]; then
    echo "tools/dev: left out: $what, which are only for x86-64" >&2
    return
  fi
  install_packages lld-22 patchelf
  install_python
  install_python312
  provide sysroot lib/libstdc++.so.6 "$what" sysroot_linux-64=2.28 {libstdcxx,libgcc}-ng=7.5 || return 0
  # Later builds need a later libstdc++.
  provide tbb lib/libtbb.so.12 "$what" --no-deps tbb=2021.5.0=h4bd325d_0 || true
}

can_link_standalone() {
  [[ -e $sysroot/lib/libstdc++.so.6 && -e $old_tbb && -e $venv/installed ]] && has_python312
}

# PyTorch and JAX take 6 GB, so only CI and PRIMJIT_DEV_FRAMEWORKS=1 bring them.
install_python() {
  local groups=(--group dev) wanted
  if [[ ${CI:-} || ${PRIMJIT_DEV_FRAMEWORKS:-} ]]; then groups+=(--group frameworks); fi
  wanted=$(cat "${root:?}/pyproject.toml" && echo "${groups[*]}")
  [[ -e $venv/installed && $(<"$venv/installed") == "$wanted" ]] && return
  install_packages python3-dev python3-venv
  echo "Installing Python packages into $venv"
  [[ -x $venv/bin/uv ]] || { python3 -m venv --clear "$venv" && "$venv/bin/pip" install --quiet uv; }
  (cd "$root" && "$venv/bin/uv" pip install --quiet --no-cache --python "$venv" "${groups[@]}")
  echo "$wanted" >"$venv/installed"
}
