import type { FunctionComponent } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { may, useSession } from "./api/session";
import { Caller } from "./components/caller";
import { IconButton } from "./components/icon";
import { Empty } from "./components/layout";
import { Recorded } from "./components/panel";
import { SearchBox } from "./components/search";
import { Pinned } from "./components/share";
import { href, type Params, subjectOf, useRoute } from "./lib/route";
import { toggleTheme } from "./lib/theme";
import { pinnedWindow } from "./lib/window";
import { CatalogView } from "./views/catalog";
import { ColumnView } from "./views/column";
import { DatasetView } from "./views/dataset";
import { DeprecationsView } from "./views/deprecations";
import { ExplorerView } from "./views/explorer";
import { ReaderView } from "./views/reader";
import { ReviewView } from "./views/review";
import { SignInView } from "./views/signin";
import { SourcesView } from "./views/sources";
import { UnobservedView } from "./views/unobserved";

/** A view with no label has no place in the navigation, and belongs to the catalog. */
const views = new Map<string, { View: FunctionComponent<{ params: Params }>; label?: string; hasWindow?: boolean }>([
  ["", { View: CatalogView, label: "Catalog" }],
  ["dataset", { View: DatasetView, hasWindow: true }],
  ["column", { View: ColumnView, hasWindow: true }],
  ["reader", { View: ReaderView, hasWindow: true }],
  ["review", { View: ReviewView, label: "Review", hasWindow: true }],
  ["unobserved", { View: UnobservedView, label: "Unobserved" }],
  ["deprecations", { View: DeprecationsView, label: "Deprecations" }],
  ["sources", { View: SourcesView, label: "Sources" }],
  ["explorer", { View: ExplorerView, label: "API" }],
]);

function Content({ view, params }: { view: string; params: Params }) {
  const [error] = useErrorBoundary((error) => console.error(error));
  const View = views.get(view)?.View;
  if (error) return <Empty title="This view could not be shown">{String(error)}</Empty>;
  return View ? (
    <View params={params} />
  ) : (
    <Empty title="There is no such page">
      <a href={href("")}>Go to the catalog</a>
    </Empty>
  );
}

export function App() {
  const { session, problem } = useSession();
  if (may(session, "read")) return <Shell />;
  return session || problem ? <SignInView session={session} problem={problem} /> : null;
}

function Shell() {
  const { view, params } = useRoute();
  const main = useRef<HTMLElement>(null);
  const section = views.get(view)?.label ? view : "";
  const subject = subjectOf({ view, params });
  useLayoutEffect(() => main.current?.focus({ preventScroll: true }), [subject]);
  return (
    <>
      <header class="top">
        <div class="row">
          <a class="brand" href={href("")}>
            <img src="assets/logo.svg" width={26} height={26} alt="" />
            Downwind
          </a>
          <nav aria-label="Views">
            {[...views].map(
              ([name, { label }]) =>
                label && (
                  <a key={name} href={href(name)} aria-current={name === section ? "page" : undefined}>
                    {label}
                  </a>
                ),
            )}
          </nav>
          {view !== "" && <SearchBox />}
          <IconButton icon="theme" label="Switch between light and dark" onClick={toggleTheme} />
          <Caller />
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Pinned.Provider value={views.get(view)?.hasWindow ? pinnedWindow(params) : {}}>
          <Content key={subject} view={view} params={params} />
        </Pinned.Provider>
      </main>
      <Recorded />
    </>
  );
}
