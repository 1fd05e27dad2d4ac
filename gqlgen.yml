schema:
  - schema.graphqls
  - graph/*.graphqls
exec:
  package: generated
  layout: single-file
  filename: graph/generated/generated.go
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
