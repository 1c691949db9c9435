"""A real browser, which can reach nothing but this computer."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    if not (program := shutil.which('chromium') or shutil.which('chromium-browser')):
        pytest.skip('needs Chromium on the path')
    if subprocess.run([program, '--version'], capture_output=True).returncode:
        pytest.skip(f'{program} does not start')
    from playwright.sync_api import sync_playwright

    only_here = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[only_here])
