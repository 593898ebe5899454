#!/bin/sh
# Makes a Wine prefix with a Windows Python, and installs a wheel of this checkout there.
set -eu
cd "$(dirname "$0")/../.."
. tests/wine/environment.sh
python="${PYTHON:-$PWD/.venv/bin/python}"
packages="$tools/python/Lib/site-packages"

for program in wine wineserver micromamba ld script; do
    command -v "$program" >/dev/null || {
        echo "$program is missing; docs/platforms.md lists what this needs" >&2
        exit 2
    }
done

install() {
    "$python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore \
        --platform win_amd64 --python-version 3.12 --only-binary :all: --no-compile --no-deps \
        --upgrade --target "$packages" "$@"
}

[ -f "$windows_python" ] || micromamba create --yes --quiet --prefix "$tools/python" \
    --platform win-64 --override-channels --channel conda-forge python=3.12

# Wine 8 aborts a process that asks WMI, and without this module `platform` does not.
rm -f "$tools/python/DLLs/_wmi.pyd"

# Rust's standard library wants ProcessPrng, which Wine 8 has only under an older name.
shim="$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
if [ ! -f "$shim" ]; then
    wine wineboot --init >/dev/null 2>&1
    wine winecfg -v win10
fi
if [ ! -f "$shim" ]; then
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$tools/shim.def"
    ld -m i386pep --shared --entry 0 -o "$shim" "$tools/shim.def"
fi

# pip judges markers by the host, so the lock is filtered here. The ConPTY that pywinpty 3 brings
# does not open under Wine, while 2.0.15 uses the system's.
sed -E -e '/^ *#/d' -e 's/ *;.*//' -e 's/^pywinpty==.*/pywinpty==2.0.15/' \
    -e '/^(ptyprocess|pexpect|pyghostty|playwright|greenlet|mypy|ruff|librt|ast-serialize|types-)/d' \
    requirements-dev.txt >"$tools/wanted.txt"
if ! cmp -s "$tools/wanted.txt" "$tools/installed.txt"; then
    install --requirement "$tools/wanted.txt"
    cp "$tools/wanted.txt" "$tools/installed.txt"
fi

rm -rf "$tools/dist" "$packages"/termverify "$packages"/termverify-*
"$python" -m hatchling build --target wheel --directory "$tools/dist" >/dev/null 2>&1
install "$tools"/dist/termverify-*.whl
