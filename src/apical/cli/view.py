"""`apical view`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def view(
    out: Annotated[Path, Argument(help="A folder that `apical analyze` wrote.")],
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page at once.")] = True,
    reader: Annotated[str | None, Option(help="The name to record with each change.")] = None,
    model: Annotated[
        Path | None,
        Option(help="The model that analysed the folder, for outlining a refused clip in full."),
    ] = None,
) -> None:
    """Review and correct results in the browser, on this machine only."""
    import threading
    import webbrowser

    from apical.web.viewer.server import serve

    def ready(url: str) -> None:
        print(f"Review at {url}\nCorrections are saved as you go. Ctrl-C stops.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    serve(out, port, ready, reader=(reader or "").strip() or None, model=model)
