# Filled as the proxy gains its parts.
