// The frame's styles come first, so that a page's can override them.
import { startSingle } from "../frame/start";

import { SoftwarePage } from "../pages/software";
import { dateOf, dayOf } from "../pages/software/days";
import { type Extent, ExtentContext } from "../pages/software/scope";
import { embeddedDocument, embeddedNumbers, reportDamage } from "./embedded";
import { readRollups, type Rollups, type RollupsDocument } from "./software/rollups";
import { rollupsSource } from "./software/source";

function extentOf({ document, firstDay, lastDay, terms }: Rollups): Extent {
  const whose = document.all_jobs ? "all jobs" : "a selection of jobs";
  const days = terms.days.length > 0 ? ` from ${dateOf(firstDay)} to ${dateOf(lastDay)}` : "";
  return {
    firstDay: terms.days.length > 0 ? firstDay : undefined,
    lastDay: document.until ? lastDay : dayOf(document.written),
    clusters: document.clusters.flatMap(({ cluster }) => (cluster ? [String(cluster)] : [])).sort(),
    note: `This file holds ${whose}${days}.${document.anonymous ? " Users and accounts are renamed." : ""}`,
  };
}

async function open(): Promise<void> {
  const data = readRollups(...(await Promise.all([embeddedDocument<RollupsDocument>(), embeddedNumbers()])));
  const extent = extentOf(data);
  const Page = () => (
    <ExtentContext.Provider value={extent}>
      <SoftwarePage />
    </ExtentContext.Provider>
  );
  startSingle({
    source: rollupsSource(data),
    sections: [{ name: "software", title: "Software", Page }],
    caption: `Written ${data.document.written.slice(0, 10)}`,
  });
}

open().catch(reportDamage);
