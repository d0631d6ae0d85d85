#!/usr/bin/env bash
# The Action's own steps, with a runner's variables and a release served on loopback.
# shellcheck source=tests/adoption/support.sh
source "$SOURCE/tests/adoption/support.sh"

here=$PWD
release() { bash "$SOURCE/scripts/release.sh" "$@"; }
assets=$here/site/OWNER/podlint/releases/download/v$(release version)
mkdir site

# action [INPUT=VALUE]...: one job. Its summary is left in $here/summary.md.
action() { python3 "$FIXTURES/runner.py" "$SOURCE" "$here" "$@"; }
lacks() { [[ $output != *"$1"* ]] || fail "'$1' should not be in:"$'\n'"$output"; }

enter_project project
strand "my apps/stranded.yaml"

# With no release, it builds, and saves the build although the step fails.
expect 1 "::error file=my apps/stranded.yaml,line=7," action
[[ $output == *"step: Build podlint"* ]] || fail "nothing was built: $output"
expect 0 "| error | \`unsatisfiable-selector\` | my apps/stranded.yaml:7 |" cat "$here/summary.md"
expect 0 "No findings" action paths=web.yaml
lacks "step: Build podlint"

release archive x86_64-unknown-linux-musl "$PODLINT" "$assets"
release seal "$assets"
expect 0 "Installed release" action paths=web.yaml
lacks "step: Restore"

expect 0 "1 error in 2 files" action paths=$'web.yaml\nmy apps\n' fail-on=never sarif-file=out/podlint.sarif
expect 0 "my%20apps/stranded.yaml" jq '.runs[0].results[0].locations' out/podlint.sarif
sed 's/disktype: ssd/disktype: ssd-pro/' nodes.txt >pro.txt
expect 1 "file=web.yaml" action nodes=pro.txt
expect 0 "No findings" action "nodes=nodes.txt pro.txt"
echo "exclude: [my apps]" >other.yaml
expect 0 "No inventory" action config=other.yaml
expect 0 "1 ignored" action "args=--ignore unsatisfiable-selector"
expect 2 "must be true or false" action render=maybe
expect 0 "No findings" action paths=web.yaml args=--fetch-charts render=true

# An input is data, to the shell and to podlint.
expect 2 "cannot read \$(touch ran)" action paths=$'$(touch ran)\n'
[[ ! -e ran ]] || fail "an input was run"
expect 2 "cannot read --fix" action paths=--fix

echo tampered >>"$assets/podlint-x86_64-unknown-linux-musl.tar.gz"
expect 1 "does not match its checksum" action paths=web.yaml
lacks "step: Lint"

# A ref that has moved on from the release does not use it.
echo "another source" >"$assets/SOURCE"
expect 0 "No release of this source" action paths=web.yaml
