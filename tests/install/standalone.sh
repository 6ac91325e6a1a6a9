# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by run.sh, whose variables it shares: the steps for the packages that stand alone.

# alone [OPTION...] COMMAND...: runs the command in a root that has the oldest glibc and libstdc++
# that we support, and the folder `home`. It has no other library, no shell and no network. The
# options are bubblewrap's.
alone() {
  local library files=()
  for library in "$sysroot"/lib/lib{stdc++.so.6,gcc_s.so.1} \
    "$sysroot"/*/sysroot/lib64/{ld-linux-x86-64.so.2,lib{c,m}.so.6,libdl.so.2,libpthread.so.0,lib{rt,util}.so.1}; do
    files+=(--ro-bind "$library" "/lib64/${library##*/}")
  done
  mkdir -p home
  bwrap --unshare-net --die-with-parent --clearenv --setenv HOME /home --proc /proc --dev /dev \
    --tmpfs /tmp --bind home /home --chdir /home --ro-bind examples /examples "${files[@]}" "$@"
}

# The same with a Python 3.12, which has no packages, and only those libraries that pip and NumPy need.
alone_with_python() {
  local library files=()
  for library in libexpat.so.1 libffi.so.8 libz.so.1; do
    files+=(--ro-bind "$python312/lib/$library" "/lib64/$library")
  done
  alone --ro-bind "$python312/bin/python3.12" /usr/bin/python3.12 \
    --ro-bind "$python312/lib/python3.12" /usr/lib/python3.12 \
    --tmpfs /usr/lib/python3.12/site-packages "${files[@]}" "$@"
}

unpack_archive() {
  mkdir -p "$1"
  tar -xf packages/primjit-*.tar.gz -C "$1" --strip-components 1
}

# is_complete FOLDER LICENCES: it names no folder of this machine's, and has a text for each row of
# the manual's table.
is_complete() {
  [[ -z $(grep -rlF -e "$work" -e "$root" -e "${sysroot%/*}" "$1" || true) ]]
  [[ $(find "$2" -type f -size +1 | wc -l) == $(($(grep -c '^| .* | .* | .* |$' "$root/docs/licences.md") - 1)) ]]
  grep -q 'LLVM Exceptions' "$2"/LLVM*
  grep -q 'TERMS AND CONDITIONS FOR USE' "$2"/OpenSSL*
}

# Nothing is packaged whose licence is not known and listed.
refusals() {
  local attempt=(env PYTHONPATH=source/tools "$python" -B)
  says 'Add doctest to' "${attempt[@]}" -c \
    'from package.licences import attribute; attribute({"/usr/include/doctest/doctest.h"})'
  sed -i '/^| zlib /d' source/docs/licences.md
  says "lacks ['zlib']" "${attempt[@]}" -m package source/build archive
  quietly git -C source checkout docs/licences.md
}

archive_alone() {
  local program=/home/archive/bin/primjit glibc
  unpack_archive home/archive
  says 'out = 3, 3, 4' alone $program run scan --type i32 --op max --device cpu in=3,1,4
  quietly alone $program doctor
  quietly alone $program compile reduce --type f32 --target aarch64
  quietly alone $program selftest --device sim32 --filter 'block 48' --shard 1/4
  # Binaries find libm's and libgcc's functions as they are loaded.
  says 'out = 3' alone $program run transform --type f32 --device cpu in=3 \
    --load 'f16(exp(log(in))) + f32(u32((__int128(in) << 70) / (__int128(in) << 70)) - 1)'

  # A program of a user's, as it would be built on such a host.
  glibc=$(echo "$sysroot"/*/sysroot)
  cc -std=c99 --sysroot="$glibc" -B"$glibc/usr/lib64" -o home/outliers examples/outliers.c \
    -Ihome/archive/include -Lhome/archive/lib -lprimjit -Wl,-rpath,/home/archive/lib \
    -Wl,-rpath-link,"$glibc/lib64:$sysroot/lib" -static-libgcc
  try_outliers alone /home/outliers

  # A library that is damaged gives an error.
  says 'libprimjit-tbb.so' alone --ro-bind examples/outliers.c /home/archive/lib/libprimjit-tbb.so \
    $program run reduce --type i64 --inputs "" --load i --device cpu count=10000000
}

# The root has no OpenSSL, and its authorities are where Red Hat keeps them.
tls_alone() {
  local port doctor
  [[ -e home/archive ]] || unpack_archive home/archive
  quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout key.pem \
    -out certificate.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1
  port=$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  redis-server --bind 127.0.0.1 --port 0 --tls-port "$port" --tls-cert-file certificate.pem \
    --tls-key-file key.pem --tls-auth-clients no --save '' >redis.log &
  server=$!
  for _ in {1..300}; do
    grep -q 'Ready to accept' redis.log && break
    sleep 0.1
  done

  doctor=(--share-net --setenv PRIMJIT_REMOTE "rediss://127.0.0.1:$port?timeout=10"
    --setenv PRIMJIT_REMOTE_SECRET test /home/archive/bin/primjit doctor)
  says 'certificate' alone "${doctor[@]}"
  says 'remote  ok' alone --ro-bind certificate.pem /etc/pki/tls/certs/ca-bundle.crt "${doctor[@]}"
}

archive_conformance() {
  unpack_archive home/archive
  quietly alone /home/archive/bin/primjit selftest --device cpu
}

wheel_alone() {
  local environment="/home/environment"
  local in_environment=(alone_with_python "$environment/bin/python")
  quietly "$python" -m pip download --dest home/wheels --only-binary :all: --python-version 3.12 \
    --platform=manylinux{_2_28,_2_27,2014,2010}_x86_64 "$(echo packages/primjit-*-abi3-*.whl)[cuda13]"
  quietly alone_with_python /usr/bin/python3.12 -m venv "$environment"
  quietly "${in_environment[@]}" -m pip install --no-compile --no-index --find-links wheels 'primjit[cuda13]'
  local site="home/environment/lib/python3.12/site-packages"
  is_complete "$site/primjit" "$(echo "$site"/primjit-*.dist-info)/licenses"

  cp main_job.py home
  quietly "${in_environment[@]}" main_job.py
  says 'event 3: particle' "${in_environment[@]}" /examples/ragged.py
  says 'site-packages/nvidia/cu13/lib/libnvrtc.so.13)' alone_with_python "$environment/bin/primjit" doctor
  says 'NVRTC 13.' "${in_environment[@]}" -c \
    'import primjit; print(primjit.compile("reduce", type="f32", target="sm_90").compiler)'

  # Another installation has the same compiler, and so is served what this one has stored.
  local sum=(run reduce --type i16 --device cpu 'in=1,2')
  quietly alone_with_python "$environment/bin/primjit" "${sum[@]}"
  [[ -e home/archive ]] || unpack_archive home/archive
  says 'out = 3' alone --setenv PRIMJIT_NO_COMPILE 1 /home/archive/bin/primjit "${sum[@]}"
}

wheel_beside_frameworks() {
  if ! quietly "$python" -m pip show torch && [[ -z ${CI:-} ]]; then
    echo "install test: PyTorch and JAX are left out"
    return
  fi
  quietly "$python" -m pip install --no-compile --no-deps --no-index --find-links packages --target site primjit
  PYTHONPATH=site cold quietly "$python" beside_frameworks.py primjit torch jax
  PYTHONPATH=site cold quietly "$python" beside_frameworks.py jax torch primjit
}
