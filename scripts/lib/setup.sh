# shellcheck shell=bash
# Installs what the scripts need. Source it from the project's root.

# What compiling windrig needs beside Rust.
# shellcheck disable=SC2034 # used by the scripts that source this file
BUILD_PACKAGES=(build-essential pkg-config libasound2-dev)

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
  local venv=${XDG_CACHE_HOME:-$HOME/.cache}/windrig/venv
  need_packages python3 python3-venv
  if ! cmp -s scripts/requirements.txt "$venv/requirements.txt"; then
    echo "Installing scripts/requirements.txt into $venv" >&2
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements.txt
    install -m 644 scripts/requirements.txt "$venv/requirements.txt"
  fi
  export PATH=$venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1
}
