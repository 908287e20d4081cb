// Usage: node ioredis.js URL PROTOCOL. The server must be empty. Prints "passed" if all is well.
import assert from "node:assert/strict";
import Redis from "ioredis";

const [url, protocol] = process.argv.slice(2);

async function connect(options = {}) {
  const client = new Redis(url, {
    protocol: Number(protocol),
    lazyConnect: true,
    retryStrategy: null,
    ...options,
  });
  await client.connect(); // which reads INFO, to learn whether the server is ready
  return client;
}

const client = await connect({ connectionName: "shop" });
const other = await connect({ enableAutoPipelining: true });
assert.equal(await client.client("GETNAME"), "shop");

// Entries.
const binary = Buffer.from([0, 13, 10, 255]);
assert.equal(await client.xadd("s", "1-0", "user", 101), "1-0");
await client.xadd("s", "2-0", "raw", binary);
assert.deepEqual(await client.xrange("s", "-", "1"), [["1-0", ["user", "101"]]]);
assert.deepEqual((await client.xrangeBuffer("s", "2", "+"))[0][1][1], binary);
await assert.rejects(client.xadd("s", "1-0", "f", "v"), /equal or smaller/);

// Groups.
await client.xgroup("CREATE", "s", "g", "0");
const read = (consumer, ...options) =>
  client.xreadgroup("GROUP", "g", consumer, ...options, "STREAMS", "s", ">");
assert.deepEqual(await read("ann", "COUNT", 1), [["s", [["1-0", ["user", "101"]]]]]);
assert.deepEqual(await client.xpending("s", "g"), [1, "1-0", "1-0", [["ann", "1"]]]);
assert.deepEqual(await client.xautoclaim("s", "g", "bob", 0, "0", "JUSTID"), ["0-0", ["1-0"], []]);
assert.equal(await client.xack("s", "g", "1-0"), 1);

// Blocking.
await read("ann");
assert.equal(await read("ann", "BLOCK", 1), null);
const blocked = read("ann", "BLOCK", 0);
await other.xadd("s", "3-0", "n", 3);
assert.deepEqual(await blocked, [["s", [["3-0", ["n", "3"]]]]]);

// Pipelines and transactions.
const ids = Array.from({ length: 1000 }, (_, n) => `${n + 1}-0`);
assert.deepEqual(await Promise.all(ids.map((id) => other.xadd("many", id, "f", "v"))), ids);
const [added, refused] = await client.multi().xadd("t", "1", "f", 1).xadd("t", "1", "f", 2).exec();
assert.deepEqual(added, [null, "1-0"]);
assert.match(refused[0].message, /equal or smaller/);
await client.watch("t");
await other.xadd("t", "2", "f", 2);
assert.equal(await client.multi().del("t").exec(), null);

const keys = (await client.scanStream({ count: 1 }).toArray()).flat();
assert.deepEqual(keys.sort(), ["many", "s", "t"]);

assert.deepEqual([await client.quit(), await other.quit()], ["OK", "OK"]);
console.log("passed");
