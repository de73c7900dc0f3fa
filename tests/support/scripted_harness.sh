#!/bin/sh
# Stands in for a model. It runs the script that the test wrote for its role.
prompt=$(cat)
tool() { name=$1; shift; "$PYTHON" "$TROPO_STUDIO/.tropo/tools/$name.py" "$@"; }
review() { printf '{"verdict": "%s", "summary": "Read it.", "findings": [%s]}' "$1" "$2" >"$TROPO_SCRATCH/review.json"; }
. "$HOME/${TROPO_ACTOR%-*}.sh"
