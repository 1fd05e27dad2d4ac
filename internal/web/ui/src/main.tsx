import { render } from "preact";
import { restoreTheme } from "./lib/theme";
import { SourcesView } from "./views/sources";

restoreTheme();
render(
  <main>
    <SourcesView />
  </main>,
  document.getElementById("app") as HTMLElement,
);
