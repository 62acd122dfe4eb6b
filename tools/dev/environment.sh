# shellcheck shell=bash disable=SC2154
# Sourced by ./dev: makes the conda environment and puts it and the build in reach.
environment=$root/.env
environment_stamp=$environment/plait-environment.yml

create_environment() {
  local manager log
  manager=$(type -P micromamba || type -P mamba || type -P conda) ||
    fail "install micromamba, mamba or conda, then run this again"
  echo "dev: making the environment in .env with ${manager##*/}" >&2
  rm -rf "$environment" "$root/build"
  log=$("$manager" env create --yes --prefix "$environment" --file "$root/environment.yml" 2>&1) ||
    fail "${manager##*/} could not make the environment:"$'\n'"$(tail -n 20 <<<"$log")"
  cp "$root/environment.yml" "$environment_stamp"
}

enter_environment() {
  [[ $(uname -sm) == "Linux x86_64" ]] || fail "needs Linux on x86-64; elsewhere use a plain CMake build"
  [[ -f $environment_stamp && $(<"$root/environment.yml") == "$(<"$environment_stamp")" ]] || create_environment

  local cuda=$environment/targets/x86_64-linux
  export PATH=$build/bin:$environment/bin:$PATH
  export CC=x86_64-conda-linux-gnu-cc CXX=x86_64-conda-linux-gnu-c++
  export CMAKE_PREFIX_PATH=$environment CUDA_HOME=$cuda
  export C_INCLUDE_PATH=$cuda/include CPLUS_INCLUDE_PATH=$cuda/include
  export LIBRARY_PATH=$cuda/lib/stubs:$cuda/lib:$build/lib
  # Containers run as root, which Open MPI's launcher refuses by default.
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}
