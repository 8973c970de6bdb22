#!/bin/sh
# Stands in for the C compiler and archiver of a platform that is only type-checked. Build scripts
# want the output files to exist, and nothing is linked.
previous=
for argument; do
  case $previous:$argument in -o:* | *:*.a) : >>"$argument" ;; esac
  previous=$argument
done
