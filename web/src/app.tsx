// The frame's styles come first, so that a page's can override them.
import { start } from "./frame/start";

import { useState } from "preact/hooks";

import { useAnswer } from "./frame/answer";
import { Card } from "./frame/layout";
import { Shell } from "./frame/shell";
import { type Section, type Session, SiteContext } from "./frame/site";
import { apiSource, callApi, type Refusal } from "./frame/source";
import { Empty, Failure, Loading, SignInAdvice } from "./frame/states";
import { ClusterPage } from "./pages/cluster";
import { ComparePage } from "./pages/compare";
import { JobsPage } from "./pages/jobs";
import { SoftwarePage } from "./pages/software";
import { StoragePage } from "./pages/storage";

const SECTIONS: Section[] = [
  { name: "jobs", title: "Jobs", Page: JobsPage },
  { name: "software", title: "Software", Page: SoftwarePage },
  { name: "storage", title: "Storage", Page: StoragePage },
  { name: "cluster", title: "Cluster", Page: ClusterPage },
  { name: "compare", title: "Compare", Page: ComparePage },
];

function Dashboard() {
  const { data: session, error, reload } = useAnswer<Session>("session");
  const [ending, setEnding] = useState<"ended" | Refusal>();
  const signOut = () => {
    callApi("session/end", { method: "POST" }).then(
      () => setEnding("ended"),
      (refusal: Refusal) => setEnding(refusal.code === "unauthenticated" ? "ended" : refusal),
    );
  };

  if (session && !ending) {
    return (
      <SiteContext.Provider value={{ source: apiSource, sections: SECTIONS, session }}>
        <Shell onSignOut={signOut} />
      </SiteContext.Provider>
    );
  }
  return (
    <Shell>
      <Card>
        {ending === "ended" ? (
          <Empty title="You are signed out">
            <SignInAdvice />
          </Empty>
        ) : ending ? (
          <Failure error={ending} retry={signOut} />
        ) : error ? (
          <Failure error={error} retry={reload} />
        ) : (
          <Loading />
        )}
      </Card>
    </Shell>
  );
}

start(<Dashboard />);
