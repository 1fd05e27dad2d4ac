import { ask } from "../api/client";
import {
  CancelDeprecationDocument,
  DeprecateDocument,
  ExtendDocument,
  GrantExceptionDocument,
  type NoticeFragment,
  OverrideDocument,
} from "../api/generated";
import { AuthorField } from "../components/caller";
import { ChoiceField, DayField, TextField } from "../components/form";
import { Banner } from "../components/layout";
import { Action } from "../components/panel";
import { day, dayLength, isoDay, sentence } from "../lib/format";
import { href, type Named, oneOf, type Params } from "../lib/route";
import { instant } from "../lib/window";

const faults = { CORRECTNESS: "Correctness", SECURITY: "Security" };

export const deprecationHref = ({ name, namespace }: Named): string => href("deprecations", { name, namespace });

export function DeprecationBanner({ deprecation }: { deprecation: NoticeFragment }) {
  return (
    <Banner tone="warn" icon="clock" title={`Deprecated, with removal on ${day(deprecation.removeOn)}`}>
      <p>
        {sentence(deprecation.reason)} {deprecation.replacement && `Use ${deprecation.replacement}. `}
        <a href={deprecationHref(deprecation)}>See who has moved</a>
      </p>
    </Banner>
  );
}

export function DeprecateButton({ subject }: { subject?: Named }) {
  let made: Named = { name: "" };
  async function record({ name = "", replacement, removeOn = "", owner = "", reason = "", effect }: Params) {
    const input = { name, namespace: subject?.namespace, replacement, removeOn: instant(removeOn), owner, reason, effect };
    made = (await ask(DeprecateDocument, { input })).deprecate;
    return `${made.name} is deprecated.`;
  }
  return (
    <Action
      name="deprecate"
      label="Deprecate…"
      title="Deprecate a column or dataset"
      submit="Record the deprecation"
      record={record}
      next={() => deprecationHref(made)}
    >
      <TextField label="Column or dataset" name="name" value={subject?.name} />
      <TextField label="Replacement" name="replacement" optional />
      <div class="fields">
        <DayField label="Remove on" name="removeOn" value={90} />
        <TextField label="Owner" name="owner" />
      </div>
      <TextField label="Reason" name="reason" />
      <TextField label="What the move does to the numbers" name="effect" optional />
    </Action>
  );
}

/** What an owner can decide about a deprecation that is under way. */
export function Decisions({ deprecation: { name, namespace, owner, removeOn } }: { deprecation: NoticeFragment }) {
  const decision = ({ owner = "", reason = "" }: Params) => ({ name, namespace, owner, reason });
  const whoAndWhy = (
    <>
      <TextField label="Reason" name="reason" />
      <TextField label="Who decides" name="owner" value={owner} />
    </>
  );
  async function extend(values: Params) {
    const { extendDeprecation } = await ask(ExtendDocument, { input: { ...decision(values), removeOn: instant(values.removeOn ?? "") } });
    return `${name} now goes on ${day(extendDeprecation.removeOn)}.`;
  }
  async function override(values: Params) {
    await ask(OverrideDocument, { input: { ...decision(values), fault: oneOf(values.fault, faults) ?? "CORRECTNESS" } });
    return `The override of ${name} is recorded. It counts from ${day(removeOn)}.`;
  }
  async function cancel(values: Params) {
    await ask(CancelDeprecationDocument, { input: decision(values) });
    return `${name} is no longer deprecated.`;
  }
  return (
    <div class="joined">
      <Action name="extend" label="Extend…" title="Extend the deprecation" submit="Extend" record={extend}>
        <DayField label="Remove on" name="removeOn" value={isoDay(Date.parse(removeOn) + 30 * dayLength)} />
        {whoAndWhy}
      </Action>
      <Action name="override" label="Override…" title="Override the removal gate" submit="Override" record={override}>
        <p class="muted">
          This lets it go on its date, although consumers are left. It is for a fault that cannot wait, and records who they were.
        </p>
        <ChoiceField label="The fault is one of" name="fault" options={faults} />
        {whoAndWhy}
      </Action>
      <Action
        name="cancel"
        label="Cancel…"
        title="Cancel the deprecation"
        submit="Cancel the deprecation"
        record={cancel}
        next={() => href("deprecations")}
      >
        {whoAndWhy}
      </Action>
    </div>
  );
}

export function GrantException({ subject, consumer }: { subject: Named; consumer: { id: string; name: string } }) {
  async function record({ reason = "", expires = "", author }: Params) {
    await ask(GrantExceptionDocument, { input: { ...subject, consumer: consumer.id, reason, expiresAt: instant(expires), author } });
    return `${consumer.name} is excepted until ${day(expires)}.`;
  }
  return (
    <Action name={`except.${consumer.id}`} label="Except…" title={`Except ${consumer.name}`} submit="Grant the exception" record={record}>
      <TextField label="Reason" name="reason" />
      <div class="fields">
        <DayField label="Until" name="expires" value={30} />
        <AuthorField />
      </div>
    </Action>
  );
}
