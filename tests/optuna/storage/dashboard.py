"""Serves a study with the real optuna-dashboard.

``python -m tests.optuna.storage.dashboard`` takes the screenshot for the manual.
"""

import subprocess
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

from swarmsamplers.optuna import HHOSampler, publish_plots
from tests.optuna.storage.storages import Address
from tests.services import browser_page, free_port, is_listening, wait_until

TITLES = ("Convergence", "Spread of the population", "Members' paths", "Success rate of each move")


def himmelblau(trial):
    x, y = trial.suggest_float("x", -5, 5), trial.suggest_float("y", -5, 5)
    return (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2


@contextmanager
def dashboard(address):
    """Yield the address of the page of the storage's first study."""
    port, program = free_port(), Path(sysconfig.get_path("scripts"), "optuna-dashboard")
    with subprocess.Popen(
        [program, address.where, "--host", "127.0.0.1", "--port", str(port), "--quiet"]
    ) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/dashboard/studies/{address.study()._study_id}"
        finally:
            server.kill()


def drawn_figure(page, title):
    """Wait until Plotly has drawn the figure with this title."""
    figure = page.locator(".js-plotly-plot", has=page.locator(".gtitle", has_text=title))
    figure.locator(".trace").first.wait_for(state="attached")
    return figure


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        address = Address("journal", f"{folder}/study.log")
        study = address.study(HHOSampler(seed=0, n_trials=80))
        study.optimize(himmelblau, 80)
        publish_plots(study)
        with dashboard(address) as url, browser_page() as page:
            page.set_viewport_size({"width": 1400, "height": 2300})
            page.goto(url)
            boxes = [drawn_figure(page, title).bounding_box() for title in TITLES]
            top, bottom = min(box["y"] for box in boxes), max(box["y"] + box["height"] for box in boxes)
            clip = {"x": 64, "y": top, "width": 1336, "height": bottom - top}
            page.screenshot(path=Path(__file__).parents[3] / "docs/images/dashboard.png", clip=clip)
