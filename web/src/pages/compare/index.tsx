import { Card, Page } from "../../frame/layout";
import { Empty } from "../../frame/states";

export function ComparePage() {
  return (
    <Page title="Compare">
      <Card>
        <Empty title="This page is not built yet" />
      </Card>
    </Page>
  );
}
