#!/usr/bin/env bash
# A small cluster on this machine's loopback: PostgreSQL, an MLflow server, a Ray head and Ray workers.
# For Debian or Ubuntu, as root, with the project's virtual environment active.
#
#   services.sh install      get PostgreSQL and the ray and postgres extras
#   services.sh test         run the cluster tests, in a network namespace that has only loopback
#   services.sh start DIR    start the services, with their files in DIR
#   services.sh worker DIR   add a worker, which cannot see DIR/driver; prints its process group
#   services.sh stop DIR
set -euo pipefail
project=$(cd "$(dirname "$0")/../.." && pwd)
dir=${2:-}
export RAY_USAGE_STATS_ENABLED=0 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN_PATH=$dir/token

postgres() { (cd / && runuser -u postgres -- "$(ls -d /usr/lib/postgresql/*/bin | tail -1)/$1" "${@:2}"); }
await_port() { for _ in $(seq 240); do (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null && return; sleep 0.5; done; return 1; }
background() { setsid "${@:2}" >"$dir/$1.log" 2>&1 </dev/null & echo $! | tee -a "$dir/groups"; }

case ${1:-} in
install)
    apt-get update -qq && apt-get install -y -qq postgresql iproute2
    python -m pip install -q -c "$project/constraints.txt" -e "$project[dev,ray,postgres]"
    ;;
test)
    # Ray probes an outside address to learn its own. In here there is no outside.
    cd "$project" && unset RAY_AUTH_MODE RAY_AUTH_TOKEN_PATH
    exec unshare --net --mount sh -c 'ip link set lo up && exec python -m pytest -m cluster tests/cluster "$@"' sh "${@:2}"
    ;;
start)
    mkdir -p "$dir"/{database,artifacts,driver,worker} && chmod a+rx "$dir" && chown postgres "$dir/database"
    (umask 077 && python -c "import secrets; print(secrets.token_hex(32))" >"$dir/token")
    postgres initdb -D "$dir/database" --auth trust >/dev/null
    postgres pg_ctl -D "$dir/database" -l "$dir/database/log" -o "-p 5433 -h 127.0.0.1 -k ''" -w start >/dev/null
    postgres createdb -h 127.0.0.1 -p 5433 mlflow
    background mlflow mlflow server --host 127.0.0.1 --port 5000 --workers 1 \
        --backend-store-uri postgresql+psycopg2://postgres@127.0.0.1:5433/mlflow --artifacts-destination "$dir/artifacts"
    background head ray start --block --head --port 6379 --num-cpus 0 --include-dashboard false \
        --disable-usage-stats --object-store-memory 200000000 --temp-dir "$dir/ray"
    await_port 5000 && await_port 6379
    ;;
worker)
    cd "$dir/worker"
    background "worker-$$" unshare --mount sh -c 'mount -t tmpfs none "$0/driver" &&
        exec ray start --block --address 127.0.0.1:6379 --num-cpus 1 --object-store-memory 200000000' "$dir"
    ;;
stop)
    while read -r group; do kill -9 -- "-$group" 2>/dev/null || true; done <"$dir/groups"
    postgres pg_ctl -D "$dir/database" -m immediate stop >/dev/null
    ;;
*)
    sed -n '2,9s/^# \?//p' "$0"
    exit 2
    ;;
esac
