// The timeline, the throughput and the small bars.

const FATES = { failed: "failed", died: "worker died", cancelled: "cancelled", cut: "cut" };
const MOST_LABELLED_LANES = 24;
const MOST_COLUMNS = 200;

const meter = (kind, part, whole) => h(`div.meter.${kind}`, h("i", { style: `width:${share(part, whole)}` }));
const legend = (entries) => h("div.legend", entries.map(([kind, label]) => h("span", h(`i.span.${kind}`), label)));

/** Round times, for an axis that ends at `end`. */
function axis(end) {
  const steps = [0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
  const step = steps.find((each) => end / each <= 7) ?? 3600 * Math.ceil(end / 7 / 3600);
  const [unit, name] = step >= 3600 ? [3600, "h"] : step >= 60 ? [60, "min"] : [1, "s"];
  const times = Array.from({ length: Math.ceil((0.96 * end) / step) }, (_, index) => index * step);
  const tick = (time) => h("span", { style: `left:${share(time, end)}` }, `${+(time / unit).toFixed(3)} ${name}`);
  return h("div.axis", times.map(tick));
}

function span(attempt, end) {
  const { worker, phase, fate, backup, count, start } = attempt;
  const what = count > 1 ? counted(count, phase) : `${backup ? "backup " : ""}${phase}`;
  return h(`i.span.${phase}.${fate}${backup ? ".backup" : ""}${count > 1 ? ".joined" : ""}`, {
    style: `left:${share(start, end)};width:${share(attempt.end - start, end)}`,
    title: `Worker ${worker}: ${what}, ${duration(attempt.end - start)}, ${FATES[fate] ?? fate}`,
  });
}

function timeline(steps, end) {
  const attempts = steps.flatMap((step) => step.attempts);
  const lanes = new Map();
  for (const attempt of attempts) {
    if (!lanes.has(attempt.worker)) lanes.set(attempt.worker, []);
    lanes.get(attempt.worker).push(span(attempt, end));
  }
  const dense = lanes.size > MOST_LABELLED_LANES;
  const lane = ([worker, spans]) => h("div.row", h("span.label", !dense && `worker ${worker}`), h("div.lane", spans));
  const troubled = new Set(attempts.filter((each) => each.fate in FATES || each.backup).map((each) => each.worker));
  const order = ([a], [b]) => (dense && troubled.has(b) - troubled.has(a)) || a - b;
  const has = (field, value) => attempts.some((attempt) => attempt[field] === value);
  const leftOut = sum(steps, (step) => step.attempts_left_out);
  return [
    h(dense ? "div.timeline.dense" : "div.timeline", [...lanes].sort(order).map(lane)),
    h("div.row", h("span.label"), axis(end)),
    legend([
      ...["map", "merge", "reduce"].filter((phase) => has("phase", phase)).map((phase) => [phase, phase]),
      ...Object.entries(FATES).filter(([fate]) => has("fate", fate)),
      ...(has("backup", true) ? [["backup", "backup"]] : []),
    ]),
    dense && h("p.note", `A line for each of ${number(lanes.size)} workers; those with anything unusual come first.`),
    leftOut > 0 && h("p.note", `${counted(leftOut, "short attempt")} not drawn.`),
  ];
}

/** A phase's bytes a second, from each row of a step's history to the next. */
function levels(step, name) {
  const column = 1 + step.phases.findIndex((flow) => flow.name === name);
  const turn = step.started + step.map_seconds;
  const [began, ended] = name === "map" ? [step.started, turn] : [turn, Infinity];
  return step.history.slice(1).flatMap((row, index) => {
    const before = step.history[index];
    const [from, to] = [Math.max(before[0], began), Math.min(row[0], ended)];
    return column && from < to ? { from, to, rate: Math.max(row[column] - before[column], 0) / (to - from) } : [];
  });
}

function throughput(steps, name, end) {
  const series = steps.map((step) => levels(step, name)).filter((each) => each.length);
  const top = most(series.flat(), (level) => level.rate);
  const line = (each) => {
    const corners = each.flatMap(({ from, to, rate }) => [[from, rate], [to, rate]]);
    const outline = [[each[0].from, 0], ...corners, [each.at(-1).to, 0]];
    const points = outline.map(([time, rate]) => `${(100 * time) / end},${100 - (100 * rate) / top}`).join(" ");
    return h(`polyline.${name}`, { points });
  };
  const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `${name} rate` };
  const label = h("span.label", `${size(top)}/s`, h("br"), name);
  return top > 0 && h("div.row.throughput", label, h("svg", frame, series.map(line)));
}

/** Columns as high as their values. Of too many, each stands for the highest of its neighbours. */
function columns(values, top, describe) {
  const width = Math.ceil(values.length / MOST_COLUMNS);
  const drawn = [];
  for (let start = 0; start < values.length; start += width) {
    const group = values.slice(start, start + width);
    const index = start + group.indexOf(Math.max(...group));
    drawn.push(h("div", { title: describe(index) }, h("i", { style: `height:${share(values[index], top)}` })));
  }
  return h(drawn.length > 60 ? "div.columns.reduce.dense" : "div.columns.reduce", drawn);
}
