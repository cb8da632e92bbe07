"use strict";
const run = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// The gravest first, each with a sign so that colour is not all there is to go by.
const SIGNS = {
  fail: "✕", error: "!", flaky: "~", xpass: "↑", "not-run": "?", xfail: "x", pass: "✓", skip: "–",
};
const STATUSES = Object.keys(SIGNS);

// Strings among the children become text nodes. Nothing in this page is ever parsed as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const unique = (items) => [...new Set(items)];
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const troubled = (result) => result.red || result.status === "error";
const gravity = (result) => STATUSES.indexOf(result.status) - (troubled(result) ? 100 : 0);
const statusClass = (result) => `status ${result.status}${result.red ? " red" : ""}`;
const faint = (text) => html("span", { class: "faint" }, text);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

function cpusOf(list = "") {
  return list.split(",").filter(Boolean).flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

// The board

// A box for each set of CPUs whose trace takes one way, then the devices on that way. A sink for
// each CPU would fill the page at 128 of them, so those are one node too.
function drawTopology(board, failing, devices) {
  const CHIP = { width: 30, height: 20 }, NODE = { width: 92, height: 24 }, STEP = 122, PAD = 6;
  const sharers = groupBy(board.cpus, (cpu) => cpu.sink);
  const ownSink = (cpu) => cpu.sink_kind === "trbe" && sharers.get(cpu.sink).length === 1;
  const wayOf = (cpu) => cpu.unit === "none" ? []
    : [...cpu.links, ownSink(cpu) ? "a TRBE each" : cpu.sink].filter(Boolean);
  const groups = [...groupBy(board.cpus, (cpu) => JSON.stringify([cpu.unit, wayOf(cpu)])).values()];
  const across = Math.min(16, Math.max(...groups.map((cpus) => cpus.length)));
  const boxWidth = Math.max(across * CHIP.width + 2 * PAD - 2, 100);
  const isNamed = (cpu) =>
    failing.has(cpu.cpu) || devices.has(cpu.source) || (ownSink(cpu) && devices.has(cpu.sink));

  const shapes = [], nodes = new Map(), edges = new Map();
  let top = 1;
  for (const cpus of groups) {
    const height = Math.ceil(cpus.length / across) * (CHIP.height + 2) + 20 + PAD;
    const unit = cpus[0].unit === "none" ? "no trace unit" : `CPUs, ${cpus[0].unit.toUpperCase()}`;
    shapes.push(svg("rect", { class: "group", x: 1, y: top, width: boxWidth, height }),
                svg("text", { class: "caption", x: 1 + PAD, y: top + 11 }, unit));
    cpus.forEach((cpu, index) => {
      const x = 1 + PAD + (index % across) * CHIP.width;
      const y = top + 21 + Math.floor(index / across) * (CHIP.height + 2);
      shapes.push(svg("g", { class: isNamed(cpu) ? "cpu named" : "cpu" },
        svg("title", {}, [`CPU ${cpu.cpu}`, cpu.source, ...cpu.links, cpu.sink].filter(Boolean).join(" → ")),
        svg("rect", { x, y, width: CHIP.width - 2, height: CHIP.height }),
        svg("text", { x: x + CHIP.width / 2 - 1, y: y + CHIP.height / 2 }, cpu.cpu)));
    });

    const way = wayOf(cpus[0]), bad = cpus.some(isNamed), middle = top + height / 2;
    let from = { name: `group at ${top}`, right: boxWidth + 1, y: middle };
    way.forEach((name, index) => {
      if (!nodes.has(name)) nodes.set(name, { name, fromEnd: 0, middles: [] });
      const node = nodes.get(name), key = JSON.stringify([from.name, name]);
      node.fromEnd = Math.max(node.fromEnd, way.length - 1 - index);
      node.middles.push(middle);
      node.bad ||= bad;
      edges.set(key, { from, to: node, bad: bad || edges.get(key)?.bad });
      from = node;
    });
    top += height + 8;
  }

  const depth = Math.max(-1, ...[...nodes.values()].map((node) => node.fromEnd));
  for (const column of groupBy(nodes.values(), (node) => node.fromEnd).values()) {
    for (const node of column) node.y = node.middles.reduce((a, b) => a + b) / node.middles.length;
    let free = 0;
    for (const node of column.sort((a, b) => a.y - b.y)) {
      node.y = Math.max(node.y, free);
      free = node.y + NODE.height + 6;
      top = Math.max(top, free);
      node.left = boxWidth + 40 + (depth - node.fromEnd) * STEP;
      node.right = node.left + NODE.width;
      shapes.push(svg("g", { class: `device ${devices.has(node.name) ? "named" : node.bad ? "failing" : ""}` },
        svg("title", {}, node.name),
        svg("rect", { x: node.left, y: node.y - NODE.height / 2, ...NODE }),
        svg("text", { x: node.left + NODE.width / 2, y: node.y },
            node.name.length > 13 ? `…${node.name.slice(-12)}` : node.name)));
    }
  }
  const curves = [...edges.values()].sort((a, b) => !!a.bad - !!b.bad).map(({ from, to, bad }) =>
    svg("path", { class: bad ? "failing" : "",
                  d: `M${from.right} ${from.y}H${to.left - 30}c18 0 12 ${to.y - from.y} 30 ${to.y - from.y}` }));
  const width = boxWidth + 14 + (depth + 1) * STEP;
  return html("div", { class: "topology" },
    svg("svg", { viewBox: `0 0 ${width} ${top}`, style: `width: ${width}px; max-width: 100%` }, curves, shapes));
}

// The timeline

const STRETCHES = {
  trace: "trace", "no-image": "code with no image", gap: "unflagged gap", loss: "flagged loss",
  divergence: "divergence",
};

function duration({ seconds, ticks }) {
  if (!seconds) return `${ticks.toLocaleString("en")} ticks`;
  return seconds < 1 ? `${(seconds * 1000).toPrecision(3)} ms` : `${seconds.toPrecision(3)} s`;
}

function drawLanes(result, failing, axis) {
  const { timeline } = result, walked = new Set(cpusOf(result.walked));
  const names = unique([...run.boards[result.board].cpus.map((cpu) => `${cpu.cpu}`),
                        ...Object.keys(timeline.lanes)]);
  const dense = names.length > 32;
  const longest = Math.max(0, ...Object.values(timeline.lanes).map((lane) => lane.amount));
  let lastLabel = -Infinity;
  const rows = names.map((name, index) => {
    const lane = timeline.lanes[name], mark = failing.has(Number(name)) ? "failing" : "";
    const amount = lane ? `${lane.amount.toLocaleString("en")} ${timeline.unit}`
      : walked.has(Number(name)) ? "no trace, though a walk ran" : "no trace";
    // Thin lanes have room for a label only now and then, and a failing one comes first.
    const nearFailing = names.slice(index + 1, index + 3).some((next) => failing.has(Number(next)));
    const labelled = !dense || (index - lastLabel > 2 && (mark || (index % 8 === 0 && !nearFailing)));
    if (labelled) lastLabel = index;
    return [
      html("span", { class: mark }, labelled && `CPU ${name}`),
      svg("svg", { class: `lane ${mark}`, viewBox: `0 0 ${run.columns} 1`, preserveAspectRatio: "none" },
        svg("title", {}, `CPU ${name}: ${amount}`),
        (lane?.[axis] ?? []).map(([kind, from, to, cause]) =>
          svg("rect", { class: `is-${kind}`, x: from, width: to - from + 1, height: 1 },
            kind !== "trace" && svg("title", {}, `CPU ${name}: ${STRETCHES[kind]} ${cause && `(${cause})`}`)))),
      html("span", { class: mark }, (!dense || (labelled && mark)) && amount),
    ];
  });
  return html("div", { class: dense ? "lanes dense" : "lanes" }, rows, html("span"),
    html("div", { class: "scale" }, html("span", {}, "0"),
      html("span", {}, axis === "time_axis" ? duration(timeline) : `${longest.toLocaleString("en")} ${timeline.unit}`)));
}

function timelineSection(result, failing) {
  const { timeline } = result;
  const kinds = new Set(Object.values(timeline.lanes).flatMap((lane) => lane.amount_axis.map(([kind]) => kind)));
  let lanes = drawLanes(result, failing, timeline.ticks ? "time_axis" : "amount_axis");
  const change = (event) => lanes.replaceWith(lanes = drawLanes(result, failing, event.target.value));
  return [
    html("h3", {}, "Trace by CPU",
      Object.entries(STRETCHES).filter(([kind]) => kinds.has(kind))
        .map(([kind, label]) => html("span", { class: `key faint is-${kind}` }, label)),
      timeline.ticks > 0 && html("select", { class: "axis", "aria-label": "Axis", change },
        html("option", { value: "time_axis" }, "by time"),
        html("option", { value: "amount_axis" }, `by ${timeline.unit}`))),
    lanes,
  ];
}

// One result

function drawSides({ index, before, expected, actual }) {
  const step = (side, offset) => side.next[offset] ?? (offset === side.next.length ? "(the path ends)" : "");
  const row = (kind, number, left, right) =>
    html("tr", { class: kind }, [number, left, right].map((text) => html("td", {}, text)));
  const after = Math.max(expected.next.length, actual.next.length);
  return html("table", { class: "sides" },
    html("tr", {}, html("th", {}, "Branch"), html("th", {}, expected.name),
      html("th", {}, actual.name, " ", faint(actual.origin))),
    before.map((text, offset) => row("agreed", index - before.length + offset + 1, text, text)),
    Array.from({ length: after }, (_, offset) =>
      row(offset === 0 ? "parted" : "", index + offset + 1, step(expected, offset), step(actual, offset))));
}

function drawFinding(finding) {
  return html("div", { class: "finding" },
    html("p", {}, finding.message, html("code", {}, finding.check)),
    finding.divergence ? drawSides(finding.divergence) : finding.detail && html("pre", {}, finding.detail));
}

// The lines that a finding quotes are marked.
function logSection({ log, findings }) {
  const quoted = (line) => {
    const text = line.replace(/^(<\d+>)?(\[[^\]]*\])?\s*/, "");
    return text.length > 8 && findings.some((finding) => finding.message.endsWith(text));
  };
  return [html("h3", {}, "Kernel log", faint(log.file)),
          html("pre", { id: "log" }, log.lines.map((line) => [quoted(line) ? html("mark", {}, line) : line, "\n"]))];
}

