"""A real nginx, from conda-forge."""

import subprocess
from contextlib import contextmanager

from filelock import FileLock
from platformdirs import user_cache_path

from claimboard.runtime.temporal import ports
from tests.support.conda import conda_install
from tests.support.waiting import eventually

AROUND = """
daemon off; master_process off; user root; pid pid; # nginx ignores `user` unless root starts it.
events {}
http { access_log off; include site.conf; }
"""


def _program():
    prefix = user_cache_path("claimboard", ensure_exists=True) / "nginx"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "sbin/nginx").exists():
            conda_install("nginx", prefix)
    return prefix / "sbin/nginx"


@contextmanager
def nginx(folder, site, port):
    """`site` is what stands in the `http` block, and listens on `port`."""
    (folder / "site.conf").write_text(site)
    (folder / "nginx.conf").write_text(AROUND)
    (folder / "var/tmp/nginx").mkdir(parents=True)
    with subprocess.Popen([_program(), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            eventually(lambda: ports.is_listening(port) or proxy.poll() is not None)
            yield
        finally:
            proxy.kill()
