# shellcheck shell=sh
# What a job's script can call. It runs in the folder whose files go back to the test.
set -e

# keep NAME COMMAND...: its output and status go to NAME.stdout, NAME.stderr and NAME.status.
keep() {
    kept=$1 status=0
    shift
    "$@" >"$kept.stdout" 2>"$kept.stderr" || status=$?
    echo $status >"$kept.status"
}

# capture NAME record|attach ARGUMENT...: the same for profd, with the profile and the report.
capture() {
    name=$1 verb=$2
    shift 2
    keep "$name" profd "$verb" -o "$name.json" "$@"
    profd report --json >"$name.report" || true
}

# await COMMAND...: until it succeeds. The job fails if it never does.
await() {
    for _ in $(seq 200); do
        "$@" >/dev/null 2>&1 && return
        sleep 0.1
    done
    echo "gave up waiting for $*"
    exit 1
}

# start NAME COMMAND...: in the background, with an input that never ends, until it says "ready".
# Its pid is then in $!.
start() {
    name=$1
    shift
    mkfifo "$HOME/$name.input"
    "$@" <>"$HOME/$name.input" >"$name.stdout" 2>"$name.stderr" &
    await grep -q ready "$name.stdout"
}

serve() {
    profd serve 2>serve.stderr &
    await profd url --page
}

none_is_live() {
    ! profd list --json | grep -q '"live": true'
}

# save NAME: the newest recording's profile and report, once it has ended.
save() {
    await none_is_live
    profd export -o "$1.json"
    profd report --json >"$1.report"
}
