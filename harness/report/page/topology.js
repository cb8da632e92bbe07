// The way from each CPU to its sink.

// A box for each set of CPUs whose trace takes one way, then the devices on that way. A sink for
// each CPU would fill the page at 128 of them, so those are one node too.
function drawTopology(board, failing, devices) {
  const CHIP = { width: 30, height: 20 },
    NODE = { width: 92, height: 24 },
    STEP = 122;
  const PAD = 4,
    CAPTION = 42;
  const sharers = groupBy(board.cpus, (cpu) => cpu.sink);
  const ownSink = (cpu) => cpu.sink_kind === "trbe" && sharers.get(cpu.sink).length === 1;
  const wayOf = (cpu) =>
    cpu.unit === "none"
      ? []
      : [...cpu.links, ownSink(cpu) ? "a TRBE each" : cpu.sink].filter(Boolean);
  const groups = [...groupBy(board.cpus, (cpu) => JSON.stringify([cpu.unit, wayOf(cpu)])).values()];
  const across = Math.min(16, Math.max(...groups.map((cpus) => cpus.length)));
  const boxWidth = CAPTION + across * CHIP.width + 2 * PAD - 2;
  const isNamed = (cpu) =>
    failing.has(cpu.cpu) || devices.has(cpu.source) || (ownSink(cpu) && devices.has(cpu.sink));

  const shapes = [],
    nodes = new Map(),
    edges = new Map();
  let top = 1;
  for (const cpus of groups) {
    const height = Math.ceil(cpus.length / across) * (CHIP.height + 2) + 2 * PAD - 2;
    const unit = { etm4: "ETMv4", ete: "ETE" }[cpus[0].unit] ?? cpus[0].unit;
    shapes.push(
      svg("rect", { class: "group", x: 1, y: top, width: boxWidth, height }),
      svg("text", { class: "caption", x: 1 + PAD, y: top + height / 2 }, unit),
    );
    cpus.forEach((cpu, index) => {
      const x = 1 + CAPTION + PAD + (index % across) * CHIP.width;
      const y = top + PAD + Math.floor(index / across) * (CHIP.height + 2);
      shapes.push(
        svg(
          "g",
          { class: isNamed(cpu) ? "cpu named" : "cpu" },
          svg(
            "title",
            {},
            [`CPU ${cpu.cpu}`, cpu.source, ...cpu.links, cpu.sink].filter(Boolean).join(" → "),
          ),
          svg("rect", { x, y, width: CHIP.width - 2, height: CHIP.height }),
          svg("text", { x: x + CHIP.width / 2 - 1, y: y + CHIP.height / 2 }, cpu.cpu),
        ),
      );
    });

    const way = wayOf(cpus[0]),
      bad = cpus.some(isNamed),
      middle = top + height / 2;
    let from = { name: `group at ${top}`, right: boxWidth + 1, y: middle };
    way.forEach((name, index) => {
      if (!nodes.has(name)) nodes.set(name, { name, fromEnd: 0, middles: [] });
      const node = nodes.get(name),
        key = JSON.stringify([from.name, name]);
      node.fromEnd = Math.max(node.fromEnd, way.length - 1 - index);
      node.middles.push(middle);
      node.bad ||= bad;
      edges.set(key, { from, to: node, bad: bad || edges.get(key)?.bad });
      from = node;
    });
    top += height + 4;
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
      shapes.push(
        svg(
          "g",
          { class: `device ${devices.has(node.name) ? "named" : node.bad ? "failing" : ""}` },
          svg("title", {}, node.name),
          svg("rect", { x: node.left, y: node.y - NODE.height / 2, ...NODE }),
          svg(
            "text",
            { x: node.left + NODE.width / 2, y: node.y },
            node.name.length > 13 ? `…${node.name.slice(-12)}` : node.name,
          ),
        ),
      );
    }
  }
  const curves = [...edges.values()]
    .sort((a, b) => !!a.bad - !!b.bad)
    .map(({ from, to, bad }) =>
      svg("path", {
        class: bad ? "failing" : "",
        d: `M${from.right} ${from.y}H${to.left - 30}c18 0 12 ${to.y - from.y} 30 ${to.y - from.y}`,
      }),
    );
  const width = boxWidth + 14 + (depth + 1) * STEP;
  return html(
    "div",
    { class: "topology" },
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${top}`, style: `width: ${width}px; max-width: 100%` },
      curves,
      shapes,
    ),
  );
}
