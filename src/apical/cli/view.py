"""`apical view`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from apical.cli.options import Browser, Port, Reader, Results
from apical.cli.progress import progress_bar, say


def view(
    out: Results,
    port: Port = 0,
    browser: Browser = True,
    reader: Reader = None,
    model: Annotated[
        Path | None,
        Option(help="The model that analysed the folder, for outlining a refused clip in full."),
    ] = None,
) -> None:
    """Review and correct results in the browser, on this machine only."""
    import threading
    import webbrowser
    from functools import partial

    from apical.observe.ventricle.card import read_card
    from apical.run.opening import open_results
    from apical.run.outlining import outline_in_full
    from apical.web.viewer.server import serve

    def ready(url: str) -> None:
        print(f"Review at {url}\nCorrections are saved as you go. Ctrl-C stops.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    if model:
        read_card(model)
    with progress_bar() as progress:
        results = open_results(out, say=say, progress=progress)
    outline = partial(outline_in_full, results, model=model and model.resolve())
    serve(results, port, ready, reader=(reader or "").strip() or None, outline=outline)
