"""The scripts that `completion` prints. They know no command: at each Tab they ask `roce-tui --complete`.

Click's own would not do: they need bash 4.4, and the ones that people have installed ask in this way.
"""

SCRIPTS = {
    "bash": r"""_roce_tui() {
    local kind word rest
    COMPREPLY=()
    {
        read -r kind
        while read -r word rest; do COMPREPLY+=("$word"); done
    } < <(roce-tui --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    case $kind in
        files) compopt -o default 2>/dev/null ;;
        folders) compopt -o dirnames 2>/dev/null ;;
    esac
    return 0
}
if type compopt >/dev/null 2>&1; then
    complete -F _roce_tui roce-tui
else  # bash 3, as on macOS
    complete -o default -F _roce_tui roce-tui
fi
""",
    "zsh": r"""_roce_tui() {
    local -a lines found
    lines=("${(@f)$(roce-tui --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
    case $lines[1] in
        files) compset -P '--*='; _files ;;
        folders) compset -P '--*='; _files -/ ;;
        words)
            found=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
            _describe roce-tui found ;;
    esac
}
compdef _roce_tui roce-tui
""",
    "fish": r"""function __roce_tui_complete
    set -l before (commandline -opc)
    set -e before[1]
    set -l word (commandline -ct)
    set -l lines (roce-tui --complete $before "$word" 2>/dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$word"
        case folders
            __fish_complete_directories "$word"
        case words
            set -e lines[1]
            string join \n -- $lines
    end
end
complete -c roce-tui -f -a '(__roce_tui_complete)'
""",
}
