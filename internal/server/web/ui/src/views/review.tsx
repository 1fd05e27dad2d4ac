import { ask, everything, queryPager, startingWith } from "../api/client";
import { AffectedDocument, type Effect, type Outcome, ReviewDocument, type ReviewInput, type ReviewQuery } from "../api/generated";
import { useQuery } from "../api/hooks";
import { ConsumerCell, consumerHeadings, consumerRow } from "../components/consumer";
import { Select } from "../components/controls";
import { Coverage } from "../components/coverage";
import { Badge, Banner, Card, Empty, Heading, type Tone } from "../components/layout";
import { gapsCell, Share } from "../components/share";
import { Loaded, Paged } from "../components/states";
import { WindowPicker } from "../components/subject";
import { type Columns, Table } from "../components/table";
import { Owners } from "../components/text";
import { sheet } from "../lib/download";
import { count, sentence, words } from "../lib/format";
import { oneOf, type Params } from "../lib/route";
import type { Look } from "../lib/vocabulary";
import { type TimeWindow, windowOf } from "../lib/window";
import { inputOf, Proposal } from "./proposal";

type Finding = ReviewQuery["review"]["findings"]["nodes"][number];

interface Question {
  input: ReviewInput;
  window: TimeWindow;
  effect?: Effect;
}

const outcomes: Record<Outcome, Look & { meaning: string }> = {
  SAFE: { label: "Safe", tone: "good", icon: "check", meaning: "No consumer that was seen is hurt." },
  NEEDS_REVIEW: { label: "Needs review", tone: "warn", icon: "warning", meaning: "A consumer's results change, or may." },
  BREAKING: { label: "Breaking", tone: "bad", icon: "warning", meaning: "A consumer stops working, or the change would be refused." },
  UNKNOWN: { label: "Unknown", tone: "warn", icon: "question", meaning: "The evidence cannot show that this is safe." },
};

const effects: Record<Effect, Tone> = {
  FAILS: "bad",
  CHANGES_SILENTLY: "unseen",
  MAY_CHANGE: "warn",
  GOES_STALE: "warn",
  UNAFFECTED: "good",
  UNKNOWN: "neutral",
};

const findingsOf = (question: Question) => queryPager(ReviewDocument, question, ({ review }) => review.findings);

function affectedBy(question: Question, finding: Finding) {
  const rest = queryPager(AffectedDocument, { ...question, finding: finding.id }, ({ review }) => review.finding?.affected);
  return startingWith(finding.affected, rest);
}

async function wholeFindings(question: Question) {
  const findings = [];
  for (const finding of await everything(findingsOf(question)))
    findings.push({ ...finding, affected: await everything(affectedBy(question, finding)) });
  return findings;
}

const isJudged = ({ code }: Finding): boolean => code !== "NOT_UNDERSTOOD" && code !== "UNKNOWN_NAME";

function whyNobody(finding: Finding): string {
  if (!isJudged(finding)) return "Not judged: its consumers were not looked for.";
  if (finding.all.totalCount > 0) return "No consumer has that effect.";
  return finding.unsure ? "No affected consumer was seen, and one could have been missed." : "No affected consumer was found.";
}

const affectedColumns = (finding: Finding): Columns<Finding["affected"]["nodes"][number]> => ({
  Consumer: ({ consumer, certainty }) => <ConsumerCell consumer={{ ...consumer, certainty }} list={finding.id} />,
  Effect: ({ effect, counts, updated }) => (
    <div class="row">
      <Badge tone={counts ? effects[effect] : "neutral"}>{words(effect)}</Badge>
      {updated && (
        <Badge tone="good" hint="The same change updates its code">
          Updated
        </Badge>
      )}
    </div>
  ),
  Why: { class: "muted wide", cell: ({ reason }) => reason },
  Owners: ({ consumer }) => <Owners owners={consumer.entity.owners} />,
});

