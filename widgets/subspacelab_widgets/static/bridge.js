// Shows a Bokeh document that lives in the kernel. Python sends patches; the page sends back events.

function request(model, kind) {
  const id = Math.random().toString(36).slice(2);
  return new Promise((resolve) => {
    const listen = (message, buffers) => {
      if (message.reply_to !== id) return;
      model.off("msg:custom", listen);
      resolve([message, buffers]);
    };
    model.on("msg:custom", listen);
    model.send({ kind, id });
  });
}

// BokehJS comes from the kernel, once a page, so that it works offline and is never saved.
function loadBokeh(model) {
  globalThis.subspacelabBokeh ??= request(model, "library").then(([, [source]]) => {
    const others = globalThis.Bokeh;
    delete globalThis.Bokeh;
    const script = document.createElement("script");
    script.textContent = new TextDecoder().decode(source);
    document.head.append(script);
    script.remove();
    const ours = globalThis.Bokeh;
    if (others) globalThis.Bokeh = others;
    return ours;
  });
  return globalThis.subspacelabBokeh;
}

function bufferMap(message, views) {
  const copy = (view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
  return new Map(message.buffer_ids.map((id, position) => [id, copy(views[position])]));
}

function render({ model, el }) {
  const id = Math.random().toString(36).slice(2);
  let Bokeh, doc, shown, removed;
  el.classList.add("sl-pane");

  const listen = (message, views) => {
    if (message.reply_to === id) {
      // Built at once, so that no later patch can slip past it.
      doc = Bokeh.require("document").Document.from_json(message.content, [], bufferMap(message, views));
      doc.on_change((event) => {
        if (event.kind !== "MessageSent") return;
        const patch = JSON.stringify(doc.create_json_patch([event]), (_, v) => v?.to_base64?.() ?? v);
        model.send({ kind: "event", patch });
      });
      el.bokehDocument = doc;
      shown = Bokeh.require("embed/standalone").add_document_standalone(doc, el);
    } else if (message.kind === "patch" && doc) {
      doc.apply_json_patch(message.content, bufferMap(message, views));
      el.dispatchEvent(new Event("patched", { bubbles: true }));
    }
  };
  model.on("msg:custom", listen);
  loadBokeh(model).then((library) => {
    Bokeh = library;
    if (!removed) model.send({ kind: "document", id });
  });

  return () => {
    removed = true;
    model.off("msg:custom", listen);
    shown?.then((views) => {
      views.clear();
      doc.clear();
    });
  };
}

export default { render };
