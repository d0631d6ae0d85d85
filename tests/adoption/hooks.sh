#!/usr/bin/env bash
# Both hooks, under the real pre-commit.
# shellcheck source=tests/adoption/support.sh
source "$SOURCE/tests/adoption/support.sh"

# In a new repository each, as `pre-commit try-repo` would be tried first.
start() {
  enter_project "$1"
  git init -q
  git add --all
  git commit -qm "A project that fits"
}
with_binary() { PATH=$(dirname "$PODLINT"):$PATH "$@"; }

(
  start tried
  strand stranded.yaml
  git add --all
  expect 1 "stranded.yaml:7" pre-commit try-repo "$SOURCE" podlint
  expect 1 "stranded.yaml:7" with_binary pre-commit try-repo "$SOURCE" podlint-system
  git rm -qf stranded.yaml
  expect 0 Passed pre-commit try-repo "$SOURCE" podlint --all-files
  expect 0 Passed with_binary pre-commit try-repo "$SOURCE" podlint-system --all-files
)

start installed
cat >.pre-commit-config.yaml <<YAML
repos:
  - repo: $SOURCE
    rev: $(git -C "$SOURCE" rev-parse HEAD)
    hooks:
      - id: podlint-system
YAML
pre-commit install >/dev/null
commit() { git add --all && with_binary git commit -qm "A change"; }
passes() { expect 0 Passed commit; }
is_stopped_at() {
  expect 1 "$1" commit
  git reset -q --hard
}
passes

strand stranded.yaml
is_stopped_at "stranded.yaml:7"

# Files that are excluded, that are no manifests, or whose names look like a flag or a subcommand.
strand vendor/stranded.yaml
strand README.md
strand notes.txt
echo text | tee -- fit --fix >/dev/null
echo '{"name": "site"}' >package.json
printf '\x89PNG\0' >logo.png
passes

# Neither commit touches the workload that it strands.
sed -i 's/disktype: ssd/disktype: hdd/' nodes.txt
is_stopped_at "web.yaml:7"
echo "nodes: nodes.txt" >podlint.yaml
is_stopped_at "vendor/stranded.yaml:7"

# A pass shows its warnings, and what went unchecked.
printf 'apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\nmetadata: {name: logging}\n' >operator.yaml
sed 's/name: stranded/name: patched/' "$FIXTURES/stranded.yaml" >patched.yaml
printf 'resources: [patched.yaml]\nreplicas: [{name: patched, count: 2}]\n' >kustomization.yaml
passes
[[ $output == *"warning[unsatisfiable-selector]"* && $output == *"1 not at all"* ]] || fail "a pass hid: $output"

# A commit that only deletes a file is stopped for what that breaks, and not for an older fault.
git rm -q kustomization.yaml
is_stopped_at "patched.yaml:7"
strand old.yaml
git add --all && git commit -qm "An older fault" --no-verify
git rm -q operator.yaml
passes

# More names than one command line holds, so that pre-commit makes several batches.
long=$(printf 'x%.0s' {1..200})
for index in {1000..1999}; do
  sed "s/name: stranded/name: p$index/" "$FIXTURES/stranded.yaml" >"$index$long.yaml"
done
git add --all
expect 1 "" with_binary pre-commit run --all-files
[[ $(grep -c ' errors.* in [0-9]* files' <<<"$output") -gt 1 ]] || fail "the files went in one batch"
places() { grep -o '╭─\[.*\.yaml:[0-9:]*\]' | sort -u; }
[[ $(places <<<"$output") == "$("$PODLINT" --fail-on never | places)" ]] || fail "the batches changed the findings"
