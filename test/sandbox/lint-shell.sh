#!/usr/bin/env bash
# Runs shellcheck on every file that ends in .sh or starts with a shell's #! line.
source "$(dirname "$0")/library.sh"

cd "$ROOT"
if is_elsewhere; then
  need shellcheck "Beside another cluster, tools come from PATH: see docs/contributing.md."
else
  shellcheck_tools
fi

git ls-files -z --cached --others --exclude-standard | while IFS= read -r -d '' file; do
  [[ -f $file ]] || continue
  if [[ $file == *.sh ]] || grep -qE '^#!.*[/ ](ba|da)?sh\b' < <(head -n 1 "$file"); then printf '%s\0' "$file"; fi
done | xargs -0 shellcheck
