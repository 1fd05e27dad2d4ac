import type { ConsumerFragment, EvidenceFragment } from "../api/generated";
import { count, words } from "../lib/format";
import { readerHref } from "../lib/route";
import { unobservedReasons, usesInWords } from "../lib/vocabulary";
import { Badge, Facts } from "./layout";
import { describe, NodeLink, NodeName } from "./node";
import { Panel } from "./panel";
import { ExternalLink, ownersInFull, When } from "./text";

function Flags({ consumer }: { consumer: ConsumerFragment }) {
  return (
    <>
      {consumer.entity.tier && <Badge tone={consumer.entity.tier === 1 ? "accent" : "neutral"}>Tier {consumer.entity.tier}</Badge>}
      {consumer.certainty === "POSSIBLE" && (
        <Badge tone="warn" hint="The evidence does not settle it">
          Possible
        </Badge>
      )}
      {consumer.unobserved && (
        <Badge tone="unseen" hint={unobservedReasons[consumer.unobserved]}>
          Unobserved
        </Badge>
      )}
      {consumer.exports && (
        <Badge tone="unseen" hint="It takes the data out of sight">
          Exports
        </Badge>
      )}
      {consumer.upkeep && <Badge hint="To be changed too, and no proof of use">Upkeep</Badge>}
      {consumer.dormant && <Badge hint="It has missed several of its usual runs">Dormant</Badge>}
    </>
  );
}

export function Evidence({ evidence, open }: { evidence: EvidenceFragment; open?: boolean }) {
  const caption = (
    <>
      {evidence.source} · {evidence.reference}{" "}
      {evidence.seenAt && (
        <>
          · <When time={evidence.seenAt} />
        </>
      )}
    </>
  );
  if (!evidence.sql) return <small>{caption}</small>;
  return (
    <details class="evidence" open={open}>
      <summary>{caption}</summary>
      <pre>{evidence.sql}</pre>
    </details>
  );
}

function Trace({ consumer }: { consumer: ConsumerFragment }) {
  const { node, path, hops } = consumer;
  const url = node.__typename === "Workload" ? node.url : null;
  return (
    <>
      <div class="row">
        <Badge>{describe(node).noun}</Badge>
        <Flags consumer={consumer} />
        <span class="push">
          <ExternalLink url={url} />
        </span>
      </div>
      <Facts
        facts={{
          Owners: ownersInFull(consumer.entity.owners),
          Accounts: consumer.principals.length > 0 && (
            <span class="row">
              {consumer.principals.map(({ id, name }) => (
                <a key={id} href={readerHref(id)}>
                  {name}
                </a>
              ))}
            </span>
          ),
          Reach: consumer.reach === "VALUES" ? "The values arrive here." : "It only decides which rows arrive here.",
          "Must change": consumer.requiredChange,
          Unobserved: consumer.unobserved && unobservedReasons[consumer.unobserved],
          Reads:
            consumer.queryCount > 0 &&
            `${count(consumer.queryCount, "query", "queries")}${consumer.rhythm ? `, ${words(consumer.rhythm).toLowerCase()}` : ""}`,
          "Last seen": consumer.lastSeen && <When time={consumer.lastSeen} />,
        }}
      />
      {path[0] && (
        <>
          <h3>Path and evidence</h3>
          <ol class="timeline">
            <li>
              <NodeLink node={path[0].from} />
            </li>
            {path.map((hop, at) => (
              <li key={at} class={hop.certainty === "POSSIBLE" ? "warn" : undefined}>
                <div class="row">
                  <NodeLink node={hop.to} />
                  {hop.uses.length > 0 && <Badge>{usesInWords(hop.uses)}</Badge>}
                  {hop.certainty === "POSSIBLE" && <Badge tone="warn">Possible</Badge>}
                </div>
                {hops[at]?.evidence.map((evidence, i) => (
                  <Evidence key={i} evidence={evidence} open={i === 0} />
                ))}
              </li>
            ))}
          </ol>
        </>
      )}
    </>
  );
}

/** A consumer's name, which opens its path and evidence. `list` tells apart the places in a view that show the same one. */
export function ConsumerCell({ consumer, list }: { consumer: ConsumerFragment; list: string }) {
  return (
    <div class="row">
      <Panel side name={`${list}.${consumer.entity.id}`} title={consumer.entity.name} label={<NodeName node={consumer.node} />}>
        <Trace consumer={consumer} />
      </Panel>
      <Flags consumer={consumer} />
    </div>
  );
}

export const consumerHeadings = [
  "consumer",
  "kind",
  "namespace",
  "certainty",
  "reach",
  "depth",
  "uses",
  "owners",
  "tier",
  "principals",
  "queryCount",
  "lastSeen",
  "unobserved",
  "exports",
  "upkeep",
  "path",
  "requiredChange",
] as const;

export function consumerRow({ entity, path, ...consumer }: ConsumerFragment) {
  return {
    ...consumer,
    consumer: entity.name,
    kind: entity.kind,
    namespace: describe(consumer.node).namespace,
    uses: consumer.uses.join(" "),
    owners: ownersInFull(entity.owners),
    tier: entity.tier,
    principals: consumer.principals.map((principal) => principal.name).join(", "),
    path: path
      .flatMap((hop, at) => (at === 0 ? [hop.from, hop.to] : [hop.to]))
      .map((node) => describe(node).name)
      .join(" > "),
  };
}
