#!/usr/bin/env bash
# Keeps one comment on the pull request up to date: comment.sh FILE NAME
# NAME tells this step's comment from those of other steps. A refusal fails nothing, since the job summary says the same.
set -euo pipefail

marker="<!-- podlint $2 -->"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

give_up() {
  echo "::notice title=podlint::No comment was written: $1. The job summary has the report."
  exit 0
}

header() { tr -d '\r' <"$work/headers" | awk -v name="$1:" 'tolower($1) == name { $1 = ""; print substr($0, 2) }'; }

# request METHOD URL [CURL OPTION]...: leaves the answer in $work/answer.
request() {
  local status wait
  for _ in 1 2 3; do
    # From standard input, so that the token is not among the process's arguments.
    status=$(curl --silent --max-time 30 --request "$1" "$2" "${@:3}" --header @- \
      --header "Accept: application/vnd.github+json" --header "X-GitHub-Api-Version: 2022-11-28" \
      --header "Content-Type: application/json" \
      --dump-header "$work/headers" --output "$work/answer" --write-out '%{http_code}' \
      <<<"Authorization: Bearer $TOKEN") || give_up "GitHub could not be reached"
    [[ $status != 2* ]] || return 0
    wait=$(header retry-after)
    if [[ -z $wait && $(header x-ratelimit-remaining) == 0 ]]; then
      wait=$(($(header x-ratelimit-reset) - $(date +%s) + 1))
    fi
    if [[ -z $wait && $status == 40[34] ]]; then
      give_up "the token may not write to this pull request, as on a fork or without \`pull-requests: write\`"
    fi
    [[ $wait =~ ^-?[0-9]+$ ]] || give_up "GitHub answered with status $status"
    [[ $wait -le 60 ]] || break
    sleep $((wait > 0 ? wait : 0))
  done
  give_up "GitHub's rate limit is used up"
}

number=$(jq --raw-output '.pull_request.number // empty' "$GITHUB_EVENT_PATH")
[[ $number ]] || give_up "this run is not for a pull request"
issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues

own=
page="$issues/$number/comments?per_page=100"
while [[ -z $own && $page == "$GITHUB_API_URL"/* ]]; do
  request GET "$page"
  # Anyone can write the marker, but only a workflow writes as a bot.
  own=$(jq --arg marker "$marker" \
    'map(select(.user.type == "Bot" and (.body | startswith($marker))))[0].id // empty' "$work/answer")
  page=$(header link | sed -n 's/.*<\([^>]*\)>; rel="next".*/\1/p')
done

jq --raw-input --slurp --arg marker "$marker" '{body: ($marker + "\n" + .)}' "$1" >"$work/comment"
if [[ $own ]]; then
  request PATCH "$issues/comments/$own" --data-binary "@$work/comment"
else
  request POST "$issues/$number/comments" --data-binary "@$work/comment"
fi
