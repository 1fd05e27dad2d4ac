schema:
  - schema.graphqls
exec:
  package: generated
  layout: single-file
  filename: graph/generated/generated.go
  # Otherwise each item of a list gets a goroutine at once, and nested lists multiply them.
  worker_limit: 2
model:
  package: model
  filename: graph/model/models_gen.go
autobind:
  - github.com/downwind-data/downwind/graph/model
omit_getters: true
omit_gqlgen_version_in_file_notice: true
omit_root_models: true
skip_mod_tidy: true
skip_validation: true
models:
  ID:
    model: github.com/99designs/gqlgen/graphql.ID
  Int:
    model: [github.com/99designs/gqlgen/graphql.Int, github.com/99designs/gqlgen/graphql.Int64]
  # The engine spells enum values as the schema does.
  Verdict: &enum
    model: github.com/99designs/gqlgen/graphql.String
  Certainty: *enum
  Reach: *enum
  EntityKind: *enum
  Use: *enum
  UnobservedReason: *enum
  Rhythm: *enum
  # These are the engine's own types.
  FindingCode:
    model: github.com/downwind-data/downwind/internal/change.Code
  FileInput:
    model: github.com/downwind-data/downwind/internal/change.File
  ChangeInput:
    model: github.com/downwind-data/downwind/internal/change.Change
  DefinitionInput:
    model: github.com/downwind-data/downwind/internal/change.Definition
  DefinitionReadInput:
    model: github.com/downwind-data/downwind/internal/change.Read
  ContractInput:
    model: github.com/downwind-data/downwind/internal/change.Contract
  ProblemInput:
    model: github.com/downwind-data/downwind/internal/change.Problem
  WaiverInput:
    model: github.com/downwind-data/downwind/impact/review.Waiver
  ChangeKind:
    model: github.com/downwind-data/downwind/internal/change.Kind
  Outcome:
    model: github.com/downwind-data/downwind/impact/review.Outcome
  VersionBump:
    model: github.com/downwind-data/downwind/impact/review.Bump
  UpgradeOrder:
    model: github.com/downwind-data/downwind/internal/change.Upgrade
  Effect:
    model: github.com/downwind-data/downwind/impact/review.Effect
  Waiver:
    model: github.com/downwind-data/downwind/impact/review.Waiver
  LaggingDeprecation:
    model: github.com/downwind-data/downwind/internal/report.Deprecation
  DeprecationStage:
    model: github.com/downwind-data/downwind/impact/deprecation.Stage
