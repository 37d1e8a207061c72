# shellcheck shell=bash
# Compiles for other systems. Source it after scripts/lib/setup.sh; what it fetches goes into $cache.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/windrig/platforms
mkdir -p "$cache"

# cargo_for TARGET VERB [OPTION...]: where rustup cannot fetch the target, its standard library is compiled
# from conda-forge's copy of the source.
cargo_for() {
  local target=$1 verb=$2 version
  if [[ -d $(rustc --print target-libdir --target "$target") ]] || rustup target add "$target"; then
    cargo "$verb" --release --locked --target "$target" "${@:3}"
    return
  fi
  version=$(rustc --version | cut -d ' ' -f 2)
  if [[ ! -d $cache/rust-$version/lib/rustlib/src ]]; then
    command -v micromamba >/dev/null || { echo "rustup cannot fetch $target; install micromamba" >&2; return 1; }
    micromamba create --yes --quiet --prefix "$cache/rust-$version" --channel conda-forge "rust-src=$version" >&2
  fi
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$cache/rust-$version/lib/rustlib/src/rust/library \
    cargo "$verb" -Zbuild-std --release --locked --target "$target" "${@:3}"
}

# Where cargo_for puts its program.
folder_for() {
  echo "$(dirname "$(release_folder)")/$1/release"
}

# Readies the linker, and ALSA for ARM in $cache/arm. That is unpacked from package lists of its
# own, so that this computer's package manager gains no second architecture.
need_arm_toolchain() {
  local root=$cache/arm
  need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
  if [[ ! -e $root/complete ]]; then
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
      -o Dir::State::Lists="$root/apt/lists" -o Dir::Cache="$root/apt" -o Dir::State::status=/dev/null)
    rm -rf "$root"
    mkdir -p "$root/apt/lists/partial"
    "${apt[@]}" update
    (cd "$root/apt" && "${apt[@]}" download libasound2 libasound2-dev)
    for package in "$root"/apt/*.deb; do dpkg-deb -x "$package" "$root"; done
    rm -r "$root/apt"
    touch "$root/complete"
  fi
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  export PKG_CONFIG_SYSROOT_DIR_aarch64_unknown_linux_gnu=$root
  export PKG_CONFIG_LIBDIR_aarch64_unknown_linux_gnu=$root/usr/lib/aarch64-linux-gnu/pkgconfig
}
