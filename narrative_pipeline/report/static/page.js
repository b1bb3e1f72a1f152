// What the sections' scripts share.
window.report = {
  // The counterpart of packing.py.
  async unpack(script) {
    const text = atob(script.textContent);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).json();
  },

  rows(columns) {
    const names = Object.keys(columns);
    return columns[names[0]].map((_, i) => {
      const row = {};
      for (const name of names) row[name] = columns[name][i];
      return row;
    });
  },

  // Strings among the children become text nodes, so no document can add markup.
  element(tag, attributes, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children.flat().filter(Boolean));
    return element;
  },

  whenNear(element, action) {
    const observer = new IntersectionObserver(
      (entries) => {
        if (!entries.some((entry) => entry.isIntersecting)) return;
        observer.disconnect();
        action();
      },
      { rootMargin: "800px" },
    );
    observer.observe(element);
  },

  // Asks the list of documents for those behind a share.
  show(filters) {
    document.dispatchEvent(new CustomEvent("show", { detail: filters }));
  },
};

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-show]");
  if (!link) return;
  event.preventDefault();
  report.show(JSON.parse(link.dataset.show));
});
