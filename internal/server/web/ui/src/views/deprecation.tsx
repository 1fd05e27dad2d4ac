import { everything, queryPager } from "../api/client";
import {
  DeprecationDocument,
  type DeprecationQuery,
  type DeprecationStage,
  type GateState,
  type MigrationStatus,
  MigrationsDocument,
  type MigrationsQuery,
} from "../api/generated";
import { useQuery } from "../api/hooks";
import { Bars } from "../components/bars";
import { Coverage } from "../components/coverage";
import { Badge, Banner, Card, Empty, Heading, type Tone } from "../components/layout";
import { describe, NodeLink } from "../components/node";
import { gapsCell, Share } from "../components/share";
import { Loaded, Paged } from "../components/states";
import { actions, type Columns, muted, Table } from "../components/table";
import { none, Owners, ownersInFull, When } from "../components/text";
import { sheet } from "../lib/download";
import { day, sentence, shortDay, words } from "../lib/format";
import { href, type Named } from "../lib/route";
import { type Look, usesInWords } from "../lib/vocabulary";
import { Decisions, GrantException } from "./deprecate";
import { Notices } from "./notices";

type Deprecation = NonNullable<DeprecationQuery["deprecation"]>;
type Migration = NonNullable<MigrationsQuery["deprecation"]>["migrations"]["nodes"][number];

export const stages: Record<DeprecationStage, Tone> = { UNDER_WAY: "accent", STALLED: "warn", OVERDUE: "bad", REMOVED: "neutral" };

export const gates: Record<GateState, Look> = {
  OPEN: { label: "Open", tone: "good", icon: "check" },
  BLOCKED: { label: "Blocked", tone: "bad", icon: "warning" },
  UNKNOWN: { label: "Unknown", tone: "warn", icon: "question" },
};

const statuses: Record<MigrationStatus, Tone> = {
  NOT_STARTED: "bad",
  USING_BOTH: "warn",
  EXCEPTED: "accent",
  MOVED: "good",
  QUIET: "neutral",
};
const statusSeries = Object.entries(statuses).map(([status, tone]) => ({ name: words(status), tone }));

function Gate({ step, gate }: { step: string; gate: Deprecation["removal"] }) {
  const { label, tone, icon } = gates[gate.state];
  return (
    <Banner tone={tone} icon={icon} title={`${step}: ${label.toLowerCase()}${gate.overridden ? ", and overridden" : ""}`}>
      {gate.reasons.map((reason) => (
        <p key={reason}>{sentence(reason)}</p>
      ))}
    </Banner>
  );
}

function milestoneName({ kind, tier }: Deprecation["milestones"][number]): string {
  const moves = tier ? `Tier ${tier} has moved` : "The rest have moved";
  return { ANNOUNCE: "Announce", REPLACEMENT_USABLE: "Replacement usable", TIER_MOVES: moves, CUT_OVER: "Cut over", RETIRE: "Remove" }[
    kind
  ];
}

function Plan({ deprecation: { milestones, extensions, overrides, warnings } }: { deprecation: Deprecation }) {
  return (
    <Card title="Plan">
      <ol class="timeline pad">
        {milestones.map((milestone, at) => (
          <li key={at} class={milestone.reached ? "good" : "neutral"}>
            <div class="row">
              <b>{milestoneName(milestone)}</b>
              {milestone.reached && <Badge tone="good">Reached</Badge>}
              <span class="muted push">{day(milestone.date)}</span>
            </div>
          </li>
        ))}
      </ol>
      {extensions.length + overrides.length + warnings.length > 0 && (
        <div class="advice">
          {extensions.map(({ decidedAt, owner, reason }) => (
            <p key={decidedAt}>
              Extended on {day(decidedAt)} by {owner}: {reason}
            </p>
          ))}
          {overrides.map(({ decidedAt, owner, reason }) => (
            <p key={decidedAt}>
              Overridden on {day(decidedAt)} by {owner}: {reason}
            </p>
          ))}
          {warnings.map(({ code, message }) => (
            <p key={code + message}>
              <Badge tone="warn">{words(code)}</Badge> {sentence(message)}
            </p>
          ))}
        </div>
      )}
    </Card>
  );
}

