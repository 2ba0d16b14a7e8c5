/** Opens the payload and puts the views on the page. `boot.js` starts it, and tells the reader if it fails. */

import { Payload } from "pv/core/payload.js";
import { Catalog } from "pv/core/variables.js";
import { Store } from "pv/store.js";
import { afterPaint, byId, fill } from "pv/ui/dom.js";
import { loadPlotly } from "pv/ui/plotly.js";
import { loadSideScript } from "pv/ui/side_script.js";
import { detailsView } from "pv/views/details/view.js";
import { embeddingView } from "pv/views/embedding.js";
import { offerDownloads } from "pv/views/figures/cards.js";
import { linkPictures, showPages } from "pv/views/findings.js";
import { legendView } from "pv/views/legend.js";
import { messages, navigation } from "pv/views/navigation.js";
import { loadPanels } from "pv/views/panels/load.js";
import { arrangePanes } from "pv/views/panes.js";
import { selectionBar } from "pv/views/selection_bar.js";
import { wholeNewick } from "pv/views/shared.js";
import { restoreView, sharing } from "pv/views/sharing.js";
import { treeView } from "pv/views/tree/view.js";
import { valuesView } from "pv/views/values.js";

/** Read the data that the page holds. */
async function openCatalog() {
  const blobs = Array.from(document.querySelectorAll("script.blob"), (element) => element.textContent ?? "");
  return Catalog.open(await Payload.open(blobs, loadSideScript));
}

/** Put the views on the page, and return what tests and benchmarks need to know where to point and when to look. */
async function showViews() {
  const pristine = /** @type {HTMLElement} */ (document.documentElement.cloneNode(true));
  // A saved copy starts afresh, and away from its batch's index.
  pristine.removeAttribute("class");
  pristine.querySelector("#index")?.remove();
  const store = new Store(await openCatalog());
  const panels = await loadPanels(store);
  restoreView(store, panels);
  await store.settled();
  // Plotly takes longer to start than all the rest, and Findings has no use for it.
  store.watch(["page"], ({ page }) => page === "explore" && loadPlotly());

  const tree = store.catalog.tree && treeView(store, store.catalog.tree);
  const embedding = store.catalog.embeddings.length ? embeddingView(store) : undefined;
  document.body.classList.add(store.state.page === "explore" ? "live" : "reading");
  const panes = arrangePanes(store, {
    panel: byId("side"),
    tree: tree?.element,
    embedding: embedding?.element,
    legend: legendView(store),
    values: valuesView(store),
    details: detailsView(store, panels),
  });
  fill(byId("end"), panes.element, selectionBar(store));
  navigation(store, panels, panes);
  sharing(store, panels, pristine);
  showPages(store);
  linkPictures(store);
  offerDownloads(wholeNewick(store));
  await afterPaint();
  await store.settled();
  messages(store); // only now, or one about the link could pass before a slow page is drawn
  return { store, nodeOnPage: tree?.nodeOnPage, cellOnPage: embedding?.cellOnPage };
}

// `phylovision figure` sets this mark. It draws from the data, and nobody sees its page.
const isForFigures = Reflect.has(window, "onlyFigures");
Object.assign(window, { phylovision: isForFigures ? { catalog: await openCatalog() } : await showViews() });
document.body.dataset.ready = "true";
