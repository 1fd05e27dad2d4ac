import { render } from "preact";
import { App } from "./app";
import { restoreTheme } from "./lib/theme";

restoreTheme();
render(<App />, document.getElementById("app") as HTMLElement);
