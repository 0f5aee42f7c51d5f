# shellcheck shell=bash
# bash -c THIS seedbed ACTIVATE COMMAND...: runs what --activate says, and then becomes COMMAND.

# A login's files define these functions, but only for a shell that is interactive.
declare -F conda >/dev/null || conda() {
  unset -f conda
  local program
  for program in "${CONDA_EXE-}" "$(type -P conda)" \
    {"$HOME"/{miniforge3,miniconda3,anaconda3,mambaforge},/opt/conda}/bin/conda; do
    [[ -x $program ]] && eval "$("$program" shell.bash hook)" && break
  done
  conda "$@"
}
declare -F micromamba >/dev/null || micromamba() {
  unset -f micromamba
  local program
  for program in "${MAMBA_EXE-}" "$(type -P micromamba)" "$HOME"/.local/bin/micromamba; do
    [[ -x $program ]] && eval "$("$program" shell hook -s bash)" && break
  done
  micromamba "$@"
}
declare -F module >/dev/null || module() {
  unset -f module
  local file
  for file in /etc/profile.d/*{lmod,modules}.sh; do
    # shellcheck source=/dev/null
    [[ -r $file ]] && source "$file"
  done
  module "$@"
}

seedbed_activation=$1
seedbed_command=("${@:2}")
seedbed_failed() {
  echo "seedbed: --activate failed on $HOSTNAME: $seedbed_activation" >&2
  if (($1 == 127)); then
    echo "seedbed: name the script by its path there, as in 'source ~/conda/bin/activate lab'" >&2
  fi
  exit "$1"
}
# A script that is sourced would take these for its own arguments.
set --
# Each of the user's commands counts, but not those within a sourced script, where failures are usual.
trap 'seedbed_status=$?; ((${#BASH_SOURCE[@]} > 0)) || seedbed_failed "$seedbed_status"' ERR
eval "$seedbed_activation"
seedbed_status=$?
# A sourced script may have set a trap of its own.
((seedbed_status == 0)) || seedbed_failed "$seedbed_status"
type -P -- "${seedbed_command[0]}" >/dev/null || {
  echo "seedbed: $HOSTNAME has no program '${seedbed_command[0]}', even after --activate" >&2
  exit 127
}
exec -- "${seedbed_command[@]}"
