// graphile-worker, with the settings that its documentation gives for throughput. The commands and
// measurements are those of ../stored/queue.rs.

import { setTimeout as sleep } from "node:timers/promises";

// Otherwise it logs each job. It reads this as it loads.
process.env.NO_LOG_SUCCESS = "1";
const { Logger, makeWorkerUtils, run } = await import("graphile-worker");

const WARM_UP = 10;

const [command, connectionString, numberText] = process.argv.slice(2);
const number = Number(numberText);

const logger = new Logger(() => (level, message) => {
  if (level === "error") console.error(message);
});
const preset = {
  worker: {
    connectionString,
    logger,
    concurrentJobs: 24,
    maxPoolSize: 25,
    localQueue: { size: 500 },
    completeJobBatchDelay: 0,
    failJobBatchDelay: 0,
  },
};

const utils = await makeWorkerUtils({ preset });
await utils.migrate();
const query = (sql) => utils.withPgClient((client) => client.query(sql));

// The same monotonic clock in every process.
const nowMicros = () => Number(process.hrtime.bigint() / 1000n);

let runs = 0;
const delays = [];

async function start(jobs) {
  const { promise: allRan, resolve } = Promise.withResolvers();
  const nothing = ({ sentAt }) => {
    if (sentAt) delays.push(nowMicros() - sentAt);
    if (++runs === jobs) resolve();
  };
  await run({ preset, taskList: { nothing }, parsedCronItems: [] });
  return { allRan };
}

const commands = {
  async fill(jobs) {
    await utils.addJobs(Array.from({ length: jobs }, () => ({ identifier: "nothing", payload: {} })));
  },

  async drain(jobs) {
    const began = nowMicros();
    await (await start(jobs)).allRan;
    for (;;) {
      const time = nowMicros();
      const { rowCount } = await query("SELECT FROM graphile_worker._private_jobs LIMIT 1");
      if (rowCount === 0) {
        if (runs !== jobs) throw new Error(`${jobs} jobs made ${runs} runs`);
        return console.log("rate", (jobs * 1e6) / (time - began));
      }
      await sleep(2);
    }
  },

  async enqueue(milliseconds) {
    await utils.addJob("nothing", {});
    const began = nowMicros();
    let jobs = 0;
    for (; nowMicros() - began < milliseconds * 1e3; jobs++) await utils.addJob("nothing", {});
    console.log("rate", (jobs * 1e6) / (nowMicros() - began));
  },

  async listen(jobs) {
    const { allRan } = await start(WARM_UP + jobs);
    console.log("ready");
    await allRan;
    delays.sort((a, b) => a - b);
    console.log("median", delays[delays.length >> 1] / 1e3);
  },

  async send(jobs) {
    for (let n = 0; n < WARM_UP + jobs; n++) {
      await sleep(10 + ((n * 17) % 41));
      await utils.addJob("nothing", n < WARM_UP ? {} : { sentAt: nowMicros() });
    }
  },
};

await commands[command](number);
process.exit(0);
