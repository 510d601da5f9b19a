# Copy this to /etc/tidemark/tidemark.yaml, edit it, and run: tidemark check --config /etc/tidemark/tidemark.yaml
# Paths are relative to this file. docs/configuration.md has every key.

# The writable server; mysql:// for MySQL and MariaDB.
source: postgres://app@db1:5432/shop
password_file: password
replicas: [db2, db3]

# Where clients connect. The default is 127.0.0.1:6432, or 127.0.0.1:6033 for MySQL and MariaDB.
#listen: [127.0.0.1:6432, /run/tidemark]

# /metrics, /status, /livez and /readyz, with no login.
#http: 127.0.0.1:9480

# For a first roll-out: everything stays on the Source, and `tidemark status` shows what would move.
#reads:
#  offload: false

# Who may log in, besides the user in `source`.
#users:
#  - {name: migrations, password_file: migrations-password, read: source}

#tls:
#  servers: {mode: verify-full, ca_file: ca.crt}
#  clients: {cert_file: tls.crt, key_file: tls.key, required: true}

#log:
#  format: json