const matrixColumns = (subject: Named): Columns<Migration> => ({
  Consumer: ({ consumer, tier, certainty, newSinceAnnouncement, exception }) => (
    <>
      <div class="row">
        <NodeLink node={consumer.entity} />
        {tier && <Badge>Tier {tier}</Badge>}
        {certainty === "POSSIBLE" && <Badge tone="warn">Possible</Badge>}
        {newSinceAnnouncement && <Badge tone="unseen">New since the notice</Badge>}
      </div>
      {exception && (
        <small>
          Excepted until {day(exception.expiresAt)}: {exception.reason}
        </small>
      )}
    </>
  ),
  Status: ({ status }) => <Badge tone={statuses[status]}>{words(status)}</Badge>,
  Uses: ({ columns, uses }) => (
    <>
      {columns?.join(", ") || none}
      <small>{usesInWords(uses)}</small>
    </>
  ),
  Contacts: ({ contacts }) => <Owners owners={contacts} />,
  Rhythm: ({ rhythm }) => (rhythm ? words(rhythm) : none),
  "Last read old": muted(({ lastReadOld }) => <When time={lastReadOld} />),
  "Last read new": muted(({ lastReadNew }) => <When time={lastReadNew} />),
  "Move by": ({ moveBy, overdue }) => (
    <>
      {day(moveBy)} {overdue && <Badge tone="bad">Overdue</Badge>}
    </>
  ),
  ...actions(
    ({ status, consumer }) => status !== "MOVED" && status !== "QUIET" && <GrantException subject={subject} consumer={consumer.entity} />,
  ),
});

function migrationRow({ consumer, contacts, uses, columns, exception, ...row }: Migration) {
  return {
    consumer: consumer.entity.name,
    ...row,
    contacts: ownersInFull(contacts),
    uses: uses.join(" "),
    columns: columns?.join(", "),
    exceptedUntil: exception?.expiresAt,
  };
}

const headings = [
  "consumer",
  "status",
  "certainty",
  "tier",
  "moveBy",
  "overdue",
  "lastReadOld",
  "lastReadNew",
  "rhythm",
  "newSinceAnnouncement",
  "contacts",
  "uses",
  "exceptedUntil",
  "columns",
  "gaps",
] as const;

export function DeprecationView({ subject }: { subject: Named }) {
  const answer = useQuery(DeprecationDocument, subject);
  const pager = queryPager(MigrationsDocument, subject, (data) => data.deprecation?.migrations);
  return (
    <Loaded answer={answer}>
      {({ deprecation }) => {
        if (!deprecation)
          return (
            <Empty title={`${subject.name} is not deprecated`}>
              <a href={href("deprecations")}>See what is</a>
            </Empty>
          );
        const { name, reason, replacement, effect, owner, target, judgedUntil } = deprecation;
        const lastOfEachDay = new Map(deprecation.burnDown.map((at) => [day(at.asOf), at]));
        const bars = [...lastOfEachDay.values()].map((at) => ({
          label: shortDay(at.asOf),
          values: [at.notStarted, at.usingBoth, at.excepted, at.moved, at.quiet],
        }));
        const rows = async () => (await everything(pager)).map((row) => ({ ...migrationRow(row), gaps: gapsCell(deprecation.coverage) }));
        return (
          <>
            <Heading
              title={name}
              above={<a href={href("deprecations")}>Deprecations</a>}
              beside={<Badge tone={stages[deprecation.stage]}>{words(deprecation.stage)}</Badge>}
              lead={[reason, replacement && `Use ${replacement}`, effect, `Owned by ${owner}`]
                .flatMap((text) => (text ? sentence(text) : []))
                .join(" ")}
            >
              <Share
                file={`deprecation-${name}`}
                sheets={[sheet("migrations", headings, rows)]}
                json={async () => ({ ...deprecation, migrations: await everything(pager) })}
              />
              <Decisions deprecation={deprecation} />
              {target && (
                <a class="button" href={describe(target).href}>
                  See its consumers
                </a>
              )}
            </Heading>
            <div class="split">
              <Gate step="Cut-over" gate={deprecation.cutOver} />
              <Gate step="Removal" gate={deprecation.removal} />
            </div>
            <div class="wide-narrow">
              <Card title="Burn-down" note="Direct consumers by status, each week since the notice">
                <Bars label="Consumers by status and week" series={statusSeries} bars={bars} />
              </Card>
              <Plan deprecation={deprecation} />
            </div>
            <Card title="Migration matrix" note={judgedUntil ? `Judged on the logs up to ${day(judgedUntil)}` : "No logs cover this time"}>
              <Paged name="migrations" pager={pager} inputs={subject} size={50} empty={<Empty title="No direct consumer was seen" />}>
                {(migrations) => <Table rows={migrations} rowKey={(row) => row.consumer.entity.id} columns={matrixColumns(subject)} />}
              </Paged>
              <div class="advice">
                <Coverage coverage={deprecation.coverage} />
              </div>
            </Card>
            <Notices subject={subject} />
          </>
        );
      }}
    </Loaded>
  );
}
