"""Shows a page to whoever ran the command."""

import os
import sys
import webbrowser
from contextlib import suppress


def open_page(url: str) -> None:
    """Only where there is a desktop: elsewhere Python would start a text browser in this very terminal."""
    if sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        with suppress(webbrowser.Error):
            webbrowser.open(url)
