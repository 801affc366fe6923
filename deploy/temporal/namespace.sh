#!/bin/sh
# Creates $TEMPORAL_NAMESPACE on $TEMPORAL_ADDRESS if it is missing, waiting up to two minutes for the server.
set -eu

for _ in $(seq 60); do
  if temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1; then
    exit 0
  fi
  temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 168h || sleep 2
done
exit 1
