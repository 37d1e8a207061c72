# shellcheck shell=bash
# Installs what the scripts need. Source it from the project's root.

# What compiling windrig needs beside Rust.
# shellcheck disable=SC2034 # used by the scripts that source this file
BUILD_PACKAGES=(build-essential pkg-config libasound2-dev)
TOOL_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/windrig

# Where cargo puts a release build.
release_folder() {
  echo "$(cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/release"
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. Needed are its packages, or their like: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing Debian packages: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# Puts a Python environment with scripts/requirements.txt first on PATH. It lives outside the tree.
need_python() {
  local venv=$TOOL_CACHE/venv
  need_packages python3 python3-venv
  if ! cmp -s scripts/requirements.txt "$venv/requirements.txt"; then
    echo "Installing scripts/requirements.txt into $venv" >&2
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements.txt
    install -m 644 scripts/requirements.txt "$venv/requirements.txt"
  fi
  export PATH=$venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1
}

has_node() {
  command -v npm >/dev/null &&
    node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 100 + b < 1818 ? 1 : 0)' 2>/dev/null
}

# Puts the tools of tests/browser/package.json first on PATH. They need Node.js 18.18, which Debian has had since 12.
need_node() {
  local modules=$PWD/tests/browser/node_modules
  if ! has_node; then
    need_packages nodejs npm
    # An older Node.js may come before Debian's on PATH. Putting all of /usr/bin first would hide other tools.
    mkdir -p "$TOOL_CACHE/node"
    ln -sf /usr/bin/node /usr/bin/npm "$TOOL_CACHE/node"
    export PATH=$TOOL_CACHE/node:$PATH
    has_node || { echo "The page's tests need Node.js 18.18 or later, with npm; put one on PATH." >&2 && return 1; }
  fi
  if ! cmp -s tests/browser/package-lock.json "$modules/installed.json"; then
    echo "Installing tests/browser/package-lock.json into $modules" >&2
    (cd tests/browser && npm ci --loglevel=error >&2)
    install -m 644 tests/browser/package-lock.json "$modules/installed.json"
  fi
  export PATH=$modules/.bin:$PATH
}
