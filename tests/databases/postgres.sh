#!/usr/bin/env bash
# Controls a PostgreSQL on loopback that lives in $POSTGRES_DIR. `create` leaves its address in `url` there.
set -euo pipefail

cd "${POSTGRES_DIR:?}"
programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort --version-sort | tail -1)

# PostgreSQL refuses to run as root.
run() {
    local as_owner=()
    if ((EUID == 0)); then as_owner=(runuser -u postgres --); fi
    "${as_owner[@]}" "$programs/$1" --pgdata=data "${@:2}" >/dev/null
}

start() {
    run pg_ctl start --log=log --options="-h 127.0.0.1 -p $(<port) -k '' -c fsync=off"
}

create() {
    od -An -N16 -tx1 /dev/urandom | tr -d ' ' >password
    if ((EUID == 0)); then chown postgres . password; fi
    run initdb --username=tests --pwfile=password --auth=password --no-locale --encoding=UTF8 --no-sync
    # Below the ports that the kernel hands out, so that it is still free after a kill.
    for port in $(shuf -i 20000-29999 -n 5); do
        echo "$port" >port
        if start; then
            echo "postgres://tests:$(<password)@127.0.0.1:$port/postgres" >url
            return
        fi
    done
    cat log >&2
    return 1
}

case $1 in
create | start) "$1" ;;
# As in a crash: no checkpoint, no goodbye to the clients, and a recovery at the next start.
kill) run pg_ctl stop --mode=immediate ;;
*) echo "expected create, start or kill" >&2 && exit 2 ;;
esac
