"""`make test-clients`: installs the real clients, then runs these tests where there is only loopback."""

import sys
from pathlib import Path

import pytest

from tests.clients import programs
from tests.support import sandbox

sandbox.npm_install(programs.FOLDER, programs.VERSIONS)
sandbox.npm_install(programs.GEMINI_FOLDER, programs.GEMINI_VERSIONS)
sandbox.keep_to_loopback()
sys.exit(pytest.main([str(Path(__file__).parent), *sys.argv[1:]]))
