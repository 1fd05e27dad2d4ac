schema: ../../../schema.graphqls
operations: queries/*.graphql
generated: generated.go
optional: pointer
bindings:
  Time: {type: time.Time}
  # A workload's fields are those of a dataset and more, so one struct holds either.
  Entity: {type: github.com/downwind-data/downwind/internal/cli/client.Entity}
  Hop: {type: github.com/downwind-data/downwind/internal/cli/client.Hop}
  ConsumerInput: {type: github.com/downwind-data/downwind/graph/model.ConsumerInput}
  ReviewInput: {type: github.com/downwind-data/downwind/graph/model.ReviewInput}
  # Enum values are printed as the schema spells them.
  Certainty: &enum {type: string}
  ChangeKind: *enum
  DeprecationStage: *enum
  Effect: *enum
  EntityKind: *enum
  GateState: *enum
  HistoryEventKind: *enum
  MigrationStatus: *enum
  MilestoneKind: *enum
  Outcome: *enum
  Reach: *enum
  RemovalFault: *enum
  RestatementAdvice: *enum
  Rhythm: *enum
  SourceProblemKind: *enum
  DisagreementKind: *enum
  UnobservedReason: *enum
  UpgradeOrder: *enum
  Use: *enum
  Verdict: *enum
  VersionBump: *enum
