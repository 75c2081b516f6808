"""How soon `fewpoint label` shows its first picture, and new colours after a click, and what it exports.

    python benchmarks/labeller.py SCAN CLICKS.csv [--points 40000000]

The command is run twice. First it gets the page's requests with no browser, which gives the server's share.
Then headless Chromium opens it, and with no GPU draws each frame on the cores that fewpoint learns on.
Each click gives a point its class in SCAN.
"""

import argparse
import math
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import laspy
import numpy as np
import psutil

from fewpoint.io import open_scan, read_clicks, write_clicks

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser import chromium, labeller
from client import Client

CLICKS, PATIENCE = 9, 3600  # seconds

# Notes when the button was let go, and when each frame with new colours for the scan had been drawn.
WATCH = """{
  const gl = WebGL2RenderingContext.prototype, {fetch: ask} = window, {clientWaitSync, fenceSync} = gl;
  const now = () => Date.now() / 1000, fences = new WeakSet();
  let fresh = false;
  Object.assign(window, {painted: [], clicked: 0});
  addEventListener("pointerup", () => { clicked = now(); }, true);
  window.fetch = async (address, details) => {
    const answer = await ask(address, details);
    if (address.startsWith("node_colours")) {
      const data = await answer.arrayBuffer();
      answer.arrayBuffer = async () => { fresh = true; return data; };
    }
    return answer;
  };
  gl.fenceSync = function (...given) {
    const fence = fenceSync.apply(this, given);
    if (fresh) fences.add(fence);
    fresh = false;
    return fence;
  };
  gl.clientWaitSync = function (fence, ...others) {
    const status = clientWaitSync.call(this, fence, ...others);
    if (status !== this.TIMEOUT_EXPIRED && fences.delete(fence)) painted.push(now());
    return status;
  };
}"""


def mosaic(scan, clicks, points, folder):
    """Copies of a LAS or LAZ scan side by side, with each click moved to one of them at random."""
    source, marks = laspy.read(scan), read_clicks(clicks)
    copies = math.ceil(points / len(source))
    places = np.column_stack(divmod(np.arange(copies), math.ceil(math.sqrt(copies))))
    steps = places * [np.ptp(source.X) + 1, np.ptp(source.Y) + 1]
    with laspy.open(folder / "mosaic.laz", "w", header=source.header) as writer:
        for x, y in steps.tolist():
            moved = source.points.copy()
            moved.X, moved.Y = source.X + x, source.Y + y
            writer.write_points(moved)
    marks.xyz[:, :2] += np.random.default_rng(0).choice(steps, len(marks.xyz)) * source.header.scales[:2]
    write_clicks(folder / "mosaic.csv", marks)
    return folder / "mosaic.laz", folder / "mosaic.csv"


def field_at(path, index, name="classification"):
    """A field of a large file, at some of its points."""
    return np.concatenate([chunk.fields[name] for chunk in open_scan(path).chunks([name])])[index]


def peak_memory(process):
    """In GB, where the system tells it."""
    status = Path(f"/proc/{process.pid}/status")
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**20 if status.exists() else math.nan


def spread(times):
    return f"{median(times):.2f} s (median of {len(times)}; slowest {max(times):.2f} s)"


def server_alone(scan, clicks, export):
    start, result = time.perf_counter(), clicks.with_name("result.laz")
    with labeller(scan, "--labels", clicks, "-o", result, "--save-model", f"{result}.model") as run:
        client, process = Client(run.address), psutil.Process(run.process.pid)

        def used():
            return sum(process.cpu_times()[:2])

        def tell(what):
            print(f"  {what:26}{time.perf_counter() - start:.2f} s, and {used():.2f} s of CPU", flush=True)

        client.look()
        client.colours()
        tell("to the first picture")
        while client.state["prediction"][1].startswith("Reading"):
            client.state = client.ask("state", after=client.state["version"])
        index = client.look()["index"]
        tell("to all of the scan")
        client.settle(PATIENCE)
        tell("to all of its classes")

        points, times, cpu = np.random.default_rng(0).choice(index, 10 * CLICKS), [], []
        numbers = {each["code"]: each["number"] for each in client.state["classes"]}
        known = [
            pair for pair in zip(points.tolist(), field_at(scan, points), strict=True) if pair[1] in numbers
        ]
        for point, code in known[:CLICKS]:
            client.do("choose_class", number=numbers[code]).settle()
            start, before = time.perf_counter(), used()
            client.do("label", points=[point]).ask("pins")
            client.settle()
            colours = client.colours()
            times.append(time.perf_counter() - start)
            cpu.append(used() - before)
        print(f"  click to new colours      {spread(times)}, and {median(cpu):.2f} s of CPU")
        print(f"  peak memory               {peak_memory(process):.2f} GB", flush=True)
        if export:
            start = time.perf_counter()
            assert client.do("export").settle(PATIENCE)["export"][0] == "done", client.state["notice"]
            print(f"  export                    {time.perf_counter() - start:.1f} s")
            print(f"  peak memory with it       {peak_memory(process):.2f} GB")
            same = (client.palette()[field_at(result, index)] == colours[:, :3]).all(1)
            print(f"  export is as on screen    {same.mean():.4%} of {len(same):,} points", flush=True)


def in_chromium(scan, clicks):
    with chromium(1280, 800) as tab:
        page, waits = tab.page, []
        page.add_init_script(WATCH)
        start = time.time()
        with labeller(scan, "--labels", clicks) as run:
            page.goto(run.address)
            page.wait_for_function("() => painted.length", polling=100)
            print(f"  to the first picture      {page.evaluate('painted[0]') - start:.2f} s", flush=True)
            tab.settle(PATIENCE)
            for x in np.linspace(300, 700, CLICKS):
                tab.move(x, 380)
                page.wait_for_timeout(300)
                tab.click(x, 380)
                waits.append(page.evaluate("painted.at(-1) - clicked"))
            print(f"  click to new colours      {spread([wait for wait in waits if wait > 0])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scan", type=Path, help="with its true classes")
    parser.add_argument("clicks", type=Path, help="clicks to resume from; the file is not changed")
    parser.add_argument("--points", type=int, help="lay copies of the scan side by side, up to this many")
    parser.add_argument("--only", choices=["server", "chromium"], help="run one half")
    parser.add_argument("--no-export", action="store_true", help="which takes minutes on a large scan")
    given = parser.parse_args()
    with TemporaryDirectory() as name:
        folder, scan, clicks = Path(name), given.scan, given.clicks
        if given.points:
            scan, clicks = mosaic(scan, clicks, given.points, folder)
        print(f"{open_scan(scan).count:,} points")
        if given.only != "chromium":
            print("The server alone")
            server_alone(scan, shutil.copyfile(clicks, folder / "a.csv"), export=not given.no_export)
        if given.only != "server":
            print("With Chromium drawing")
            in_chromium(scan, shutil.copyfile(clicks, folder / "b.csv"))


if __name__ == "__main__":
    main()
