import { count } from "../../frame/format";
import { hrefWith, useRoute } from "../../frame/route";
import type { Paged } from "../job/documents";

/** A cursor only leads on, so the way to newer pages is the browser's Back. */
export function Pager({ page, noun }: { page: Paged<unknown>; noun: string }) {
  const { cursor } = useRoute().query;
  const toTop = () => scrollTo(0, 0);
  return (
    <nav class="pager" aria-label="Paging">
      <span>
        {count(page.items.length, noun)}
        {(cursor ?? page.next) && " on this page"}
      </span>
      {cursor && (
        <a href={hrefWith({ cursor: null })} onClick={toTop}>
          ← Latest
        </a>
      )}
      {page.next && (
        <a href={hrefWith({ cursor: page.next })} onClick={toTop}>
          Older →
        </a>
      )}
    </nav>
  );
}
