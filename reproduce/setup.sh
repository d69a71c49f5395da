# Sourced by the other scripts: makes .venv hold the locked versions, and sets $root and $bin.
# Set PYTHON to choose the interpreter (3.11 or later).

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
bin="$root/.venv/bin"

set_up() {
    local extras="$1" stamp wanted python
    stamp="$root/.venv/installed-$extras"
    wanted="$root $(cat "$root/pyproject.toml" "$root/requirements.lock" | cksum)"
    [[ -f "$stamp" && "$(cat "$stamp")" == "$wanted" ]] && return

    if [[ ! -x "$bin/pip" ]]; then
        for python in ${PYTHON:-python3.11 python3.12 python3.13 python3} ""; do
            [[ -n "$python" ]] || { echo "thinktwice needs Python 3.11 or later." >&2; exit 1; }
            "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done
        "$python" -m venv "$root/.venv"
    fi
    echo "Installing into .venv. This takes a few minutes, once." >&2
    (cd "$root" && "$bin/python" -m pip install -qq -c requirements.lock -e ".[$extras]" >&2)
    echo "$wanted" > "$stamp"
}