function FindingCard({ question, finding }: { question: Question; finding: Finding }) {
  const { label, tone } = outcomes[finding.outcome];
  const place = finding.line && `${finding.file && finding.file !== "sql" ? `${finding.file}, line` : "Line"} ${finding.line}`;
  return (
    <Card
      title={finding.message}
      note={[place, isJudged(finding) && count(finding.all.totalCount, "consumer")].filter(Boolean).join(" · ")}
      tools={
        <>
          <code class="muted">{finding.code}</code>
          <Badge tone={tone}>{isJudged(finding) ? label : "Not judged"}</Badge>
        </>
      }
    >
      <Paged
        name={finding.id}
        pager={affectedBy(question, finding)}
        inputs={finding}
        size={15}
        empty={<p class="pad muted">{whyNobody(finding)}</p>}
      >
        {(items) => <Table rows={items} rowKey={({ consumer }) => consumer.entity.id} columns={affectedColumns(finding)} />}
      </Paged>
      {finding.notes.length + finding.advice.length > 0 && (
        <div class="advice">
          {finding.notes.map((text) => (
            <p key={text}>{sentence(text)}</p>
          ))}
          {finding.advice.length > 0 && <h3>The safe path</h3>}
          <ol>
            {finding.advice.map((step) => (
              <li key={step}>{step}</li>
            ))}
          </ol>
        </div>
      )}
    </Card>
  );
}

const firstFindings = 20;

function Result({ question }: { question: Question }) {
  return (
    <Loaded answer={useQuery(ReviewDocument, { ...question, first: firstFindings })}>
      {({ review }) => {
        const { label, tone, icon, meaning } = outcomes[review.outcome];
        const pager = startingWith(review.findings, findingsOf(question));
        return (
          <>
            <Banner tone={tone} icon={icon} title={label}>
              <p>
                {meaning} {!review.understood && "Part of the change was not understood. "}
                <span class="muted">
                  {review.versionBump && `${words(review.versionBump)} version · `}Upgrade order: {words(review.upgrade).toLowerCase()}
                </span>
              </p>
              <Coverage coverage={review.coverage} />
            </Banner>
            <div class="row">
              <h2>{count(review.findings.totalCount, "finding")}</h2>
              <span class="push" />
              <Select
                label="Effect"
                param="effect"
                options={[["", "Any effect"], ...Object.keys(effects).map((effect): [string, string] => [effect, words(effect)])]}
              />
            </div>
            <Paged
              name="findings"
              pager={pager}
              inputs={review}
              size={firstFindings}
              empty={<Empty title="It changes nothing that a consumer could notice" />}
            >
              {(findings) => findings.map((finding) => <FindingCard key={finding.id} question={question} finding={finding} />)}
            </Paged>
          </>
        );
      }}
    </Loaded>
  );
}

function Exports({ question }: { question: Question }) {
  const whole = async () => ({
    ...(await ask(ReviewDocument, { ...question, first: 1 })).review,
    effect: question.effect,
    findings: await wholeFindings(question),
  });
  async function rows() {
    const { findings, coverage } = await whole();
    return findings.flatMap(({ code, message, outcome, affected }) => {
      const hurt = affected.map(({ effect, reason, consumer, certainty }) => ({
        effect,
        reason,
        ...consumerRow({ ...consumer, certainty }),
      }));
      const each: Partial<(typeof hurt)[number]>[] = hurt.length > 0 ? hurt : [{}];
      return each.map((one) => ({ code, message, outcome, ...one, gaps: gapsCell(coverage) }));
    });
  }
  return (
    <Share
      file="review"
      sheets={[sheet("findings", ["code", "message", "outcome", "effect", "reason", ...consumerHeadings, "gaps"], rows)]}
      json={whole}
    />
  );
}

export function ReviewView({ params }: { params: Params }) {
  const input = inputOf(params);
  const question = input && { input, window: windowOf(params), effect: oneOf(params.effect, effects) };
  return (
    <>
      <Heading title="Review a change" lead="See who fails, who silently changes and who goes stale, before it ships.">
        <WindowPicker />
        {question && <Exports question={question} />}
      </Heading>
      <Proposal params={params} />
      {question && <Result key={JSON.stringify(input)} question={question} />}
    </>
  );
}
