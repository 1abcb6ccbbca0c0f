import { Card, Page } from "../../frame/layout";
import { Empty } from "../../frame/states";

export function ClusterPage() {
  return (
    <Page title="Cluster">
      <Card>
        <Empty title="This page is not built yet" />
      </Card>
    </Page>
  );
}
