# Reviews a pull request's migrations, and keeps one comment up to date. Copy it to .github/workflows.
# It needs a runner that has `downwind` and `gh`, and can reach the server.
name: Downwind review

on:
  pull_request:
    paths: ["migrations/**"]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: downwind-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: self-hosted
    env:
      DOWNWIND_SERVER: ${{ vars.DOWNWIND_SERVER }}
      # A token with the scope read.
      DOWNWIND_TOKEN: ${{ secrets.DOWNWIND_TOKEN }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Review
        id: review
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git diff -z --name-only --diff-filter=d "$BASE"...HEAD -- 'migrations/*.sql' > "$RUNNER_TEMP/changed"
          mapfile -d '' files < "$RUNNER_TEMP/changed"
          if [ "${#files[@]}" -eq 0 ]; then exit 0; fi
          # For dbt: downwind review --base prod-artifacts --head target --format markdown
          code=0
          downwind review --format markdown -- "${files[@]}" > "$RUNNER_TEMP/review.md" || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
      - name: Comment
        if: steps.review.outputs.code != '' && steps.review.outputs.code != '2'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          ids=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- downwind-review -->"))) | .id')
          if [ -n "$ids" ]; then
            gh api --silent -X PATCH "$issues/comments/${ids%%$'\n'*}" -F "body=@$RUNNER_TEMP/review.md"
          else
            gh api --silent "$issues/$NUMBER/comments" -F "body=@$RUNNER_TEMP/review.md"
          fi
      - name: Gate
        env:
          CODE: ${{ steps.review.outputs.code }}
        run: exit "${CODE:-0}"
