/** Starts the page's module, or says why it cannot. It comes first in the file, so it runs wherever the file was cut. */

{
  const entry = document.currentScript?.dataset.entry ?? "";
  document.documentElement.classList.add("scripted");

  /** @param {string} text */
  const warn = (text) => {
    const notice = Object.assign(document.createElement("p"), {
      className: "damaged",
      role: "alert",
      textContent: text,
    });
    document.body.prepend(notice);
    document.getElementById("needs-scripts")?.classList.add("moot");
  };

  /** Unpacks the import map that holds every module, which is why no module can help with it. */
  const mapModules = async () => {
    const packed = Uint8Array.from(atob(document.getElementById("modules")?.textContent ?? ""), (byte) =>
      byte.charCodeAt(0),
    );
    const text = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
    const map = Object.assign(document.createElement("script"), { type: "importmap", text });
    document.head.append(map);
    map.remove(); // the browser keeps what it has read, and a saved copy must not hold the modules twice
  };

  document.addEventListener("DOMContentLoaded", () => {
    if (!document.getElementById("end"))
      return warn(
        "This file is damaged: it was cut off before its end, perhaps in the mail. Ask its sender for it again.",
      );
    // Popovers are the newest feature that the page needs. Without them every menu would lie open over the views.
    if (!("togglePopover" in HTMLElement.prototype))
      return warn(
        "This browser is too old to draw the views, so only the findings are shown. They need Safari 17 (iOS 17), Firefox 125, or Chrome or Edge 114.",
      );
    mapModules()
      .then(() => import(entry))
      .catch((error) => {
        console.error(error);
        warn(`The views could not be drawn (${error.message}). This file may be damaged, or this browser too old.`);
      });
  });
}
