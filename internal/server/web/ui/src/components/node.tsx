import type { RefFragment } from "../api/generated";
import { words } from "../lib/format";
import { columnHref, datasetHref, readerHref } from "../lib/route";
import { Icon, type IconName } from "./icon";
import { Dotted } from "./text";

interface Described {
  name: string;
  namespace: string;
  /** What sort of thing it is, in a word. */
  noun: string;
  icon: IconName;
  href: string;
}

export function describe(node: RefFragment): Described {
  switch (node.__typename) {
    case "Column": {
      const named = { name: node.fullName, namespace: node.dataset.namespace };
      return { ...named, noun: "Column", icon: "column", href: columnHref(named) };
    }
    case "Dataset":
      return {
        name: node.name,
        namespace: node.namespace,
        noun: node.isView ? "View" : "Dataset",
        icon: "dataset",
        href: datasetHref(node),
      };
    case "Workload": {
      const icon = node.kind.toLowerCase() as Lowercase<typeof node.kind>;
      return { name: node.name, namespace: node.namespace, noun: words(node.kind), icon, href: readerHref(node.id) };
    }
    case "Principal":
      return { name: node.name, namespace: node.namespace, noun: "Account", icon: "principal", href: readerHref(node.id) };
  }
}

export function NodeName({ node }: { node: RefFragment }) {
  const { name, icon, noun } = describe(node);
  return (
    <span class="entity" title={noun}>
      <Icon name={icon} />
      {icon === "column" || icon === "dataset" ? <Dotted name={name} /> : <bdi>{name}</bdi>}
    </span>
  );
}

export function NodeLink({ node }: { node: RefFragment }) {
  return (
    <a class="node-link" href={describe(node).href}>
      <NodeName node={node} />
    </a>
  );
}
