version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # These names are deprecated for other programs. The node itself has to use them.
      - linters: [staticcheck]
        text: "SA1019: .* is deprecated: It is only for the node"
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
