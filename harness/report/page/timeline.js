// A lane of trace, gaps and loss for each CPU.

const STRETCHES = {
  trace: "trace",
  "no-image": "code with no image",
  gap: "unflagged gap",
  loss: "flagged loss",
  divergence: "divergence",
};

function duration({ seconds, ticks }) {
  if (!seconds) return `${ticks.toLocaleString("en")} ticks`;
  return seconds < 1 ? `${(seconds * 1000).toPrecision(3)} ms` : `${seconds.toPrecision(3)} s`;
}

function drawLanes(result, failing, axis) {
  const { timeline } = result,
    walked = new Set(cpusOf(result.walked));
  const names = unique([
    ...run.boards[result.board].cpus.map((cpu) => `${cpu.cpu}`),
    ...Object.keys(timeline.lanes),
  ]);
  const dense = names.length > 32;
  const longest = Math.max(0, ...Object.values(timeline.lanes).map((lane) => lane.amount));
  let lastLabel = -Infinity;
  const rows = names.map((name, index) => {
    const lane = timeline.lanes[name],
      mark = failing.has(Number(name)) ? "failing" : "";
    const amount = lane
      ? `${lane.amount.toLocaleString("en")} ${timeline.unit}`
      : walked.has(Number(name))
        ? "no trace, though a walk ran"
        : "no trace";
    // Thin lanes have room for a label only now and then, and a failing one comes first.
    const nearFailing = names.slice(index + 1, index + 3).some((next) => failing.has(Number(next)));
    const labelled =
      !dense || (index - lastLabel > 2 && (mark || (index % 8 === 0 && !nearFailing)));
    if (labelled) lastLabel = index;
    return [
      html("span", { class: mark }, labelled && `CPU ${name}`),
      svg(
        "svg",
        { class: `lane ${mark}`, viewBox: `0 0 ${run.columns} 1`, preserveAspectRatio: "none" },
        svg("title", {}, `CPU ${name}: ${amount}`),
        (lane?.[axis] ?? []).map(([kind, from, to, cause]) =>
          svg(
            "rect",
            { class: `is-${kind}`, x: from, width: to - from + 1, height: 1 },
            kind !== "trace" &&
              svg("title", {}, `CPU ${name}: ${STRETCHES[kind]} ${cause && `(${cause})`}`),
          ),
        ),
      ),
      html("span", { class: mark }, (!dense || (labelled && mark)) && amount),
    ];
  });
  return html(
    "div",
    { class: dense ? "lanes dense" : "lanes" },
    rows,
    html("span"),
    html(
      "div",
      { class: "scale" },
      html("span", {}, "0"),
      html(
        "span",
        {},
        axis === "time_axis"
          ? duration(timeline)
          : `${longest.toLocaleString("en")} ${timeline.unit}`,
      ),
    ),
  );
}

function timelineSection(result, failing) {
  const { timeline } = result;
  const kinds = new Set(
    Object.values(timeline.lanes).flatMap((lane) => lane.amount_axis.map(([kind]) => kind)),
  );
  let lanes = drawLanes(result, failing, timeline.ticks ? "time_axis" : "amount_axis");
  const change = (event) =>
    lanes.replaceWith((lanes = drawLanes(result, failing, event.target.value)));
  return [
    html(
      "h3",
      {},
      "Trace by CPU",
      Object.entries(STRETCHES)
        .filter(([kind]) => kinds.has(kind))
        .map(([kind, label]) => html("span", { class: `key faint is-${kind}` }, label)),
      timeline.ticks > 0 &&
        html(
          "select",
          { class: "axis", "aria-label": "Axis", change },
          html("option", { value: "time_axis" }, "by time"),
          html("option", { value: "amount_axis" }, `by ${timeline.unit}`),
        ),
    ),
    lanes,
  ];
}
