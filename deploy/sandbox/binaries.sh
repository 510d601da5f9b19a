# shellcheck shell=bash
# Where the database servers are installed.

die() {
  echo "error: $*" >&2
  exit 1
}

# Root's home is closed to the user that runs the servers.
if ((EUID == 0)); then cache=/var/cache/tidemark; else cache=${XDG_CACHE_HOME:-$HOME/.cache}/tidemark; fi

# Prints the folder of a dialect's server; fails if it is not installed.
server_bin() {
  local candidates candidate
  case $1 in
    mysql) candidates=${TIDEMARK_MYSQLD:-$(printf '%s/mysql-8.4/bin/mysqld\n' "$cache" /var/cache/tidemark)} ;;
    mariadb) candidates=/usr/sbin/mariadbd ;;
    postgres)
      candidates=$(printf '%s/initdb\n' "${TIDEMARK_POSTGRES_BIN:-$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)}")
      ;;
    *) die "'$1' is not one of: mysql mariadb postgres" ;;
  esac
  while read -r candidate; do
    if [[ -x $candidate ]]; then
      dirname "$(realpath -s "$candidate")"
      return
    fi
  done <<<"$candidates"
  return 1
}