function factsOf(result) {
  const facts = [
    ["Change", result.was && result.change !== "same" && `${result.change}: it was ${result.was} in the baseline`],
    ["Blame", result.blame && [html("b", {}, result.blame), result.candidates.length > 0 && ` (${result.candidates.join(" or ")})`]],
    ["Known as", result.known_failures.join(", ")],
    ...(result.notes ?? []).map((note) => ["Note", note]),
    ["Tries", result.tries && [...groupBy(result.tries, String)].map(([status, all]) => `${all.length} ${status}`).join(", ")],
    ["Witnesses", result.witnesses.length > 0 &&
      `${result.witnesses.join(", ")}; ${result.branches.toLocaleString("en")} branches exact; ${result.seconds.toFixed(1)} s`],
    ["Software", softwares.length > 1 && result.software],
    ["Folder", result.folder && html("code", {}, result.folder)],
    ["Replay", result.replay && html("code", {}, result.replay)],
  ];
  return html("dl", {}, facts.filter(([, value]) => value).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

let selected;

function select(result) {
  selected = result;
  for (const button of byId("matrix").querySelectorAll("button")) {
    button.setAttribute("aria-current", button.dataset.id === result.id);
  }
  const failing = new Set(result.findings.flatMap((finding) => cpusOf(finding.cpus)));
  const devices = new Set(result.findings.flatMap((finding) => finding.devices ?? []));
  const board = run.boards[result.board];
  const detail = byId("detail");
  detail.replaceChildren();
  fill(detail, { class: result.status === "xfail" ? "excused" : "" }, [
    html("h2", {}, html("span", { class: statusClass(result) }, result.status), result.name),
    html("p", { class: "faint" }, result.about),
    result.message !== result.findings[0]?.message && html("p", {}, result.message),
    result.findings.map(drawFinding),
    factsOf(result),
    board?.cpus.length > 0 && [
      html("h3", {}, `Board ${result.used.board}`,
        failing.size + devices.size > 0 && faint("the failing path is red"),
        board.pmus.map((pmu) => faint(`${pmu.name} on CPU ${pmu.cpus}`))),
      drawTopology(board, failing, devices)],
    result.timeline && timelineSection(result, failing),
    result.unreadable && html("p", { class: "faint" }, `Not all of the run folder could be read: ${result.unreadable}`),
    result.log && logSection(result),
  ]);
  detail.scrollTop = 0;
  const complaint = detail.querySelector("#log mark");
  if (complaint) byId("log").scrollTop = complaint.offsetTop - 40;
}

// The matrix

const rowOf = (result) => result.name.slice(0, result.name.lastIndexOf("."));
const columnOf = (result) => result.used.board + (result.run ? ` ${result.run}` : "");
const chosenStatuses = new Set();

function passesFilters(result) {
  const text = [result.name, result.message, result.blame, result.known_failures,
                result.findings.map((finding) => finding.check)].join(" ").toLowerCase();
  const allows = (id, values) => !byId(id).value || values.includes(byId(id).value);
  return (chosenStatuses.size === 0 || chosenStatuses.has(result.status)) &&
    allows("board", [columnOf(result)]) && allows("tag", result.tags) && allows("change", [result.change]) &&
    byId("search").value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function drawCell(result) {
  const click = () => {
    history.replaceState(null, "", `#${result.id}`);
    select(result);
  };
  const label = `${result.name}: ${result.status}`;
  return html("button", { class: statusClass(result), title: label, "aria-label": label,
                          "data-id": result.id, "aria-current": result === selected, click },
              SIGNS[result.status]);
}

// Rows in trouble come first. Rows and columns that the filters empty are left out.
function drawMatrix() {
  const shown = run.results.filter(passesFilters);
  const columns = unique(shown.map(columnOf)).sort(naturally);
  const rows = [...groupBy(shown, rowOf)].sort(([, a], [, b]) => b.some(troubled) - a.some(troubled));
  byId("matrix").replaceChildren(shown.length === 0 ? html("p", { class: "faint" }, "No result matches.")
    : html("table", {},
      html("thead", {}, html("tr", {}, html("th"),
        columns.map((column) => html("th", { scope: "col" }, html("span", {}, column))))),
      html("tbody", {}, rows.map(([name, results]) => html("tr", {}, html("th", { scope: "row" }, name),
        columns.map((column) => html("td", {}, results.filter((one) => columnOf(one) === column).map(drawCell))))))));
}

function drawHeader() {
  const bad = run.results.filter(troubled).length, total = run.results.length;
  const unrun = run.results.filter((result) => result.status === "not-run").length;
  const untested = run.results.every((result) => result.status === "skip");
  const verdict = bad ? `${bad} of ${total} results ${bad === 1 ? "needs" : "need"} a look`
    : unrun ? `${unrun} of ${total} results were not run`
    : untested ? "everything was skipped" : `nothing unexpected in ${total} result${total === 1 ? "" : "s"}`;
  fill(byId("verdict"), { class: bad || unrun || untested ? "bad" : "" }, [verdict]);
  document.title = `auxrig: ${verdict}`;
  fill(byId("facts"), {}, [
    [run.started.replace("T", " ").replace("+00:00", " UTC"),
     softwares.length > 1 ? `${softwares.length} sets of software` : softwares[0]].filter(Boolean).join(" · "),
    (run.warnings ?? []).map((warning) => html("div", { class: "warning" }, warning))]);

  const counts = groupBy(run.results, (result) => result.status);
  fill(byId("statuses"), {}, STATUSES.filter((status) => counts.has(status)).map((status) => {
    const click = (event) => {
      if (!chosenStatuses.delete(status)) chosenStatuses.add(status);
      event.target.setAttribute("aria-pressed", chosenStatuses.has(status));
      drawMatrix();
    };
    return html("button", { class: `status ${status}`, "aria-pressed": false, click },
                `${SIGNS[status]} ${counts.get(status).length} ${status}`);
  }));
  for (const [id, valuesOf] of [["board", columnOf], ["tag", (result) => result.tags],
                                ["change", (result) => result.change ?? []]]) {
    const values = unique(run.results.flatMap(valuesOf)).sort(naturally);
    fill(byId(id), { change: drawMatrix }, [html("option", { value: "" }, `Any ${id}`),
                                            values.map((value) => html("option", { value }, value))]);
    byId(id).hidden = values.length === 0;
  }
  byId("search").addEventListener("input", drawMatrix);
}

function selectFromAddress() {
  const result = run.results.find((one) => `#${one.id}` === location.hash) ??
    [...run.results].sort((a, b) => gravity(a) - gravity(b))[0];
  if (result) select(result);
}

const softwares = unique(run.results.map((result) => result.software).filter(Boolean));
drawHeader();
drawMatrix();
selectFromAddress();
addEventListener("hashchange", selectFromAddress);
