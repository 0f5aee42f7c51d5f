# shellcheck shell=bash disable=SC2034 # ./dev uses the lists too
# What ./dev needs on the machine, and how it gets there. Nothing runs when all is present.

debian_build=(
  g++ cmake ninja-build ccache mold pkg-config git python3
  libgrpc++-dev protobuf-compiler protobuf-compiler-grpc libprotobuf-dev libabsl-dev
  libyaml-cpp-dev libspdlog-dev libsqlite3-dev libssl-dev zlib1g-dev libc-ares-dev libre2-dev
  libutf8proc-dev libjs-chart.js rapidjson-dev libboost1.81-dev libgtest-dev libgmock-dev
  libminizip-dev
)
debian_test=(
  python3-matplotlib python3-pip python3-venv python3-wheel texlive-latex-recommended chromium
  fonts-dejavu-core iproute2 man-db openssh-client systemd tmux zsh
)
debian_test_as_root=(bindfs munge slurm-client slurmctld slurmd)
debian_nfs=(cpio iproute2 qemu-system-x86)
debian_bench=(iproute2 openssh-client parallel rsync time wrk)
debian_fuzz=(clang-19 libclang-rt-19-dev)
debian_lint=(clang-format-19 clang-tidy-19 shellcheck python3)

conda_build=(
  cxx-compiler cmake ninja pkg-config python pip libgrpc libprotobuf libabseil yaml-cpp spdlog
  libsqlite libutf8proc re2 openssl zlib minizip rapidjson libboost-headers gtest gmock nodejs
)
# Debian 12 has no ruff, and an old mypy.
conda_lint=(ruff=0.16 mypy=2.3)
# These two need an older Protobuf than PyTorch does, and so an environment of their own.
conda_loggers=(python=3.12 wandb=0.25 mlflow-skinny=3.10)
conda_trainers=(
  stable-baselines3=2.7
  python=3.12 pytorch-cpu=2.13 accelerate=1.13 transformers=5 hydra-core=1.3 huggingface_hub
  lightning=2 pip setuptools
)
conda_report_bench=(python=3.12 python-duckdb pandas)

die() {
  printf 'dev: %s\n' "$1" >&2
  exit 1
}

# Whether the active conda environment provides the libraries.
in_conda() { [[ -n ${CONDA_PREFIX-} && -d $CONDA_PREFIX/include/grpcpp ]]; }

