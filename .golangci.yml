version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nilerr
    - revive
    - rowserrcheck
    - unconvert
  exclusions:
    generated: strict
    presets:
      - std-error-handling
