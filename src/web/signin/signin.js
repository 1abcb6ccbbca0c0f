// A link's secret is in its fragment, which no server, proxy or preview gets. This trades it for a cookie.

async function findRefusal(secret) {
  const answer = await fetch("api/v1/session/begin", {
    method: "POST",
    headers: { Authorization: `Bearer ${secret}` },
  });
  const refusal = answer.ok ? null : (await answer.json()).error.message;
  // Whoever is signed in already has no need of the link.
  const session = await fetch("api/v1/session");
  if (session.ok || (answer.ok && session.status !== 401)) return null;
  return refusal ?? "the browser did not keep the cookie (allow cookies here, and use a new link as it is printed)";
}

async function signIn() {
  const secret = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  const refusal = await findRefusal(secret).catch(() => "the server does not answer (open the link again)");
  if (refusal) document.getElementById("status").textContent = `${refusal}.`;
  else location.replace("./");
}

addEventListener("hashchange", signIn);
if (document.prerendering) document.addEventListener("prerenderingchange", signIn);
else await signIn();
