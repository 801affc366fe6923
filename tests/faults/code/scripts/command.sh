# An agent. Its first run does the mischief that the task's title names, and any later run mends that.
. "${0%/*}/steps.sh"
read -r _ title
key=$CLAIMBOARD_TASK

if [ -e "work/$key" ]; then
    rm -f "broken/$key" seats/*/"$key"
    if grep -q '^<<<<<<<' shared; then echo "$key" >shared; fi
else
    case $title in
    fail) mkdir -p broken && echo "$key" >"broken/$key" ;;
    conflict) echo "$key" >shared ;;
    clash) # It takes the next free seat, as does any other that starts from the same base.
        set -- seats/*
        mkdir "seats/$#" && echo "$key" >"seats/$#/$key"
        ;;
    esac
fi

line=$key-$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')
echo "$line" >>"work/$key" && echo "$key $line" >>"$FAULTS/written"
case $line in *[0-3]) git add --all && git commit --quiet --message "Work on $key" ;; esac
reach turn "$key"
echo "Wrote $line"
