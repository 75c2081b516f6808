"""How soon `fewpoint label` shows its first picture, and new colours after a click, in headless Chromium.

    python benchmarks/labeller.py SCAN CLICKS.csv

With no GPU, Chromium draws each frame on the cores that fewpoint learns on. The times include that.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser import chromium, labeller

# Notes the time at which each new set of the scan's colours has been drawn, and the gaps between frames.
WATCH = """{
  const gl = WebGL2RenderingContext.prototype, many = 20000;
  let fresh = false, last = Date.now();
  Object.assign(window, {painted: [], gaps: []});
  for (const name of ["bufferData", "bufferSubData"]) {
    const upload = gl[name];
    gl[name] = function (...given) {
      fresh ||= given.some(data => data instanceof Uint8Array && data.length > 3 * many);
      return upload.apply(this, given);
    };
  }
  const draw = gl.drawArrays;
  gl.drawArrays = function (mode, first, count) {
    draw.call(this, mode, first, count);
    if (fresh && count >= many) {
      fresh = false;
      this.readPixels(0, 0, 1, 1, this.RGBA, this.UNSIGNED_BYTE, new Uint8Array(4));  // waits for the frame
      painted.push(Date.now() / 1000);
    }
  };
  const tick = () => { gaps.push(Date.now() - last); last = Date.now(); requestAnimationFrame(tick); };
  tick();
}"""


def next_painted(page, seen):
    page.wait_for_function(f"painted.length > {seen}", polling=50)
    return page.evaluate(f"painted[{seen}]")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scan", type=Path)
    parser.add_argument("clicks", type=Path, help="clicks to resume from; the file is not changed")
    given = parser.parse_args()
    with TemporaryDirectory() as folder, chromium() as tab:
        page, clicks = tab.page, shutil.copyfile(given.clicks, Path(folder) / "clicks.csv")
        page.add_init_script(WATCH)
        start = time.time()
        with labeller(given.scan, "--labels", clicks) as address:
            tab.open(address)
            print(f"start to first picture      {next_painted(page, 0) - start:.2f} s")
            tab.wait_for("up to date")
            page.wait_for_timeout(2500)
            print(f"start to first prediction   {page.evaluate('painted.at(-1)') - start:.2f} s")
            page.evaluate("gaps.length = 0")
            page.wait_for_timeout(2500)
            idle, waits, busy = page.evaluate("Math.max(...gaps)"), [], 0
            for x in range(300, 450, 30):
                seen, start = page.evaluate("gaps.length = 0, painted.length"), time.time()
                page.mouse.click(x, 420)
                waits.append(next_painted(page, seen) - start)
                busy = max(busy, page.evaluate("Math.max(...gaps)"))
                page.wait_for_timeout(1000)
            print(
                f"click to new colours        {median(waits):.2f} s (median of 5; slowest {max(waits):.2f} s)"
            )
            print(f"longest gap between frames  {busy} ms after a click, {idle} ms at rest")


if __name__ == "__main__":
    main()
