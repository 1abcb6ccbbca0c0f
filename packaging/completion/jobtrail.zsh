#compdef jobtrail jobtrail-agent jobtrail-server

local program=${${~words[1]}:c:A}
local -a before=(${(Q)words[2,CURRENT-1]}) answer expl
if compset -P 1 '--*='; then before+=(${IPREFIX%=}); fi
answer=(${(f)"$(${program:h:h}/lib/jobtrail/complete $program $before "$PREFIX" 2>/dev/null)"})

case $answer[1] in
    :files) _files ;;
    :directories) _files -/ ;;
    :users) _users ;;
    :command*)
        shift ${answer[1]#* } words
        (( CURRENT -= ${answer[1]#* } ))
        _normal
        ;;
    *)
        answer=(${answer/$'\t'/:})
        _describe jobtrail answer
        ;;
esac
