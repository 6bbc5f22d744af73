#!/usr/bin/env bash
# As in the 310P images: it sources nothing, and starts the module's daemons where they are mounted.
if [ -f /var/slogd ]; then /var/slogd; fi
exec "$@"
