# shellcheck shell=bash disable=SC2154
# Sourced by ./dev: the formatter and the linters.

# The project's files that match an extended regular expression: all of them, or those of the arguments.
files_matching() {
  local pattern=$1
  shift
  if (($#)); then
    printf '%s\n' "$@"
  else
    find . \( -name .git -o -name .env -o -path ./build \) -prune -o -type f -printf '%P\n' | sort
  fi | grep -E "$pattern" || true
}

format() {
  cd "$root" || return
  files_matching '\.(cpp|hpp|h|c|cu)$' | xargs -r clang-format -i
}

lint() {
  cd "$root" || return
  local status=0
  files_matching '\.(cpp|hpp|h|c|cu)$' "$@" | xargs -r clang-format --dry-run --Werror || status=1
  files_matching '(\.sh|^dev|/plait-gpu-check|^\.ci/run)$' "$@" | xargs -r shellcheck --external-sources || status=1
  files_matching '\.cpp$' "$@" |
    xargs -r -n 1 -P "$(nproc)" clang-tidy -p "$build" --quiet --extra-arg=-Wno-unknown-warning-option || status=1
  ((status == 0)) || fail "lint found the problems above"
  echo "lint: clean"
}
