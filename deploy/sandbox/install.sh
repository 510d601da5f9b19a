# shellcheck shell=bash
# Installs what a command needs, on Debian and Ubuntu. Source it.

# shellcheck source=deploy/sandbox/binaries.sh
source "$(dirname "${BASH_SOURCE[0]}")/binaries.sh"

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

enabled_services() { find /etc/systemd/system/multi-user.target.wants -type l -printf '%f\n' 2>/dev/null | sort || true; }

# Debian starts and enables a server when it is installed. The sandbox runs its own, so neither is wanted.
install_without_services() (
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    trap 'as_root rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod 755 "$policy"
  fi
  before=$(enabled_services)
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove "$@"
  if [[ -d /run/systemd/system ]]; then
    for service in $(comm -13 <(echo "$before") <(enabled_services)); do as_root systemctl disable "$service"; done
  fi
)

need_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  command -v apt-get >/dev/null || die "this is not Debian or Ubuntu; use CMake with the equivalents of: ${missing[*]}"
  echo "Installing missing packages: ${missing[*]}" >&2
  install_without_services "${missing[@]}" >&2
}

# need_conda FOLDER PROGRAM PACKAGE...: installs the packages in $cache/FOLDER, unless PROGRAM is there.
need_conda() {
  local prefix=$cache/$1
  [[ ! -x $prefix/bin/$2 ]] || return 0
  command -v micromamba >/dev/null || die "installing ${*:3} needs micromamba"
  echo "Installing from conda-forge into $prefix: ${*:3}" >&2
  (umask 022 && mkdir -p "$cache" && micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "${@:3}" >&2)
}

# Oracle's MySQL is in neither distribution's own archive in a supported version, so it is optional outside CI.
need_mysql() {
  ! server_bin mysql >/dev/null || return 0
  [[ -z ${TIDEMARK_MYSQLD-} ]] || die "TIDEMARK_MYSQLD=$TIDEMARK_MYSQLD is not a program"
  if command -v micromamba >/dev/null || [[ ${CI-} == true ]]; then
    need_conda mysql-8.4 mysqld mysql-server=8.4 mysql-client=8.4
  else
    echo "WARNING: MySQL is left out. To include it, set TIDEMARK_MYSQLD or install micromamba." >&2
  fi
}

need_servers() {
  local database
  need_packages openssl iproute2
  for database; do
    case $database in
      mysql) need_mysql ;;
      mariadb) need_packages mariadb-server mariadb-client ;;
      postgres) [[ -n ${TIDEMARK_POSTGRES_BIN-} ]] || need_packages postgresql ;;
      *) die "'$database' is not one of: mysql mariadb postgres" ;;
    esac
  done
}
