// A sortable table of clusters. Every value enters the page as text.

function render({ model, el }) {
  let sortBy = 0;
  let direction = 1;
  el.classList.add("sl-list");
  const add = (parent, tag, text = "") =>
    Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text });
  const compare = (a, b) => direction * (a[sortBy] > b[sortBy] ? 1 : a[sortBy] < b[sortBy] ? -1 : 0);

  function draw() {
    const { headings, rows, colours } = model.get("content");
    const table = document.createElement("table");
    const head = add(add(table, "thead"), "tr");
    headings.forEach((heading, column) => {
      const arrow = column === sortBy ? (direction > 0 ? " ▲" : " ▼") : "";
      add(head, "th", heading + arrow).onclick = () => {
        direction = column === sortBy ? -direction : typeof rows[0]?.[column] === "number" ? -1 : 1;
        sortBy = column;
        draw();
      };
    });
    const body = add(table, "tbody");
    for (const row of [...rows].sort(compare)) {
      const line = add(body, "tr");
      line.dataset.cluster = row[0];
      line.tabIndex = 0;
      for (const value of row) {
        const isText = typeof value === "string";
        const cell = add(line, "td", isText ? value : (value?.toLocaleString("en") ?? ""));
        if (isText) Object.assign(cell, { className: "sl-text", title: value });
      }
      line.firstChild.style.borderLeft = `10px solid ${colours[row[0]]}`;
      line.onclick = () => model.send({ pick: model.get("picked") === row[0] ? null : row[0] });
      line.onkeydown = (event) => event.key === "Enter" && line.click();
    }
    el.replaceChildren(...(rows.length ? [table] : []));
    mark();
  }

  function mark() {
    for (const line of el.querySelectorAll("tbody tr")) {
      line.classList.toggle("sl-picked", Number(line.dataset.cluster) === model.get("picked"));
    }
  }

  model.on("change:content", draw);
  model.on("change:picked", mark);
  draw();
}

export default { render };
