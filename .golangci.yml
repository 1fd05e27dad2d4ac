version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nilerr
    - revive
    - rowserrcheck
    - unconvert
  settings:
    depguard:
      rules:
        one-json-library:
          files: ["!$test", "!**/internal/testkit/**", "!**/cmd/downwind-bench/**"]
          deny:
            - pkg: encoding/json
              desc: use github.com/go-json-experiment/json, whose package v1 has the same functions
    revive:
      enable-default-rules: true
      rules:
        # A comment that only repeats a name is noise. Each package still needs one.
        - name: exported
          disabled: true
  exclusions:
    generated: strict
    presets:
      - std-error-handling
