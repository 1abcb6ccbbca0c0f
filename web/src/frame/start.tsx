import "uplot/dist/uPlot.min.css";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/table.css";
import "./styles/charts.css";

import inter from "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2";
import { type ComponentChild, render } from "preact";

import { Shell } from "./shell";
import { type Site, SiteContext } from "./site";
import { startTheme } from "./theme";

/** The font is inside the script, so that it takes no request and no exception from the security policy. */
export function start(root: ComponentChild): void {
  document.fonts.add(new FontFace("Inter Variable", inter, { weight: "100 900" }));
  startTheme();
  render(root, document.body.appendChild(document.createElement("div")));
}

/** For a single file, which has no session. */
export function startSingle(site: Site): void {
  start(
    <SiteContext.Provider value={site}>
      <Shell />
    </SiteContext.Provider>,
  );
}
