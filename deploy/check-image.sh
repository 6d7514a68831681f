#!/bin/sh
# Runs the image's install steps without Docker, then uses the result as the image's user would.
# It needs root, and a python3 in /usr/bin. Run it from the repository's root.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
prefix=$scratch/streamgeo

# The Dockerfile's own variables, moved to the scratch directory.
variables=$(sed -n '/^ENV /,/[^\\]$/p' deploy/Dockerfile |
    sed "s/^ENV //; s/\\\\\$//; s/\"//g; s|/opt/streamgeo|$prefix|; s/\$CPU/generic/; s|\$PATH|/usr/bin:/bin|")

mkdir "$scratch/source"
# shellcheck disable=SC2046,SC2086
{
    tar -c --exclude=__pycache__ $(sed -n 's/^!//p' .dockerignore | xargs ls -d 2>/dev/null) |
        tar -x -C "$scratch/source"
    env $variables sh "$scratch/source/deploy/install.sh" "$scratch/source" "$prefix" 10001
    rm -r "$scratch/source"
    # An image layer keeps whole seconds only, as this archive does.
    tar -c -C "$scratch" -f "$scratch/layer.tar" streamgeo && rm -r "$prefix"
    tar -x -C "$scratch" -f "$scratch/layer.tar" && cd /
    env -i $variables NUMBA_DEBUG_CACHE=1 setpriv --reuid 10001 --regid 10001 --clear-groups \
        sh -c 'python -m streamgeo.demo.sample | head -n 500 | streamgeo locate' >"$scratch/out" 2>&1
}

grep -q '"status":"located"' "$scratch/out" || { cat "$scratch/out"; exit 1; }
if grep -v -e '^{' -e '^\[cache\] .* loaded' "$scratch/out"; then
    echo "The lines above show work that the image should have done beforehand." >&2
    exit 1
fi
echo "Located $(grep -c '"located"' "$scratch/out") posts with nothing compiled or built; $(du -sh "$prefix" | cut -f1) installed."
