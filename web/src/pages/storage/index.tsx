import { Card, Page } from "../../frame/layout";
import { Empty } from "../../frame/states";

export function StoragePage() {
  return (
    <Page title="Storage">
      <Card>
        <Empty title="This page is not built yet" />
      </Card>
    </Page>
  );
}
