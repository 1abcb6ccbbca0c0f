import { Card, Page } from "../../frame/layout";
import { Empty } from "../../frame/states";

export function JobsPage() {
  return (
    <Page title="Jobs">
      <Card>
        <Empty title="This page is not built yet" />
      </Card>
    </Page>
  );
}
