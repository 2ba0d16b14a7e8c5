"""Takes the screenshots in the docs, from the simulated example's report."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from phylovision_cli.report.drawing import launch_chromium
from tests.browser.reader import PHONE, Reader, clade_near
from tests.support import FAST, Output, simulated_inputs, succeed

HERE = Path(__file__).parent
NUMBER_PARTS = """["#tabs", "#side", "[aria-label=Tree]", "[aria-label=Embedding]", "#main .legend",
  "[aria-label=Values]", "section[aria-label=Details]", ".switches"].forEach((selector, place) => {
  const { right, top, height } = document.querySelector(selector).getBoundingClientRect();
  const shares = [0, 0.7, 0.72, 0.7, 0.7, 0.2, 0.8, -0.1];
  const mark = document.body.appendChild(document.createElement("b"));
  mark.textContent = place + 1;
  mark.style.cssText = `position:fixed;left:${place % 7 ? right - 44 : right + 4}px;
    top:${place ? top + height * shares[place] : 5}px;
    width:30px;border-radius:15px;background:#c8501e;color:#fff;font-size:17px;line-height:30px;text-align:center;
    z-index:99`;
})"""


def take(reader, name):
    reader.page.mouse.move(0, 0)
    reader.settle()
    reader.page.screenshot(path=HERE / f"{name}.png")


def report_pictures(browser, page):
    take(Reader(browser, page.resolve().as_uri(), (1366, 1130), explore=False), "findings")
    reader = Reader(browser, page.resolve().as_uri())
    reader.type_ahead("tissue")
    reader.press("Pin to the tree")
    reader.tab("Modules")
    reader.pick("Modules", reader.rows("Modules")[2][0])
    take(reader, "report")
    tree = Output(page, page.with_name(f"{page.stem}_data")).results.tree
    reader.press("Rectangular")
    reader.click(reader.node_points([clade_near(tree, 100)[0]])[0])
    reader.press("Compare with sisters")
    reader.pick("Genes that differ", reader.rows("Genes that differ")[0][0])
    take(reader, "compare")
    reader = Reader(browser, page.resolve().as_uri())
    reader.tab("Signatures")
    reader.pick("Signatures", "PLANTED_HERITABLE_B")
    reader.page.evaluate(NUMBER_PARTS)
    take(reader, "parts")


def phone_picture(browser, page):
    reader = Reader(browser, page.resolve().as_uri(), PHONE, touch=True, explore=False)
    screens = [reader.page.screenshot()]
    reader.js("document.querySelector('#card-inherited').scrollIntoView({block: 'center'})")
    screens.append(reader.page.screenshot())
    reader.page.get_by_role("link", name="Explore programs").tap()
    reader.bring("Tree")
    reader.settle()
    screens.append(reader.page.screenshot())
    step = PHONE[0] + 30
    sheet = Image.new("RGB", (step * len(screens) - 10, PHONE[1] + 20), "#5d6876")
    for place, screen in enumerate(screens):
        sheet.paste(Image.open(io.BytesIO(screen)), (10 + place * step, 10))
    sheet.save(HERE / "phone.png")


def cohort_picture(browser, folder):
    succeed("simulate", "-o", folder / "in", "--clones", 16, "--cells", 150, "--genes", 600, "--sets", 8)
    succeed("batch", *simulated_inputs(folder / "in", tree="trees"), *FAST, "-o", folder, "--title", "Simulated clones")
    take(Reader(browser, (folder / "site" / "index.html").as_uri(), (1366, 810), explore=False), "cohort")


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        chromium = launch_chromium(playwright)
        report_pictures(chromium, Path(sys.argv[1]))
        phone_picture(chromium, Path(sys.argv[1]))
        cohort_picture(chromium, Path(scratch))
