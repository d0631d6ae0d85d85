#!/usr/bin/env bash
# Turns the Action's inputs into arguments. podlint writes the annotations and the job summary itself.
set -euo pipefail

arguments=(check --format=github "--fail-on=${INPUT_FAIL_ON:-error}")

# Adds each item of a list, after a prefix. Items are lines if there is a line end, and otherwise words.
add() {
  local prefix=$1 list=$2 item
  [[ $list == *$'\n'* ]] || list=${list//[[:blank:]]/$'\n'}
  while read -r item; do
    [[ -z $item ]] || arguments+=("$prefix$item")
  done <<<"$list"
}

# is_on NAME VALUE
is_on() {
  case $2 in
  true | True | TRUE) return 0 ;;
  false | False | FALSE | "") return 1 ;;
  esac
  echo "::error title=podlint::The input $1 must be true or false"
  exit 2
}

# Prints what the event's change started from. actions/checkout fetches only one commit, so the rest is fetched here.
# If that fails, podlint says what to do.
base_of_the_event() {
  local base wanted
  if [[ ${GITHUB_BASE_REF:-} ]]; then
    base=origin/$GITHUB_BASE_REF
    wanted=+refs/heads/$GITHUB_BASE_REF:refs/remotes/$base
  else
    # The first push of a branch has only zeros before it.
    base=$(jq --raw-output '.merge_group.base_sha // .before // empty | select(test("[^0]"))' "$GITHUB_EVENT_PATH")
    wanted=$base
  fi
  if [[ $base ]] && ! git merge-base "$base" HEAD &>/dev/null; then
    local options=(--quiet --no-tags)
    [[ $(git rev-parse --is-shallow-repository) != true ]] || options+=(--unshallow)
    git fetch "${options[@]}" origin "$wanted" "$(git rev-parse HEAD)" >&2 || true
  fi
  echo "$base"
}

if is_on render "$INPUT_RENDER"; then arguments+=(--render); fi
if is_on fetch-charts "${INPUT_FETCH_CHARTS:-}"; then
  arguments+=(--fetch-charts)
  export PODLINT_CACHE_DIR=$RUNNER_TEMP/podlint-cache
fi
comment=
if is_on comment "${INPUT_COMMENT:-}"; then
  comment=$(mktemp "$RUNNER_TEMP/podlint-comment.XXXXXX")
  arguments+=("--markdown-file=$comment")
fi
since=${INPUT_SINCE:-}
[[ $since != auto ]] || since=$(base_of_the_event)
[[ -z $since ]] || arguments+=("--since=$since")
[[ -z $INPUT_CONFIG ]] || arguments+=("--config=$INPUT_CONFIG")
[[ -z $INPUT_SARIF_FILE ]] || arguments+=("--sarif-file=$INPUT_SARIF_FILE")
add --nodes= "$INPUT_NODES"
add "" "$INPUT_ARGS"
arguments+=(--)
add "" "$INPUT_PATHS"

code=0
env -u TOKEN "$FOLDER/bin/podlint" "${arguments[@]}" || code=$?

# A cache entry cannot be changed, so its key names what it holds. Rendered text may hold secrets, and is not kept.
if [[ ${INPUT_FETCH_CHARTS:-} == [tT]* && -d $PODLINT_CACHE_DIR/sources ]]; then
  held=$(cd "$PODLINT_CACHE_DIR/sources" && printf '%s\n' * | cksum)
  echo "sources=podlint-sources-${held// /-}" >>"$GITHUB_OUTPUT"
fi
if [[ -s $comment ]]; then
  name=$(cksum <<<"${GITHUB_WORKFLOW:-} ${GITHUB_JOB:-} $INPUT_PATHS $INPUT_NODES $INPUT_CONFIG $INPUT_ARGS")
  bash "$GITHUB_ACTION_PATH/scripts/action/comment.sh" "$comment" "${name%% *}"
fi
exit "$code"
