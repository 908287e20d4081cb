// Usage: node node-redis.js URL PROTOCOL. The server must be empty. Prints "passed" if all is well.
import assert from "node:assert/strict";
import { createClient, RESP_TYPES, WatchError } from "redis";

const [url, protocol] = process.argv.slice(2);

const connect = (options = {}) =>
  createClient({
    url,
    RESP: Number(protocol),
    socket: { reconnectStrategy: false },
    ...options,
  }).connect();

// Some versions make their replies without a prototype, which a strict comparison minds.
const same = (reply, expected) => assert.deepEqual(structuredClone(reply), expected);

const client = await connect({ name: "shop" });
const other = await connect();
assert.equal(await client.clientGetName(), "shop");

// Entries.
const binary = Buffer.from([0, 13, 10, 255]);
const first = { id: "1-0", message: { user: "101" } };
assert.equal(await client.xAdd("s", first.id, first.message), "1-0");
await client.xAdd("s", "2-0", { raw: binary });
same(await client.xRange("s", "-", "1"), [first]);
const buffers = client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
assert.deepEqual((await buffers.xRange("s", "2", "+"))[0].message.raw, binary);
await assert.rejects(client.xAdd("s", "1-0", { f: "v" }), /equal or smaller/);

// Groups.
await client.xGroupCreate("s", "g", "0");
const read = (consumer, options) =>
  client.xReadGroup("g", consumer, { key: "s", id: ">" }, options);
const delivered = (reply) => reply[0]?.messages ?? reply.s; // a map under RESP3 in version 5
assert.equal(delivered(await read("ann", { COUNT: 1 })).length, 1);
same(await client.xPending("s", "g"), {
  pending: 1,
  firstId: "1-0",
  lastId: "1-0",
  consumers: [{ name: "ann", deliveriesCounter: 1 }],
});
same((await client.xAutoClaim("s", "g", "bob", 0, "0")).messages, [first]);
assert.equal(await client.xAck("s", "g", "1-0"), 1);

// Replies that are maps under RESP3.
const info = await client.xInfoStream("s");
same([info.length, info["last-generated-id"], info["first-entry"]], [2, "2-0", first]);
const [group] = await client.xInfoGroups("s");
same([group.name, group.consumers, group.pending, group.lag], ["g", 2, 0, 1]);

// Blocking.
await read("ann");
assert.equal(await read("ann", { BLOCK: 1 }), null);
const blocked = read("ann", { BLOCK: 0 });
await other.xAdd("s", "3-0", { n: "3" });
assert.match(JSON.stringify(delivered(await blocked)), /"3-0"/);

// Pipelines and transactions.
const ids = Array.from({ length: 1000 }, (_, n) => `${n + 1}-0`);
same(await Promise.all(ids.map((id) => other.xAdd("many", id, { f: "v" }))), ids);
same(await client.multi().xAdd("t", "1", { f: "1" }).xLen("t").exec(), ["1-0", 1]);
await client.watch("t");
await other.xAdd("t", "2", { f: "2" });
await assert.rejects(client.multi().del("t").exec(), WatchError);

const keys = [];
for await (const page of client.scanIterator({ COUNT: 1 })) keys.push(...page);
same(keys.sort(), ["many", "s", "t"]);

await Promise.all([client.close(), other.close()]);
console.log("passed");
