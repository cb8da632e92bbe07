// The header, its filters and the matrix. It comes last, and starts the page.

const rowOf = (result) => result.name.slice(0, result.name.lastIndexOf("."));
const columnOf = (result) => result.used.board + (result.run ? ` ${result.run}` : "");
const chosenStatuses = new Set();

function passesFilters(result) {
  const text = [
    result.name,
    result.message,
    result.blame,
    result.known_failures,
    result.findings.map((finding) => finding.check),
  ]
    .join(" ")
    .toLowerCase();
  const allows = (id, values) => !byId(id).value || values.includes(byId(id).value);
  return (
    (chosenStatuses.size === 0 || chosenStatuses.has(result.status)) &&
    allows("board", [columnOf(result)]) &&
    allows("tag", result.tags) &&
    allows("change", [result.change]) &&
    byId("search")
      .value.toLowerCase()
      .split(/\s+/)
      .every((word) => text.includes(word))
  );
}

function drawCell(result) {
  const click = () => {
    history.replaceState(null, "", `#${result.id}`);
    select(result);
  };
  const label = `${result.name}: ${result.status}`;
  return html(
    "button",
    {
      class: statusClass(result),
      title: label,
      "aria-label": label,
      "data-id": result.id,
      "aria-current": result === selected,
      click,
    },
    SIGNS[result.status],
  );
}

// Rows in trouble come first. Rows and columns that the filters empty are left out.
function drawMatrix() {
  const shown = run.results.filter(passesFilters);
  const columns = unique(shown.map(columnOf)).sort(naturally);
  const rows = [...groupBy(shown, rowOf)].sort(
    ([a, as], [b, bs]) => bs.some(troubled) - as.some(troubled) || naturally(a, b),
  );
  byId("matrix").replaceChildren(
    shown.length === 0
      ? html("p", { class: "faint" }, "No result matches.")
      : html(
          "table",
          {},
          html(
            "thead",
            {},
            html(
              "tr",
              {},
              html("th"),
              columns.map((column) => html("th", { scope: "col" }, html("span", {}, column))),
            ),
          ),
          html(
            "tbody",
            {},
            rows.map(([name, results]) =>
              html(
                "tr",
                {},
                html("th", { scope: "row" }, name),
                columns.map((column) =>
                  html("td", {}, results.filter((one) => columnOf(one) === column).map(drawCell)),
                ),
              ),
            ),
          ),
        ),
  );
}

function drawHeader() {
  const bad = run.results.filter(troubled).length,
    total = run.results.length;
  const unrun = run.results.filter((result) => result.status === "not-run").length;
  const untested = run.results.every((result) => result.status === "skip");
  const verdict = bad
    ? `${bad} of ${total} results ${bad === 1 ? "needs" : "need"} a look`
    : unrun
      ? `${unrun} of ${total} results were not run`
      : untested
        ? "everything was skipped"
        : `nothing unexpected in ${total} result${total === 1 ? "" : "s"}`;
  fill(byId("verdict"), { class: bad || unrun || untested ? "bad" : "" }, [verdict]);
  document.title = `auxrig: ${verdict}`;
  fill(byId("facts"), {}, [
    [
      run.started.replace("T", " ").replace("+00:00", " UTC"),
      softwares.length > 1 ? `${softwares.length} sets of software` : softwares[0],
    ]
      .filter(Boolean)
      .join(" · "),
    (run.warnings ?? []).map((warning) => html("div", { class: "warning" }, warning)),
  ]);

  const counts = groupBy(run.results, (result) => result.status);
  fill(
    byId("statuses"),
    {},
    STATUSES.filter((status) => counts.has(status)).map((status) => {
      const click = (event) => {
        if (!chosenStatuses.delete(status)) chosenStatuses.add(status);
        event.target.setAttribute("aria-pressed", chosenStatuses.has(status));
        drawMatrix();
      };
      return html(
        "button",
        { class: `status ${status}`, "aria-pressed": false, click },
        `${SIGNS[status]} ${counts.get(status).length} ${status}`,
      );
    }),
  );
  for (const [id, valuesOf] of [
    ["board", columnOf],
    ["tag", (result) => result.tags],
    ["change", (result) => result.change ?? []],
  ]) {
    const values = unique(run.results.flatMap(valuesOf)).sort(naturally);
    fill(byId(id), { change: drawMatrix }, [
      html("option", { value: "" }, `Any ${id}`),
      values.map((value) => html("option", { value }, value)),
    ]);
    byId(id).hidden = values.length === 0;
  }
  byId("search").addEventListener("input", drawMatrix);
}

function selectFromAddress() {
  const result =
    run.results.find((one) => `#${one.id}` === location.hash) ??
    [...run.results].sort((a, b) => gravity(a) - gravity(b))[0];
  if (result) select(result);
}

const softwares = unique(run.results.map((result) => result.software).filter(Boolean));
drawHeader();
drawMatrix();
selectFromAddress();
addEventListener("hashchange", selectFromAddress);
