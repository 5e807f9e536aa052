#!/usr/bin/env bash
# Every check and every test, from a fresh clone. A sandbox that this starts is taken down again.
source "$(dirname "$0")/library.sh"

checks_without_cluster() {
  npm run lint
  npm run lint:shell
  npm run format:check
  npm run typecheck
  each_release release_tree
  # The files share processes, since loading the libraries anew takes longer than most of the tests do.
  npx vitest run --project unit --no-isolate
}

all_release_images() { each_release release_images; }

prepare_cluster() {
  # Kubernetes is written in Go, and with this it spends less of the tests' CPU time on collecting garbage.
  GOGC=300 deploy
  is_elsewhere && return
  # Now, so that no test spends its time limit on the build.
  together examples_image samba_image minio_image all_release_images
  load examples
  load samba
  load minio
  each_release load_release
}

cd "$ROOT"
# Missing history stops the run before anything is built.
each_release release_commit
if ! is_elsewhere; then
  check_prerequisites
  is_running || trap sandbox_down EXIT
fi
npm ls >/dev/null 2>&1 || npm ci

# On a new machine, the downloads and builds for the cluster leave a core free.
together checks_without_cluster prepare_cluster
npx vitest run --project e2e --project exclusive
