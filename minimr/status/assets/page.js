// The page as a function of a snapshot, and the loop that fetches snapshots.

const MOST_LISTED_REDUCERS = 12;
const MOST_LISTED_WORKERS = 200;
const MOST_LISTED_KEYS = 5;
const LEAST_KEY_SECONDS = 0.005;

const card = (id, title, ...body) => h("section.card", { id }, h("h2", title), body);
const text = (value) => h("bdi.text", value);
const more = (count) => count > 0 && h("p.note", `And ${number(count)} more.`);
const gauge = (kind, fraction) => h("div.gauge", meter(kind, fraction), h("span.percent", percent(fraction)));
const orDash = (value, format) => (value == null ? "–" : format(value));
const gone = (worker) => worker.state === "died" || worker.state === "replaced";

function header(job) {
  const started = new Date(1000 * job.started_at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  const tile = (id, label, value, alarming) =>
    h(alarming && value ? "div.alarming" : "div", { id }, h("dt", label), h("dd", number(value)));
  return h(
    "header",
    h(
      "div",
      h("h1", h("bdi", job.name), h(`span.state.${job.state}`, { id: "state" }, job.state)),
      h("p.note", `minimr · started ${started} · ${job.state === "running" ? "up" : "ran"} ${duration(job.seconds)}`),
    ),
    h(
      "dl",
      tile("alive", "Workers", job.workers.filter((worker) => !gone(worker)).length),
      tile("deaths", "Deaths", job.worker_deaths, true),
      tile("retries", "Retries", job.retries, true),
      tile("backups", "Backups", job.backups),
      tile("cuts", "Cuts", job.cuts),
      tile("skips", "Skipped", job.skipped_count, true),
      job.reads && h("div", { id: "local" }, h("dt", "Local reads"), h("dd", percent(job.local_reads))),
    ),
  );
}

function notices(job) {
  return h(
    "div.stack",
    job.state === "disconnected" && h("p.notice", "The job no longer answers. This is the last that it said."),
    job.error != null && h(`pre.notice.${job.state}`, { id: "error" }, job.error),
    job.diagnosis.length > 0 && h("ul.notice", { id: "diagnosis" }, job.diagnosis.map((line) => h("li", line))),
  );
}

function progress(job) {
  const running = job.state === "running";
  const several = job.step_count > 1;
  const row = (step) => (flow) => [
    h("b.phase", flow.name),
    gauge(flow.name, Math.floor(100 * flow.fraction) / 100),
    flow.name === "shuffle"
      ? counted(step.spills, "spill") + (flow.tasks ? `, ${counted(flow.done, "merge")}` : "")
      : flow.tasks ? `${number(flow.done)} of ${number(flow.tasks)}` : "–",
    number(flow.active),
    size(flow.input_bytes),
    size(flow.done_bytes),
    size(flow.output_bytes),
    flow.rate ? `${size(flow.rate)}/s` : "–",
    running ? orDash(flow.seconds_left, duration) : "–",
  ];
  const headings = ["Phase", "Progress", ">Tasks done", ">Active", ">Input", ">Done", ">Output", ">Rate", ">Time left"];
  const steps = job.steps.map((step, index) => [
    several && h("h3", `Step ${index + 1} of ${job.step_count}: `, h("bdi", step.name)),
    table(headings, step.phases.map(row(step))),
  ]);
  return card("progress", "Progress", steps.length ? steps : h("p.note", running ? "Starting." : "No step began."));
}

function activity(job) {
  const end = most(job.steps, (step) => step.started + step.map_seconds + step.reduce_seconds);
  const begun = job.steps.some((step) => step.attempts.length);
  const rates = ["map", "reduce"].map((name) => throughput(job.steps, name, end));
  return begun && card("timeline", "Throughput and attempts", rates, timeline(job.steps, end));
}

function reducers({ reducers: loads, shards }, suffix) {
  const top = most(loads, (load) => load.seconds);
  const row = (load, index) => [
    index, meter("reduce", load.seconds, top), duration(load.seconds), number(load.records), size(load.bytes),
  ];
  const describe = (index) => `Reducer ${index}: ${row(loads[index], index).slice(2).join(", ")}`;
  return card(
    `reducers${suffix.id}`,
    `Reducers${suffix.title}`,
    loads.length <= MOST_LISTED_REDUCERS
      ? table(["Reducer", "Load", ">Time", ">Records", ">In memory"], loads.map(row))
      : [
          h("p.note", `The time of each of ${number(loads.length)} reducers; the longest took ${duration(top)}`),
          columns(loads.map((load) => load.seconds), top, describe),
        ],
    h("p.note", "Each key range, and how much of it is reduced"),
    h("div.shards", columns(shards, 1, (index) => `${percent(shards[index])} done`)),
  );
}

function keys(step, suffix) {
  const whole = sum(step.reducers, (load) => load.seconds);
  const row = (key) => [
    text(key.label),
    gauge("reduce", key.seconds / whole),
    duration(key.seconds),
    number(key.records),
  ];
  const rows = step.keys.filter((key) => key.seconds >= LEAST_KEY_SECONDS).slice(0, MOST_LISTED_KEYS).map(row);
  const headings = ["Key", "Of reduce time", ">Time", ">Records"];
  return rows.length > 0 && card(`keys${suffix.id}`, `Heaviest keys${suffix.title}`, table(headings, rows));
}

function reduces(job) {
  return job.steps.map((step, index) => {
    const suffix = job.step_count > 1 ? { id: `-${index + 1}`, title: `, step ${index + 1}` } : { id: "", title: "" };
    return step.shards.length > 0 && h("div.pair", reducers(step, suffix), keys(step, suffix));
  });
}

function workers(job) {
  const row = (worker) => [
    h("span", { title: `Process ${worker.pid || "unknown"}` }, `${worker.worker} `, h("bdi.note", worker.node)),
    job.state === "running" || gone(worker) ? h(`span.dot.${worker.state}`, worker.state) : h("span.dot.idle", "ended"),
    number(worker.attempts),
    duration(worker.busy_seconds),
    orDash(worker.cpu, percent),
    orDash(worker.memory, size),
    orDash(worker.peak_memory, size),
  ];
  const deadFirst = [...job.workers].sort((a, b) => (b.state === "died") - (a.state === "died"));
  const listed = job.workers.length > MOST_LISTED_WORKERS ? deadFirst.slice(0, MOST_LISTED_WORKERS) : job.workers;
  const headings = ["Worker", "State", ">Attempts", ">Busy", ">CPU", ">Memory", ">Peak"];
  return listed.length > 0 &&
    card("workers", "Workers", table(headings, listed.map(row)), more(job.workers.length - listed.length));
}

function counters(job) {
  const figure = (total) => (typeof total === "string" ? total : number(total));
  const perSecond = (total) =>
    typeof total === "string" ? "–" : number(+(Number(total) / job.seconds).toPrecision(3));
  const rows = Object.entries(job.counters).map(([name, total]) => [text(name), figure(total), perSecond(total)]);
  return rows.length > 0 &&
    card("counters", "Counters", table(["Name", ">Total", ">Per second"], rows), more(job.counters_left_out));
}

function profile(job) {
  const whole = sum(job.steps, (step) => step.task_seconds);
  const row = ({ function: name, place, role, own, total }) => [
    [text(name), " ", h("bdi.note", place)],
    role,
    gauge(role === "reduce" ? role : "map", own / whole),
    duration(own),
    duration(total),
  ];
  return job.profile?.length > 0 &&
    card("profile", "Profile", table(["Function", "In", "Of task time", ">Own", ">Total"], job.profile.map(row)));
}

function problems(id, title, list, count) {
  const cause = (error) => error.trim().split("\n").at(-1);
  const item = ({ place, error }) =>
    h("details", h("summary", h("bdi.note", place), " ", text(cause(error))), h("pre", error));
  return count > 0 && card(id, title, h("div.scroll", list.map(item)), more(count - list.length));
}

function show(job) {
  const page = h(
    "main",
    header(job),
    notices(job),
    progress(job),
    h("div.stack", activity(job)),
    h("div.stack", reduces(job)),
    h("div.pair", workers(job), counters(job)),
    h("div.stack", profile(job)),
    h("div.stack", problems("errors", "Failed attempts", job.errors, job.error_count)),
    h("div.stack", problems("skipped", "Skipped records", job.skipped, job.skipped_count)),
  );
  patch(document.querySelector("main"), page);
  document.title = `${job.state}: ${job.name} · minimr`;
}

/** Counters are exact beyond 2**53. */
function parse(json) {
  const exact = (key, value, context) =>
    Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value;
  return JSON.parse(json, /\d{16}[,}]/.test(json) ? exact : undefined);
}

/** The server holds each request until it has a later snapshot, so the last one arrives before it closes. */
async function follow() {
  let job = null;
  do {
    try {
      const response = await fetch(`status.json?after=${job?.seconds ?? 0}`);
      job = parse(await response.text());
    } catch {
      job &&= { ...job, state: "disconnected" };
    }
    if (job) show(job);
  } while (job?.state === "running");
}

const saved = parse(document.getElementById("snapshot").textContent);
if (saved) show(saved);
else follow();
