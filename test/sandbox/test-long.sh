#!/usr/bin/env bash
# The tests that are too slow for `npm test`. A sandbox that this starts is taken down again.
source "$(dirname "$0")/library.sh"

cd "$ROOT"
if ! is_elsewhere; then
  check_prerequisites
  is_running || trap sandbox_down EXIT
fi
npm ls >/dev/null 2>&1 || npm ci

deploy
# Now, so that no test spends its time limit on the build.
if ! is_elsewhere; then
  together client_libraries_image samba_image minio_image
  load client-libraries
  load samba
  load minio
fi
npx vitest run --project long
