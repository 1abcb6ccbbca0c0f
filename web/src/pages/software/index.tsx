import { Card, Page } from "../../frame/layout";
import { Empty } from "../../frame/states";

export function SoftwarePage() {
  return (
    <Page title="Software">
      <Card>
        <Empty title="This page is not built yet" />
      </Card>
    </Page>
  );
}
