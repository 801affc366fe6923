"""Installs a program from conda-forge."""

import subprocess
import sys

# In a process of its own, since rattler's threads can abort an interpreter that is shutting down.
INSTALL = """
import asyncio, os, sys, rattler
async def install():
    records = await rattler.solve(["conda-forge"], [sys.argv[1]], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[2], show_progress=False)
asyncio.run(install())
os._exit(0)
"""


def conda_install(package, prefix):
    subprocess.run([sys.executable, "-c", INSTALL, package, prefix], check=True)
