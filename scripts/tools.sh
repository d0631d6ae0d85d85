# shellcheck shell=bash
# Sourced from the top of the repository. Installs programs below .tools, and puts them on PATH.

# conda_tools FOLDER PACKAGE...
conda_tools() {
  local prefix="$PWD/.tools/$1" installer
  shift
  if [[ "$(cat "$prefix/installed" 2>/dev/null)" != "$*" ]]; then
    installer=$(command -v micromamba || command -v mamba || command -v conda) || {
      echo "This needs micromamba, mamba or conda, to install from conda-forge: $*" >&2
      return 1
    }
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
    echo "$*" >"$prefix/installed"
  fi
  PATH="$prefix/bin:$PATH"
}

# python_tools PACKAGE...
python_tools() {
  python3 -m venv .tools/python
  .tools/python/bin/pip install --quiet --disable-pip-version-check "$@"
  PATH="$PWD/.tools/python/bin:$PATH"
}

# debian_program PACKAGE: unpacks it, so that nothing is installed on the system and no service starts.
debian_program() {
  local prefix="$PWD/.tools/$1"
  if [[ ! -d $prefix/usr/bin ]]; then
    local lists=(-o "Dir::State::Lists=$prefix/lists" -o "Dir::Cache=$prefix/cache" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$prefix/lists/partial" "$prefix/cache"
    (cd "$prefix" && apt-get -qq "${lists[@]}" update && apt-get -qq "${lists[@]}" download "$1" && dpkg --extract ./*.deb .)
  fi
  PATH="$prefix/usr/bin:$PATH"
}
