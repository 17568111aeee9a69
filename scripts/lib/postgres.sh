# shellcheck shell=bash
# A throwaway Postgres cluster. Sourced after packages.sh.

# Postgres refuses to run as root.
as_database_owner() {
  if [ "$(id -u)" = 0 ]; then
    (cd / && setpriv --reuid=nobody --regid=nogroup --clear-groups "$@")
  else
    "$@"
  fi
}

stop_postgres() {
  as_database_owner pg_ctl --pgdata "$cluster/data" --mode immediate --silent stop || true
  rm -rf "$cluster"
}

# Starts a cluster that lasts until the script exits, and exports its URL as VFS_TEST_POSTGRES.
start_postgres() {
  local port password
  need initdb:postgresql setpriv:util-linux
  cluster=$(mktemp -d /tmp/vfs-postgres.XXXXXX)
  trap stop_postgres EXIT
  # Other users of the machine can reach its port.
  password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "$password" >"$cluster/password"
  if [ "$(id -u)" = 0 ]; then chown -R nobody "$cluster"; fi
  as_database_owner initdb --pgdata "$cluster/data" --username postgres --pwfile "$cluster/password" \
    --auth md5 --encoding UTF8 --no-locale --no-sync >/dev/null
  for _ in 1 2 3 4 5; do
    port=$((20000 + RANDOM % 10000))
    if as_database_owner pg_ctl --pgdata "$cluster/data" --log "$cluster/log" --silent start \
      --options "-p $port -k $cluster -c listen_addresses=127.0.0.1 -c max_connections=400"; then
      export VFS_TEST_POSTGRES=postgres://postgres:$password@127.0.0.1:$port/postgres
      return
    fi
  done
  cat "$cluster/log" >&2
  exit 1
}
