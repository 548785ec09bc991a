// Sends a file in acknowledged pieces: Jupyter drops any one message of more than 10 MB.

const PIECE = 4 << 20;

function render({ model, el }) {
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  const button = Object.assign(document.createElement("button"), {
    className: "jupyter-widgets jupyter-button widget-button",
    textContent: "Upload…",
    onclick: () => input.click(),
  });
  el.append(input, button);

  let acknowledge;
  model.on("msg:custom", (message) => acknowledge?.(message.accepted));

  input.onchange = async () => {
    const [file] = input.files;
    if (!file) return;
    button.disabled = true;
    let offset = 0;
    do {
      const piece = await file.slice(offset, offset + PIECE).arrayBuffer();
      const answer = new Promise((resolve) => (acknowledge = resolve));
      model.send({ name: file.name, size: file.size, offset }, undefined, [piece]);
      if (!(await answer)) break;
      offset += PIECE;
      button.textContent = `${Math.round((100 * Math.min(offset, file.size)) / file.size)}%`;
    } while (offset < file.size);
    Object.assign(button, { disabled: false, textContent: "Upload…" });
    input.value = "";
  };
}

export default { render };
