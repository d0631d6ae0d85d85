#!/usr/bin/env bash
# The Action on a pull request: a shallow clone, one comment, and a stand-in for GitHub's API on loopback.
# shellcheck source=tests/adoption/support.sh
source "$SOURCE/tests/adoption/support.sh"

here=$PWD
release() { bash "$SOURCE/scripts/release.sh" "$@"; }
assets=$here/site/OWNER/podlint/releases/download/v$(release version)
release archive x86_64-unknown-linux-musl "$PODLINT" "$assets"
release seal "$assets"
action() { python3 "$FIXTURES/runner.py" "$SOURCE" "$here" since=auto "$@"; }
api() { jq "$@" "$here/api.json"; }
set_api() { api "$1" >"$here/next.json" && mv "$here/next.json" "$here/api.json"; }

# main has an old fault, and the branch brings a new one.
enter_project origin
git init -q --initial-branch=main
strand old.yaml
git add --all && git commit -qm "An old fault"
git switch -qc change
sed 's/name: stranded/name: new/' "$FIXTURES/stranded.yaml" >new.yaml
git add --all && git commit -qm "A new fault"
git clone -q --depth=1 "file://$here/origin" "$here/clone"
cd "$here/clone"
export GITHUB_BASE_REF=main
echo '{"pull_request": {"number": 7}}' >"$here/event.json"
# Over two pages of comments that are not podlint's.
jq -n '{comments: [range(230) | {id: (. + 1), user: {type: "User"}, body: "Looks good"}]}' >"$here/api.json"

expect 2 "The clone is shallow" action since=origin/main
expect 1 "file=new.yaml" action
[[ $output != *"file=old.yaml"* ]] || fail "the old fault was reported: $output"
expect 0 230 api '.comments | length'

expect 1 "file=new.yaml" action comment=true
expect 0 "this change brings 1 error" api '.comments[230].body'

# Someone quotes the marker, the fault is mended, and the first requests meet the rate limit.
set_api '.comments[0].body = .comments[230].body | .limited = 2'
rm new.yaml
expect 0 "No new findings" action comment=true
expect 0 231 api '.comments | length'
expect 0 "does not affect where pods can run" api '.comments[230].body'
expect 0 "brings 1 error" api '.comments[0].body'

git checkout -q new.yaml
for refusal in "read_only:may not write" "used_up:rate limit is used up"; do
  set_api ".${refusal%%:*} = true"
  expect 1 "${refusal#*:}" action comment=true
  expect 0 "new.yaml:7" cat "$here/summary.md"
done

# A push is held against the commit before it.
unset GITHUB_BASE_REF
jq -n --arg before "$(git rev-parse origin/main)" '{$before}' >"$here/event.json"
expect 1 "1 error (1 from before)" action comment=true
[[ $output == *"not for a pull request"* ]] || fail "a push has no comment: $output"

# A file that a kustomization downloads is kept for the next job, although this one fails.
mkdir -p "$here/files/v1.0.0" && mv new.yaml "$here/files/v1.0.0/"
python3 -u -m http.server --bind 127.0.0.1 --directory "$here/files" 0 >"$here/port" 2>/dev/null &
server=$!
trap 'kill "$server" 2>/dev/null || true' EXIT
until port=$(grep -o 'port [0-9]*' "$here/port"); do sleep 0.1; done
echo "resources: [http://127.0.0.1:${port#port }/v1.0.0/new.yaml]" >kustomization.yaml
expect 1 "step: Save fetched sources" action fetch-charts=true
kill "$server"
expect 1 "default/new cannot be scheduled" action fetch-charts=true
[[ $output != *"step: Save fetched sources"* ]] || fail "the same sources were saved again"
