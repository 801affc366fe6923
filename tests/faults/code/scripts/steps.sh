# `reach STEP WORDS` springs the trap that is set for that step, if there is one, and waits until it is opened.
# It fails if the harness has cut this process off. The words name the task that is concerned.
reach() {
    [ -e "$FAULTS/traps/$1" ] || return 0
    { read -r held <"$FAULTS/traps/$1" && rm "$FAULTS/traps/$1"; } 2>/dev/null || return 0
    echo "$RUNNER $2" >>"$held"
    while [ -e "$held" ]; do sleep 0.05; done
    [ ! -e "$held.cut" ]
}
