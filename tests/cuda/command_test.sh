#!/bin/sh
# usage: command_test.sh RAYKILN
# `--device cuda` gives the CPU's bytes. Without a GPU it must say so, and the test is skipped.
set -eu
raykiln=$1
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
printf 'v 0 0 0\nv 4 0 0\nv 0 4 0\nv 0 0 3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n' > solid.obj
printf '1,1,5,0,0,-1\n9,9,9,0,0,1\n0,0,0,1,1,1\n' > rays.csv

if ! "$raykiln" trace solid.obj --rays rays.csv --device cuda > /dev/null 2> error; then
    grep -E 'needs an NVIDIA GPU|without CUDA kernels' error && exit 77
    cat error
    exit 1
fi
for device in cpu cuda; do
    for query in closest occluded all; do
        "$raykiln" trace solid.obj --rays rays.csv --query $query --device $device
    done > $device.csv
    "$raykiln" render solid.obj --size 48x32 --device $device -o $device.png
done
cmp cpu.csv cuda.csv
cmp cpu.png cuda.png
