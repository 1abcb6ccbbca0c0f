# Completion of jobtrail, jobtrail-agent and jobtrail-server, for bash-completion.
# shellcheck shell=bash

_jobtrail() {
    local cur prev words cword split program answer
    _init_completion -s || return
    program=$(type -P "${words[0]/#\~/$HOME}") && program=$(readlink -f "$program") || return
    local before=("${words[@]:1:cword-1}")
    [[ $split == false ]] || before+=("$prev")
    answer=$("${program%/*}/../lib/jobtrail/complete" "$program" "${before[@]}" "$cur" 2>/dev/null)
    case $answer in
    :files) _filedir ;;
    :directories) _filedir -d ;;
    :users) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
    :command*) _command_offset "${answer#* }" ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$(cut -f 1 <<<"$answer")" -- "$cur") ;;
    esac
}

complete -F _jobtrail jobtrail jobtrail-agent jobtrail-server
