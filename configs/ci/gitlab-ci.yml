# Reviews a merge request's migrations, and keeps one note up to date. Include it in .gitlab-ci.yml.
# It needs a runner that has bash, `downwind`, curl and jq, and the variables DOWNWIND_SERVER,
# DOWNWIND_TOKEN (with the scope read) and REVIEW_NOTE_TOKEN (a project access token with the api scope).
downwind-review:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["migrations/**/*"]
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      git diff -z --name-only --diff-filter=d "$CI_MERGE_REQUEST_DIFF_BASE_SHA"...HEAD -- 'migrations/*.sql' > changed
      mapfile -d '' files < changed
      if [ "${#files[@]}" -eq 0 ]; then exit 0; fi
      # For dbt: downwind review --base prod-artifacts --head target --format markdown
      code=0
      downwind review --format markdown -- "${files[@]}" > review.md || code=$?
      if [ "$code" -eq 2 ]; then exit 2; fi
      notes="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      api() { curl --fail --silent --show-error --header "PRIVATE-TOKEN: $REVIEW_NOTE_TOKEN" "$@"; }
      id=$(api "$notes?per_page=100&sort=asc" | jq 'map(select(.body | startswith("<!-- downwind-review -->")))[0].id // empty')
      if [ -n "$id" ]; then
        api --request PUT --data-urlencode body@review.md "$notes/$id" > /dev/null
      else
        api --data-urlencode body@review.md "$notes" > /dev/null
      fi
      exit "$code"
  artifacts:
    when: always
    paths: [review.md]
