# shellcheck shell=bash
# Bash completion for plait. The words come from its --help, so they are those of the installed version.
_plait() {
  local program=$1 word=$2 index words
  for ((index = 1; index < COMP_CWORD; index++)); do
    [[ ${COMP_WORDS[index]} != -- ]] && continue
    if declare -F _command_offset >/dev/null; then _command_offset $((index + 1)); fi
    return
  done
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help | sed -n '/^SUBCOMMANDS/,$s/^  \([a-z-]\+\).*/\1/p')"
  elif [[ $word == -* ]]; then
    words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^ \{1,12\}\(-., *\)\?\(--[a-z0-9-]\+\).*/\2/p')
  else
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _plait plait
