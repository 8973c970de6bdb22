#!/usr/bin/env bash
# Checksums Porthole's sources, slowly, under a progress bar that redraws itself.
set -euo pipefail
files=()
while IFS= read -r file; do files+=("$file"); done < <(find crates -name '*.rs' | sort)
width=40
done=0
for file in "${files[@]}"; do
  read -r sum size _ < <(cksum "$file")
  done=$((done + 1))
  filled=$((done * width / ${#files[@]}))
  bar=
  for ((cell = 0; cell < width; cell++)); do
    ((cell == filled)) && bar+=$'\e[90m'
    bar+=━
  done
  printf '\r\e[K\e[32m✓\e[0m \e[33m%08x\e[0m %6d bytes  %s\n' "$sum" "$size" "$file"
  printf '\e[36m%s\e[0m %d/%d' "$bar" $done ${#files[@]}
  sleep 0.5
done
printf '\n\e[1;32mChecked %d files\e[0m\n' $done
