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
omit_complexity: true
omit_enum_json_marshalers: true
omit_typed_input_unmarshalers: true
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
  String:
    model:
      - github.com/99designs/gqlgen/graphql.String
      - github.com/downwind-data/downwind/impact.GapCode
      - github.com/downwind-data/downwind/internal/config.Pattern
      - github.com/downwind-data/downwind/internal/config.TablePattern
  # The engine spells enum values as the schema does.
  Verdict: &enum
    model: github.com/99designs/gqlgen/graphql.String
  Certainty: *enum
  Reach: *enum
  EntityKind:
    model: [github.com/99designs/gqlgen/graphql.String, github.com/downwind-data/downwind/internal/lineage.EntityKind]
  Use: *enum
  UnobservedReason: *enum
  Rhythm: *enum
  SourceProblemKind: *enum
  DisagreementKind: *enum
  MigrationStatus: *enum
  MilestoneKind: *enum
  HistoryEventKind: *enum
  RestatementAdvice: *enum
  # These are the engine's own types.
  FindingCode:
    model: github.com/downwind-data/downwind/internal/change.Code
  FileInput:
    model: github.com/downwind-data/downwind/internal/change.File
  ChangeInput:
    model: github.com/downwind-data/downwind/internal/change.Change
  HurtInput:
    model: github.com/downwind-data/downwind/internal/change.Hurt
  HurtAction:
    model: github.com/downwind-data/downwind/internal/change.Action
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
  Acknowledgement:
    model: github.com/downwind-data/downwind/impact.Acknowledgement
  Attribution:
    model: github.com/downwind-data/downwind/impact.Attribution
  FindingState:
    model: github.com/downwind-data/downwind/impact/usage.State
  ReadInput:
    model: github.com/downwind-data/downwind/internal/config.Read
  MatchInput:
    model: github.com/downwind-data/downwind/internal/config.Match
  Settlement:
    model: github.com/downwind-data/downwind/impact.Settlement
  Doubt:
    model: github.com/downwind-data/downwind/impact.OpenDoubt
    fields: &runs {queryCount: {fieldName: Runs}}
  UnparsedStatement:
    model: github.com/downwind-data/downwind/impact.Unparsed
    fields: *runs
  KeptReport:
    model: github.com/downwind-data/downwind/internal/lineage/status.Report
  Delivery:
    model: github.com/downwind-data/downwind/internal/lineage/status.Delivery
    fields: {lastAttempt: {fieldName: Attempted}, lastError: {fieldName: Error}}
  Gate:
    model: github.com/downwind-data/downwind/impact/deprecation.Gate
  GateState:
    model: github.com/downwind-data/downwind/impact/deprecation.GateState
  RecordedConsumer:
    model: github.com/downwind-data/downwind/impact/deprecation.Party
  DeprecationException:
    model: github.com/downwind-data/downwind/impact/deprecation.Exception
  DeprecationWarning:
    model: github.com/downwind-data/downwind/impact/deprecation.Warning
  RemovalFault:
    model: github.com/downwind-data/downwind/impact/deprecation.Fault
  Owner:
    model: github.com/downwind-data/downwind/internal/report.Owner
  Span:
    model: github.com/downwind-data/downwind/internal/report.Span
  Coverage:
    model: github.com/downwind-data/downwind/internal/report.Coverage
  CoverageGap:
    model: github.com/downwind-data/downwind/internal/report.Gap
  ReportTotals:
    model: github.com/downwind-data/downwind/internal/report.Totals
  StateCounts:
    model: github.com/downwind-data/downwind/internal/report.StateCounts
  FindingGroup:
    model: github.com/downwind-data/downwind/internal/report.Group
  FindingRead:
    model: github.com/downwind-data/downwind/internal/report.Read
  TeamSummary:
    model: github.com/downwind-data/downwind/internal/report.Team
  ReportPeriod:
    model: github.com/downwind-data/downwind/internal/report.Period
  AttributionCount:
    model: github.com/downwind-data/downwind/internal/report.AttributionCount
  DatasetUsage:
    model: github.com/downwind-data/downwind/internal/report.DatasetUsage
  UnusedColumns:
    model: github.com/downwind-data/downwind/internal/report.UnusedColumns
  FetchedColumns:
    model: github.com/downwind-data/downwind/internal/report.FetchedColumns
