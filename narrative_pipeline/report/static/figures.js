// Draws each figure when it comes near the screen, fitted to the page's width.
const LEAST_PANEL_WIDTH = 210;
const PANEL_GAP = 36;
// Errors only: a chart without intervals warns that its band is empty.
const OPTIONS = { actions: false, renderer: "svg", logLevel: 1 };

function fitted(spec, rows, width) {
  const withRows = { ...structuredClone(spec), datasets: { ...spec.datasets, rows } };
  if (!spec.facet) {
    const wide = Math.max(width, spec.usermeta?.leastWidth ?? 0);
    return { ...withRows, width: wide, autosize: { type: "fit-x", contains: "padding" } };
  }
  const panels = new Set(rows.map((row) => row.panel)).size;
  const room = width - (spec.usermeta?.labelWidth ?? 56) + PANEL_GAP / 2;
  const most = Math.max(1, Math.floor(room / (LEAST_PANEL_WIDTH + PANEL_GAP)));
  withRows.columns = Math.ceil(panels / Math.ceil(panels / most));
  withRows.spec.width = Math.min(560, Math.floor(room / withRows.columns) - PANEL_GAP);
  return withRows;
}

class Figure {
  constructor(element) {
    this.element = element;
    this.canvas = element.querySelector(".canvas");
    this.choices = [...element.querySelectorAll("select")];
    element.addEventListener("change", () => this.draw());
    for (const button of element.querySelectorAll(".save button")) {
      button.addEventListener("click", () => this.save(button.value));
    }
  }

  async spec(width) {
    this.data ??= report.unpack(this.element.querySelector("script"));
    const { spec, rows } = await this.data;
    const chosen = (row) => this.choices.every((choice) => row[choice.name] === choice.value);
    return fitted(spec, report.rows(rows).filter(chosen), width);
  }

  async draw() {
    this.width = this.canvas.clientWidth;
    if (!this.width) return;
    const spec = await this.spec(this.width);
    this.drawn?.finalize();
    this.drawn = await vegaEmbed(this.canvas, spec, OPTIONS);
    this.drawn.view.addEventListener("click", (_, item) => {
      const { narrative, question, answer, span, when, column, value, basis } = item?.datum ?? {};
      if (item?.cursor === "crosshair") {
        this.element.dispatchEvent(new CustomEvent("pick", { detail: item.datum, bubbles: true }));
      }
      if (item?.cursor !== "pointer") return;
      report.show({ narrative, question, answer, span, when, column, value, basis });
    });
  }

  // The saved picture carries its title, denominator and source, to stand on its own.
  async save(format) {
    const text = (selector) => this.element.querySelector(selector).textContent;
    const chosen = this.choices.map((c) => `${c.previousElementSibling.textContent}: ${c.value}`);
    const source = `${document.title}. ${document.getElementById("scope").textContent}`;
    const subtitle = [...chosen, text(".note"), source].flatMap(
      (line) => line.replace(/\s+/g, " ").match(/\S.{0,140}(?= |$)|.{141}/gu) ?? [],
    );
    const spec = { ...(await this.spec(960)), title: { text: text("h3"), subtitle }, padding: 16 };
    const { view } = await vegaEmbed(document.createElement("div"), spec, OPTIONS);
    const download = `${text("h3")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "-")}.${format}`;
    const href = await view.toImageURL(format, format === "png" ? 2 : 1);
    report.element("a", { href, download }).click();
    view.finalize();
  }
}

const figures = [...document.querySelectorAll("figure.chart")].map(
  (element) => new Figure(element),
);
for (const figure of figures) {
  const fold = figure.element.closest("details");
  if (fold) fold.addEventListener("toggle", () => fold.open && figure.draw());
  else report.whenNear(figure.element, () => figure.draw());
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => {
    for (const figure of figures) {
      if (figure.drawn && figure.width !== figure.canvas.clientWidth) figure.draw();
    }
  }, 200);
});

// Figures further down are drawn in idle moments, so that printing and jumping find them ready.
for (const figure of figures.filter((figure) => !figure.element.closest("details"))) {
  await new Promise((resolve) => setTimeout(resolve, 400));
  if (figure.width === undefined) await figure.draw();
}
