// node chdb-front.cjs CHDB DIRECTORY: as much of ClickHouse's HTTP interface as the store uses, in front of
// the embedded engine. Prints its address, and logs what the engine refuses. Ends when its input does.
const fs = require("fs");
const http = require("http");

const [chdb, directory] = process.argv.slice(2);
const OF_HTTP = new Set(["query", "default_format", "wait_end_of_query", "buffer_size"]);
const UNLESS_GIVEN = { max_execution_time: 0, max_result_bytes: 0 };

let session;

// The cluster `centre` has one shard. Its port is the engine's own, so the engine runs its part itself.
function open(port) {
  const shard = `<shard><replica><host>127.0.0.1</host><port>${port}</port></replica></shard>`;
  const settings = `<tcp_port>${port}</tcp_port><remote_servers><centre>${shard}</centre></remote_servers>`;
  fs.writeFileSync(`${directory}/config.xml`, `<clickhouse>${settings}</clickhouse>`);
  const options = { connectionArgs: [`--config-file=${directory}/config.xml`] };
  session = new (require(chdb).Session)(`${directory}/data`, options);
}

async function answer(parameters, body) {
  const settings = Object.entries({ ...UNLESS_GIVEN, ...parameters }).filter(([name]) => !OF_HTTP.has(name));
  session.query(`SET ${settings.map(([name, value]) => `${name} = '${value}'`).join(", ")}`);
  if (!parameters.query) {
    return (await session.queryAsync(body.toString(), { format: parameters.default_format })).bytes();
  }
  // The binding takes no binary rows.
  fs.writeFileSync(`${directory}/rows`, body);
  session.query(parameters.query.replace(" FORMAT ", ` FROM INFILE '${directory}/rows' FORMAT `));
  return "";
}

async function serve(request, body, response) {
  const parameters = Object.fromEntries(new URL(request.url, "http://localhost").searchParams);
  try {
    response.end(await answer(parameters, body));
  } catch (error) {
    console.error(`refused: ${(parameters.query ?? body.toString()).slice(0, 1000)}\n  ${error.message}`);
    response.writeHead(500).end(error.message);
  }
}

let turn = Promise.resolve(); // the session's settings are shared
const server = http.createServer(async (request, response) => {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  turn = turn.then(() => serve(request, Buffer.concat(chunks), response));
});
server.listen(0, "127.0.0.1", () => {
  open(server.address().port);
  console.log(`http://127.0.0.1:${server.address().port} ${session.query("SELECT version()", "TSV").trim()}`);
});
process.stdin.resume().on("end", () => process.exit());