# install_debian PACKAGE...: fails, saying what is missing, if it cannot. pip's builds set
# SEEDBED_DEV_NO_APT, since nobody expects pip to change the system.
install_debian() {
  local package missing=() root=()
  for package; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if [[ -v SEEDBED_DEV_NO_APT ]]; then
    echo "dev: the build lacks Debian 12's packages, which an administrator can install:
  apt-get install ${missing[*]}" >&2
    return 1
  fi
  ((EUID == 0)) || root=(sudo)
  echo "dev: installing ${missing[*]}" >&2
  local apt=("${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  if ! { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; }; then
    echo "dev: cannot install these Debian packages: ${missing[*]}" >&2
    return 1
  fi
}

# The web pages' linters and browser driver, and Chart.js. Node.js looks for a package only in the
# folders above a script, so tests/node_modules is a link to these.
install_node_packages() {
  cmp -s tools/package-lock.json tools/node_modules/.installed && return
  hash npm 2>/dev/null || install_debian nodejs npm
  npm ci --prefix tools --silent --ignore-scripts --no-audit --no-fund
  cp tools/package-lock.json tools/node_modules/.installed
}

install_build_tools() {
  if in_conda; then install_node_packages; fi
  in_conda || install_debian "${debian_build[@]}" ||
    die "without root or Debian 12, repeat your command inside this conda environment:
  conda create -n seedbed -c conda-forge ${conda_build[*]}
  conda activate seedbed"
}

# Debian's Prometheus is only unpacked, since installing it would start a daemon.
install_ops_tools() {
  local prefix=$SEEDBED_DEV_CACHE/ops
  PATH=$PATH:$prefix/prometheus/usr/bin:$prefix/grpcurl/bin
  hash promtool 2>/dev/null || unpack_debian "$prefix/prometheus" prometheus
  if ! hash grpcurl 2>/dev/null && hash micromamba 2>/dev/null; then
    micromamba create -q -y -p "$prefix/grpcurl" -c conda-forge grpcurl ||
      echo "dev: cannot get grpcurl" >&2
  fi
}

# unpack_debian FOLDER PACKAGE...: needs no root. A failure is only reported.
unpack_debian() {
  hash apt-get 2>/dev/null || return 0
  mkdir -p "$1"
  local package
  for package in "${@:2}"; do
    (cd "$1" && apt-get -qq download "$package" && dpkg -x "$package"_*.deb . &&
      rm "$package"_*.deb) || echo "dev: cannot get $package" >&2
  done
}

# Only unpacked, since installing it would change how this machine looks names up.
install_nss_module() {
  local prefix=$SEEDBED_DEV_CACHE/nss
  [[ -d $prefix/usr ]] || unpack_debian "$prefix" libnss-myhostname
  local module
  module=$(find "$prefix" -name libnss_myhostname.so.2 2>/dev/null) || true
  [[ -z $module ]] || export SEEDBED_TEST_NSS_MODULES=${module%/*}
}

# Only unpacked, since installing it would start a daemon that listens.
install_sshd() {
  local prefix=$SEEDBED_DEV_CACHE/sshd
  [[ -x $prefix/usr/sbin/sshd ]] || unpack_debian "$prefix" libwrap0 openssh-server
  [[ ! -x $prefix/usr/sbin/sshd ]] || export SEEDBED_TEST_SSHD=$prefix/usr/sbin/sshd
}

# Tests that lack one of these skip, and say so.
install_test_tools() {
  in_conda || install_debian "${debian_test[@]}"
  if ((EUID != 0)) || ! install_debian "${debian_test_as_root[@]}"; then
    echo "dev: the tests against a real Slurm need root and its packages, and will be skipped" >&2
  fi
  install_node_packages
  install_ops_tools
  install_nss_module
  install_sshd
}

# install_nfs_guest DIR
install_nfs_guest() {
  install_debian "${debian_nfs[@]}"
  [[ -d $1 ]] && return
  echo "dev: making the guest for the tests on NFS" >&2
  # Debian keeps few old kernels, so stale lists name one that has gone.
  ((EUID != 0)) || apt-get -qq update
  tests/nfs/make_guest.sh "$1"
}

install_linters() {
  install_debian "${debian_lint[@]}"
  install_node_packages
  local prefix=$SEEDBED_DEV_CACHE/linters
  PATH=$PATH:$prefix/bin
  hash ruff mypy 2>/dev/null && return
  hash micromamba 2>/dev/null ||
    die "ruff or mypy is missing: put both on PATH, or install micromamba and ./dev will get them"
  micromamba create -q -y -p "$prefix" -c conda-forge "${conda_lint[@]}"
}

# Exports SEEDBED_LOGGERS_ENV, unless that already names an environment of the user's own.
install_loggers() {
  [[ -v SEEDBED_LOGGERS_ENV ]] && return
  export SEEDBED_LOGGERS_ENV=$SEEDBED_DEV_CACHE/loggers
  [[ -x $SEEDBED_LOGGERS_ENV/bin/wandb ]] && return
  hash micromamba 2>/dev/null ||
    die "install micromamba, or point SEEDBED_LOGGERS_ENV at an environment with: ${conda_loggers[*]}"
  echo "dev: installing ${conda_loggers[*]}" >&2
  micromamba create -q -y -p "$SEEDBED_LOGGERS_ENV" -c conda-forge "${conda_loggers[@]}"
}

# Exports SEEDBED_TRAINERS_ENV, unless that already names an environment of the user's own.
install_trainers() {
  [[ -v SEEDBED_TRAINERS_ENV ]] && return
  export SEEDBED_TRAINERS_ENV=$SEEDBED_DEV_CACHE/trainers
  local package action=create missing=()
  for package in "${conda_trainers[@]}"; do
    compgen -G "$SEEDBED_TRAINERS_ENV/conda-meta/${package%%=*}-[0-9]*.json" >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  hash micromamba 2>/dev/null ||
    die "install micromamba, or point SEEDBED_TRAINERS_ENV at an environment with: ${conda_trainers[*]}"
  echo "dev: installing ${missing[*]}" >&2
  [[ ! -d $SEEDBED_TRAINERS_ENV/conda-meta ]] || action=install
  micromamba "$action" -q -y -p "$SEEDBED_TRAINERS_ENV" -c conda-forge "${conda_trainers[@]}"
}

# What `./dev bench report` is measured against, in $SEEDBED_DEV_CACHE/report-bench.
install_report_rivals() {
  local prefix=$SEEDBED_DEV_CACHE/report-bench
  [[ -x $prefix/bin/python ]] && return
  hash micromamba 2>/dev/null || die "install micromamba, which gets: ${conda_report_bench[*]}"
  echo "dev: installing ${conda_report_bench[*]}" >&2
  micromamba create -q -y -p "$prefix" -c conda-forge "${conda_report_bench[@]}"
}
